"""A review as one HTML page, which holds its own styles, scripts and data."""

import json
from dataclasses import replace
from typing import Any

from gridfork.branching_env.core import figure, page
from gridfork.branching_env.core.review import Finding
from gridfork.branching_env.powertac.interventions import Move
from gridfork.branching_env.review import words
from gridfork.branching_env.review.game import Review, request_fields

_FAN_HEIGHT = 400


def render(review: Review) -> str:
    figures = {f"fan{rank}": _fan(each) for rank, each in enumerate(review.findings, 1)}
    return page.render(
        str(__package__),
        "report.html",
        {"overview": _overview(review), **figures},
        review=review,
        words=words,
        screened=sorted(review.screened, key=lambda each: each.decision.timeslot),
        ranks={each.decision: rank for rank, each in enumerate(review.findings, 1)},
        requests=[_request(each) for each in review.findings],
    )


def _request(finding: Finding[Move]) -> str:
    """With a move a line."""
    fields = request_fields(finding)

    def moves(some: list[Any]) -> str:
        return "[" + ",".join(f"\n   {json.dumps(each)}" for each in some) + "]"

    actions = ", ".join(f"{json.dumps(name)}: {moves(some)}" for name, some in fields.pop("actions").items())
    baseline = f'\n "baseline": {moves(fields.pop("baseline"))},' if "baseline" in fields else ""
    return f'{json.dumps(fields)[:-1]},{baseline}\n "actions": {{{actions}}}}}'


def _fan(finding: Finding[Move]) -> figure.Figure:
    """With a band that is widened as the finding's interval is, so that the figure agrees with the words."""
    margins, (low, high) = finding.outcome.margins or (0.0,), finding.interval
    factor = (high - low) / 2 / margins[-1] if margins[-1] else 1
    widened = replace(finding.outcome, margins=tuple(factor * each for each in margins))
    fan = figure.fan(replace(finding.result, actions={finding.alternative: widened}))
    return fan | {"layout": fan["layout"] | {"height": _FAN_HEIGHT, "showlegend": False}}


def _overview(review: Review) -> figure.Figure:
    """Every broker's cash, with the findings on the reviewed one's."""
    timeslots, own = review.cash.index.tolist(), review.cash[review.broker]
    rivals = [name for name in review.cash if name != review.broker]
    lines = {review.broker: {"color": figure.COLOURS[0], "width": 3}}
    lines |= {
        str(name): {"color": figure.COLOURS[2 + place % (len(figure.COLOURS) - 2)], "width": 1.2}
        for place, name in enumerate(rivals)
    }
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": figure.label(name),
            "x": timeslots,
            "y": review.cash[name].round().tolist(),
            "line": line,
            "hovertemplate": "%{y:,.0f} at timeslot %{x}",
        }
        for name, line in lines.items()
    ]
    flags = [
        {
            "x": each.decision.timeslot,
            "y": float(own[each.decision.timeslot]),
            "text": f"<b>{rank}</b>",
            "hovertext": figure.text(each.decision.did),
            "font": {"color": "#fff"},
            "bgcolor": figure.COLOURS[1] if each.decisive else figure.GREY,
            "borderpad": 3,
            "arrowcolor": figure.GREY,
            "arrowhead": 0,
            "arrowwidth": 1,
            "ax": 0,
            "ay": -26 - 24 * ((rank - 1) % 3),  # or the flags of close timeslots would hide each other
        }
        for rank, each in enumerate(review.findings, 1)
    ]
    layout = figure.LAYOUT | {
        "height": 320,
        "margin": {"l": 56, "r": 16, "t": 16, "b": 40},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "xaxis": figure.AXIS | {"title": {"text": "Timeslot", "standoff": 6}, "tickformat": "d"},
        "yaxis": figure.AXIS | {"title": {"text": "Cash"}},
        "annotations": flags,
    }
    return {"data": traces, "layout": layout}
