"""A report as one HTML page, which holds its own styles, scripts and data."""

from collections.abc import Mapping
from typing import Any

from gridfork.branching_env.core.figure import Figure


def render(package: str, template: str, figures: Mapping[str, Figure], **values: Any) -> str:
    """Fills a package's template, which extends `page.html`. Each figure is drawn in the element with its id."""
    import jinja2
    from plotly.offline import get_plotlyjs

    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(each, ".") for each in (package, str(__package__))])
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.get_template(template).render(figures=figures, plotly=get_plotlyjs(), **values)
