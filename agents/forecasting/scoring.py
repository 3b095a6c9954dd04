"""How far forecasts miss, against same-hour-yesterday."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gridfork.agents.forecasting.forecaster import STRIDE, Forecaster, Yesterday
from gridfork.agents.forecasting.memory import DAY
from gridfork.agents.forecasting.tracks import Track, Tracks
from gridfork.branching_env.core.evaluate import Progress


@dataclass(frozen=True)
class Score:
    """Mean absolute errors over the forecasts made at every fifth timeslot, and over their 24 leads.

    An hour counts where the customer was served in it and a day before, so the baseline always has its true value.
    A member's forecast is multiplied by those really served, so changes of tariff are no part of the error.
    """

    customer_kwh: float
    """Of one customer in one hour. Large customers make most of it."""
    customer_gain: float | None
    """The share by which that is below the baseline's."""
    gains_by_game: tuple[float | None, ...]
    equal_gain: float | None
    """The mean over customers of each one's own gain, which counts one car as much as a town."""
    total_kwh: float
    """Of the sum over customers in one hour, which is what a broker trades."""
    total_gain: float | None


def score(
    forecasters: Mapping[str, Forecaster], games: Sequence[Tracks], progress: Progress | None = None
) -> dict[str, dict[str, Score]]:
    """By view, "market" or "brokers", then by forecaster, with "yesterday" first. Each meets each track afresh."""
    entrants = {"yesterday": Yesterday(), **forecasters}
    views = {"market": [[game.market] for game in games], "brokers": [list(game.brokers.values()) for game in games]}
    done, total = 0, len(entrants) * len(views) * len(games)
    scores = {}
    for view, by_game in views.items():
        errors: dict[str, list[_Errors]] = {name: [] for name in entrants}
        for name, forecaster in entrants.items():
            for tracks in by_game:
                errors[name].append(_Errors(forecaster, tracks))
                done += 1
                if progress:
                    progress(done, total)
        if any(game.cells for game in errors["yesterday"]):
            scores[view] = {name: _score(each, errors["yesterday"]) for name, each in errors.items()}
    return scores


class _Errors:
    """One forecaster's absolute errors on some tracks, summed."""

    def __init__(self, forecaster: Forecaster, tracks: Sequence[Track]) -> None:
        self.by_customer: dict[str, float] = {}
        self.of_total = 0.0
        self.cells = self.hours = 0
        for track in tracks:
            self._follow(forecaster.fork(), track)
        self.kwh = sum(self.by_customer.values())

    def _follow(self, forecaster: Forecaster, track: Track) -> None:
        forecaster.begin(track.start)
        sums = np.zeros(len(track.start.names))
        for at, reading in enumerate(track.readings()):
            forecaster.read(reading)
            kwh, served = track.ahead(at)
            rows = np.flatnonzero(served[:, 0])
            if reading.timeslot % STRIDE == 0 and at in track.origins and len(rows):
                counts = (served[rows] > 0) & forecaster.memory.seen[rows, -DAY:]
                errors = (forecaster.predict(rows) * served[rows] - kwh[rows]) * counts
                sums[rows] += np.abs(errors).sum(axis=1)
                self.of_total += float(np.abs(errors.sum(axis=0)).sum())
                self.cells += int(counts.sum())
                self.hours += int(counts.any(axis=0).sum())
        for name, kwh_sum in zip(track.start.names, sums.tolist(), strict=True):
            self.by_customer[name] = self.by_customer.get(name, 0.0) + kwh_sum


def _score(games: Sequence[_Errors], baselines: Sequence[_Errors]) -> Score:
    def own_gain(name: str) -> float | None:
        return _gain(*(sum(game.by_customer.get(name, 0.0) for game in each) for each in (games, baselines)))

    names = dict.fromkeys(name for game in games for name in game.by_customer)
    own = [gain for gain in map(own_gain, names) if gain is not None]
    kwh, of_total = sum(game.kwh for game in games), sum(game.of_total for game in games)
    return Score(
        customer_kwh=kwh / sum(game.cells for game in games),
        customer_gain=_gain(kwh, sum(game.kwh for game in baselines)),
        gains_by_game=tuple(_gain(game.kwh, base.kwh) for game, base in zip(games, baselines, strict=True)),
        equal_gain=sum(own) / len(own) if own else None,
        total_kwh=of_total / sum(game.hours for game in games),
        total_gain=_gain(of_total, sum(game.of_total for game in baselines)),
    )


def _gain(error: float, baseline: float) -> float | None:
    return 1 - error / baseline if baseline else None
