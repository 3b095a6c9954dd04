"""The models: what each one's network is, and what it is shown."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from gridfork.agents.forecasting.memory import DAY, SPAN, WEEK, Memory, Rows
from gridfork.agents.networks import Array, Network, Stream

Kind = Literal["weather", "dense", "lstm"]

NAMED = 32
"""How many customers the weather model can tell by name."""

_POWERS = ("consumption", "interruptible", "thermal", "electric", "solar", "wind")
_LEAST_KWH = 1e-3
_LIKENESS = 5
"""A customer that is this many times larger or smaller than in training only shares a name with that one."""
_LEADS = np.arange(1, DAY + 1)
_HOURS, _WEEKDAYS = np.eye(DAY, dtype=np.float32), np.eye(7, dtype=np.float32)

NETWORKS: Mapping[Kind, Network] = {
    "weather": Network(streams=(Stream(inputs=67 + len(_POWERS) + NAMED),), layers=(96, 64, 32), outputs=1),
    "dense": Network(streams=(Stream(inputs=WEEK),), layers=(168, 100, 50), outputs=DAY),
    # A day a step. At an hour a step it would cost 24 times as much, which no CPU trains in minutes.
    "lstm": Network(streams=(Stream(inputs=WEEK, lstm=(168, 50), steps=7),), outputs=DAY),
}


class Question(NamedTuple):
    """The forecast, by customer and lead, is `base` plus `scale` times the network's outputs."""

    inputs: Array
    """By customer, then by the network's row: one for each lead, or one for all."""
    base: Array
    scale: Array


def question(kind: Kind, memory: Memory, rows: Rows, known: Mapping[str, float]) -> Question:
    """`known` holds the sizes of the customers that are told by name."""
    return _with_weather(memory, rows, known) if kind == "weather" else _last_week(memory, rows)


def _last_week(memory: Memory, rows: Rows) -> Question:
    """The thesis's input: 168 hours of use, between 0 and 1 by each customer's own range."""
    use = memory.use[rows]
    low, span = use.min(axis=1, keepdims=True), np.ptp(use, axis=1, keepdims=True)
    inputs = (use[:, -WEEK:] - low) / np.maximum(span, _LEAST_KWH)
    return Question(inputs[:, None], low.repeat(DAY, axis=1), span.repeat(DAY, axis=1))


def _with_weather(memory: Memory, rows: Rows, known: Mapping[str, float]) -> Question:
    size, identity = _identify(memory, rows, known)
    use = memory.use[rows] / size
    days = use.reshape(len(rows), SPAN // DAY, DAY)  # each column is the hour of one lead
    ranked = np.sort(days, axis=1)
    usual, mean = ranked[:, 6:8].mean(axis=1), days.mean(axis=1)
    weekend = (memory.week_hour + _LEADS + DAY * np.arange(-len(days[0]), 1)[:, None]) % WEEK >= 5 * DAY
    alike = (weekend[:-1] == weekend[-1]).astype(np.float32)
    by_lead = [
        *(days[:, -back] for back in (1, 2, 7, 14)),
        *(usual, mean, days[:, -4:].mean(axis=1), (days * alike).sum(axis=1) / alike.sum(axis=0)),
        *(ranked[:, 1], ranked[:, -2], np.roll(mean, 1, axis=1), np.roll(mean, -1, axis=1)),
    ]
    surprise, since_last_week = days[:, -1] - mean, days[:, -1] - days[:, -8]
    by_customer = [
        *(use[:, -1], surprise[:, -1], surprise[:, -2], surprise[:, -6:].mean(axis=1), surprise.mean(axis=1)),
        *(since_last_week[:, -1], since_last_week.mean(axis=1), mean.mean(axis=1)),
        *(memory.seen[rows, -1], memory.seen[rows, -DAY:].mean(axis=1), np.log1p(memory.served[rows])),
    ]
    own = np.column_stack([*by_customer, identity])[:, None]
    # Weather changes slowly, so a game holds few independent cases of it, and a network would learn them by heart from
    # inputs that do not matter. Each kind of customer is therefore shown only what can move it.
    solar, wind = (identity[:, _POWERS.index(each), None, None] for each in ("solar", "wind"))
    people = 1 - solar - wind
    when = (memory.week_hour + _LEADS) % WEEK
    heat, speed, _, cloud = _weather(memory)
    bearing = np.radians(memory.outlook[1:, 2:3])
    parts = [
        *(own, np.column_stack([_LEADS, 1 / _LEADS]), np.stack(by_lead, axis=2) * (1 - wind)),
        *(_HOURS[when % DAY] * (1 - wind), _WEEKDAYS[when // DAY] * people, heat * people, cloud * solar),
        np.hstack([speed, np.cos(bearing), np.sin(bearing)]) * wind,
    ]
    inputs = np.concatenate([np.broadcast_to(each, (len(rows), DAY, each.shape[-1])) for each in parts], 2, dtype="f4")
    base = np.where(wind[:, 0], use[:, -1:], usual)
    # An hour that has not varied in two weeks, such as a solar panel's night, is left as it is.
    return Question(inputs, base * size, size * (ranked[:, 0] < ranked[:, -1]))


def _identify(memory: Memory, rows: Rows, known: Mapping[str, float]) -> tuple[Array, Array]:
    """The unit of each customer's use, and marks for its kind of power and its name.

    A known customer keeps the unit that it had in training, so that the same weather means the same output.
    """
    sizes, places = memory.sizes(rows), {name: place for place, name in enumerate(known, len(_POWERS))}
    marks = np.zeros((len(rows), len(_POWERS) + NAMED), np.float32)
    for at, row in enumerate(rows.tolist()):
        name, power = memory.names[row], memory.powers[row].partition("_")[0]
        if power in _POWERS:
            marks[at, _POWERS.index(power)] = 1
        if name in known and 1 / _LIKENESS < sizes[at] / known[name] < _LIKENESS:
            sizes[at], marks[at, places[name]] = known[name], 1
    return np.maximum(sizes, _LEAST_KWH)[:, None], marks


def _weather(memory: Memory) -> Array:
    """By field of `Weather`, then by lead: the forecast, and its change since now and since a day before."""
    ahead, past = memory.outlook[1:], memory.weather
    yesterday = past[np.maximum(len(past) - 1 - DAY + _LEADS, 0)]
    return np.stack([ahead, ahead - past[-1], ahead - yesterday]).T
