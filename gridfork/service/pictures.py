"""What the page draws."""

import itertools
import math
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from gridfork.branching_env.core import figure, words
from gridfork.branching_env.core.result import Result
from gridfork.errors import ConflictError
from gridfork.service.answers import Charts, Picture
from gridfork.service.shelf import Row
from gridfork.spy_broker.messages import DEFAULT_BROKER

if TYPE_CHECKING:
    from gridfork.branching_env.data.frames import Data

MAX_POINTS = 3000
"""Of a line. A longer game is thinned."""

_RESULT = TypeAdapter(Result)
_DASHES = ("solid", "dash", "dot")


def picture(job: Row) -> Picture:
    if (job["kind"], job["state"]) != ("evaluation", "done"):
        raise ConflictError(f"job: {job['job']} is no finished evaluation")
    result = _RESULT.validate_python(job["result"])
    return Picture(
        figure=figure.fan(result),
        colours=figure.colours(result),
        question=words.question(result),
        verdict=words.verdict(result),
        columns=words.columns(result),
        numbers=words.NUMBERS,
        baseline=words.baseline(result),
        warnings=[*words.refusals(result), *result.notes],
    )


def charts(data: "Data") -> Charts:
    styles = ({"color": colour, "dash": dash} for dash, colour in itertools.product(_DASHES, figure.COLOURS))
    lines = {name: {"color": figure.GREY} if name == DEFAULT_BROKER else next(styles) for name in data.brokers}
    step = math.ceil((data.last - data.first + 1) / MAX_POINTS)
    summary, prices = data.summary(), data.prices()

    def trace(name: str, rows: Any, column: str, line: dict[str, str], shown: str) -> figure.Trace:
        return {
            "type": "scatter",
            "mode": "lines" if len(rows) > 1 else "markers",
            "name": figure.label(name),
            "x": rows["timeslot"].tolist()[::step],
            "y": rows[column].tolist()[::step],
            "line": line | {"width": 1.75},
            "hovertemplate": f"%{{y:{shown}}}",
        }

    def by_broker(column: str, shown: str) -> list[figure.Trace]:
        return [trace(name, summary[summary["broker"] == name], column, line, shown) for name, line in lines.items()]

    def chart(traces: list[figure.Trace], **axis: str) -> figure.Figure:
        layout = figure.LAYOUT | {
            "height": 190,
            "margin": {"l": 44, "r": 12, "t": 6, "b": 24},
            "showlegend": False,
            "hovermode": "x unified",
            "hoverdistance": -1,
            "xaxis": figure.AXIS | {"tickformat": "d", "showgrid": False, "fixedrange": True},
            "yaxis": figure.AXIS | {"fixedrange": True, "zerolinecolor": figure.GRID} | axis,
        }
        return {"data": traces, "layout": layout}

    return Charts(
        colours={name: line["color"] for name, line in lines.items()},
        cash=chart(by_broker("cash", ",.0f")),
        price=chart([trace("price", prices, "price", {"color": figure.INK}, ",.2f")], rangemode="tozero"),
        share=chart(by_broker("share", ".1%"), tickformat=".0%", rangemode="tozero"),
    )
