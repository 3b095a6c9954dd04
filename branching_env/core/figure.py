"""A result's picture, as plotly's JSON: notebooks, the web page and reports all draw this one."""

import html
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gridfork.branching_env.core.result import ActionOutcome, Result

Figure = dict[str, Any]
Trace = dict[str, Any]

# Okabe and Ito's set, which colour-blind readers can tell apart, with a darker yellow and a violet for its black.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6f4e9c", "#8c7a1e")
INK, GREY, GRID = "#1f2933", "#7b8794", "#e9ecf0"
AXIS = {"gridcolor": GRID, "zerolinecolor": GREY, "automargin": True, "exponentformat": "SI", "ticklabelstandoff": 5}
LAYOUT = {
    "template": {"layout": {}},  # or a notebook would add plotly's own look, and the page would not
    "font": {"family": "system-ui, sans-serif", "size": 13, "color": INK},
    "paper_bgcolor": "#fff",
    "plot_bgcolor": "#fff",
    "hoverlabel": {"bgcolor": "#fff", "namelength": -1},
}

_LABEL_LENGTH = 32
_MONEY = "+,.2~f"


def text(words: str) -> str:
    """Keeps users' words as they are. Plotly would read HTML tags, `%{…}` templates and `$…$` as TeX."""
    return html.escape(words, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def label(name: str) -> str:
    """A user's name for a legend, where a long one would squeeze the plot."""
    return text(name if len(name) <= _LABEL_LENGTH else f"{name[: _LABEL_LENGTH - 1]}…")


def colours(result: "Result") -> dict[str, str]:
    """Of the actions that are drawn: the leading ones, for as long as there are colours."""
    leading = set(result.ranking[: len(COLOURS)])
    return dict(zip((name for name in result.actions if name in leading), COLOURS, strict=False))


def fan(result: "Result") -> Figure:
    """Above, each action's effect leaves the baseline inside its 95% band. Below, it is split by account."""
    drawn = colours(result)
    actions = {name: result.actions[name] for name in drawn}
    timeslots = list(range(result.timeslot, result.timeslot + result.horizon + 1))
    accounts = _accounts(list(actions.values()))
    baseline = {
        "type": "scatter",
        "name": "baseline",
        "x": [timeslots[0], timeslots[-1]],
        "y": [0, 0],
        "mode": "lines",
        "line": {"color": GREY, "width": 1.5, "dash": "dash"},
        "hoverinfo": "skip",
    }
    traces: list[Trace] = [baseline]
    for place, (name, action) in enumerate(actions.items()):
        shared = {"name": label(name), "legendgroup": str(place)}
        traces += [shared | each for each in _branch(action, timeslots, drawn[name])]
        traces += [shared | each for each in _bars(action, accounts, drawn[name], str(place))]
    some = f", the leading {len(drawn)} of {len(result.actions)}" if len(drawn) < len(result.actions) else ""
    layout: dict[str, Any] = LAYOUT | {
        "height": 560,
        "margin": {"l": 56, "r": 16, "t": 16, "b": 24},
        "hovermode": "closest",
        "bargap": 0.3,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
        "xaxis": AXIS | {"title": _title("Timeslot"), "tickformat": "d", "zeroline": False},
        "yaxis": AXIS | {"title": _title(f"Effect so far{some}"), "domain": [0.44, 1], "zeroline": False},
        "xaxis2": AXIS | {"anchor": "y2", "type": "category", "showgrid": False},
        "yaxis2": AXIS | {"title": _title("By account"), "domain": [0, 0.3], "anchor": "x2"},
    }
    layout["xaxis"] |= {"dtick": 1} if result.horizon < 8 else {}  # no ticks between timeslots
    return {"data": traces, "layout": layout}


def _title(words: str) -> dict[str, Any]:
    return {"text": words, "standoff": 8, "font": {"size": 13}}


def _accounts(actions: "Sequence[ActionOutcome]") -> list[str]:
    """Those that would show, in the ledger's order."""
    amounts = [(account, abs(amount)) for action in actions for account, amount in action.breakdown.items()]
    least = max((amount for _, amount in amounts), default=0) / 500
    visible = {account for account, amount in amounts if amount > least}
    return [account for account in dict(amounts) if account in visible]


def _branch(action: "ActionOutcome", timeslots: list[int], colour: str) -> Iterator[Trace]:
    effects = [0.0, *action.series]
    line = {
        "type": "scatter",
        "x": timeslots,
        "y": effects,
        "mode": "lines",
        "line": {"color": colour, "width": 2.5, "dash": "dot" if action.dropped else "solid"},
        "hovertemplate": f"%{{y:{_MONEY}}} at timeslot %{{x}}",
    }
    if action.margins is not None:
        bounds = [(mean - gap, mean + gap) for mean, gap in zip(effects, (0.0, *action.margins), strict=True)]
        red, green, blue = bytes.fromhex(colour[1:])
        yield {
            "type": "scatter",
            "x": [*timeslots, *reversed(timeslots)],
            "y": [high for _, high in bounds] + [low for low, _ in reversed(bounds)],
            "mode": "none",
            "fill": "toself",
            "fillcolor": f"rgba({red},{green},{blue},0.14)",
            "hoverinfo": "skip",
            "showlegend": False,
        }
        line["customdata"] = bounds
        line["hovertemplate"] = (
            f"{line['hovertemplate']}<br>95%: %{{customdata[0]:{_MONEY}}} to %{{customdata[1]:{_MONEY}}}"
        )
    yield line


def _bars(action: "ActionOutcome", accounts: Sequence[str], colour: str, group: str) -> Iterator[Trace]:
    bars = {
        "type": "bar",
        "xaxis": "x2",
        "yaxis": "y2",
        "marker": {"color": colour},
        "offsetgroup": group,
        "showlegend": False,
        "hovertemplate": f"%{{x}}: %{{y:{_MONEY}}}",
    }
    yield bars | {"x": list(map(text, accounts)), "y": [action.breakdown[each] for each in accounts], "opacity": 0.7}
    total = bars | {"x": ["in all"], "y": [action.effect]}
    if action.margins is not None:
        total["error_y"] = {"array": [action.margins[-1]], "color": INK, "thickness": 1.2, "width": 3}
    yield total
