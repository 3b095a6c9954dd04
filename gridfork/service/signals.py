"""The history of stock signals, for the page."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel

from gridfork.branching_env.markets.stocks.report import equity
from gridfork.stocks import history

router = APIRouter(tags=["signals"])


class Track(BaseModel):
    """One model on one list of stocks."""

    name: str
    signals: list[history.Signal]
    """Newest first."""


class Signals(BaseModel):
    tracks: list[Track]
    figure: dict[str, Any]
    """Their paper accounts by date, as plotly's JSON."""


@router.get("/signals")
def list_signals(days: Annotated[int, Query(ge=1, le=100_000, description="The most of each model")] = 250) -> Signals:
    """What `gridfork signals` has said."""
    with history.opened() as past:
        found = [past.latest(each, days) for each in past.tracks()]
    names = [f"{each[0].model} on {', '.join(advice.stock for advice in each[0].stocks)}" for each in found]
    tracks = [
        Track(name=name if names.count(name) == 1 else f"{each[0].track[:4]} {name}", signals=each)
        for name, each in zip(names, found, strict=True)
    ]
    curves = {
        each.name: ([str(signal.date) for signal in each.signals], [signal.worth for signal in each.signals])
        for each in tracks
    }
    return Signals(tracks=tracks, figure=equity(curves))
