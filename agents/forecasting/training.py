"""Training a forecaster on finished games, with TensorFlow."""

from collections.abc import Mapping, Sequence

import numpy as np

from gridfork.agents.forecasting import inputs
from gridfork.agents.forecasting.forecaster import Learned, Settings
from gridfork.agents.forecasting.tracks import Track, Tracks
from gridfork.agents.networks import Array, Model
from gridfork.branching_env.core.evaluate import Progress
from gridfork.errors import InputError

EPOCHS = 8

_FORECASTS = 40_000
"""About how many days of one customer are drawn from the games, so that memory does not grow with their number."""
_MOST_AT_ONCE = 16
_SIZE_POWER = 0.45
"""Large customers make most of the error in kWh, and are drawn more often, but not to the neglect of the small."""
_NAMELESS = 0.1
"""The share of forecasts made without the customers' names, which is how it must serve new customers."""
_BATCHES: Mapping[inputs.Kind, int] = {"weather": 512, "dense": 64, "lstm": 64}
_RATE = 3e-3


def train(
    games: Sequence[Tracks],
    model: inputs.Kind = "weather",
    *,
    seed: int = 0,
    epochs: int = EPOCHS,
    progress: Progress | None = None,
) -> Learned:
    """Learns from the whole market and from each broker's view of it. The same games and seed give the same weights."""
    from gridfork.agents import trainable

    rng = np.random.default_rng(seed)
    known = _largest([game.market for game in games]) if model == "weather" else {}
    tracks = [track for game in games for track in (game.market, *game.brokers.values())]
    each = min(_FORECASTS / sum(len(track.origins) for track in tracks), _MOST_AT_ONCE)
    examples = [example for track in tracks for example in _examples(track, model, known, each, rng)]
    if not examples:
        raise InputError("games: no customer used any power in them")
    shown, targets, weights = (np.concatenate(part) for part in zip(*examples, strict=True))
    del examples
    fresh = Model.new(inputs.NETWORKS[model], rng, shown[:: 1 + len(shown) // 50_000], output_gain=0.1)
    fitted = trainable.fit(
        *(fresh, shown, targets, rng),
        epochs=epochs,
        batch=_BATCHES[model],
        rate=_RATE,
        loss="mae",
        weights=weights,
        progress=progress,
    )
    return Learned(Settings(model=model, known=known), fitted)


def _largest(markets: Sequence[Track]) -> dict[str, float]:
    """One member's mean kWh, for the customers whose whole populations use or produce the most."""
    totals: dict[str, Array] = {}
    for track in markets:
        sums = np.column_stack([np.abs(track.kwh).sum(axis=0), track.served.sum(axis=0)])
        totals |= {name: totals.get(name, 0) + row for name, row in zip(track.start.names, sums, strict=True)}
    names = sorted((name for name, row in totals.items() if row.all()), key=lambda name: -totals[name][0])
    return {name: float(totals[name][0] / totals[name][1]) for name in names[: inputs.NAMED]}


def _examples(
    track: Track, model: inputs.Kind, known: Mapping[str, float], each: float, rng: np.random.Generator
) -> list[tuple[Array, Array, Array]]:
    """Inputs, targets and weights, for about `each` customers a timeslot."""
    examples, memory, width = [], track.start, inputs.NETWORKS[model].outputs
    appeal = np.abs(track.kwh).mean(axis=0, dtype=np.float64) ** _SIZE_POWER
    for at, reading in enumerate(track.readings()):
        memory = memory.after(reading)
        kwh, served = track.ahead(at)
        odds = appeal * (served[:, 0] > 0)
        rows = np.flatnonzero(rng.random(len(odds)) * odds.sum() < each * odds)
        if at in track.origins and len(rows):
            shown, base, scale = inputs.question(model, memory, rows, {} if rng.random() < _NAMELESS else known)
            counts = (served[rows] > 0) & (scale > 0)
            misses = kwh[rows] / np.maximum(served[rows], 1) - base
            targets = np.divide(misses, scale, out=np.zeros_like(misses), where=counts)
            weights = counts.astype(np.float32)
            examples.append((shown.reshape(-1, shown.shape[2]), targets.reshape(-1, width), weights.reshape(-1, width)))
    return examples
