"""Forecasters that follow a game. They play on numpy alone."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from gridfork.agents import saved
from gridfork.agents.forecasting import inputs
from gridfork.agents.forecasting.memory import DAY, Memory, Reading, Rows
from gridfork.agents.networks import Array, Model
from gridfork.branching_env.core.validation import Number, Record, quoted, suggestion
from gridfork.branching_env.powertac.observation import Observation
from gridfork.errors import InputError

STRIDE = 5
"""One forecast in this many is learned from. It shares no factor with a day, so every hour has its turn."""

_FILE_KIND = "forecaster"


class Forecaster:
    """Call it with each timeslot's observation. It can join a game at any timeslot.

    Its arrays are replaced and never changed, so a copy shares them all and yet goes its own way.
    """

    def __init__(self) -> None:
        self._memory: Memory | None = None
        self._subscribers: Mapping[str, int] = {}

    def __call__(self, observation: Observation) -> NDArray[np.float64]:
        """The MWh that the broker's customers should use in each open delivery."""
        total: NDArray[np.float64] = sum(self.by_customer(observation).values(), np.zeros(DAY)) / 1000
        return total

    def by_customer(self, observation: Observation) -> dict[str, NDArray[np.float64]]:
        """The kWh that the broker's subscribers among each customer should use in each open delivery."""
        if self._memory is None or observation.timeslot < self._memory.timeslot:  # a new game
            self.begin(Memory.of(list(observation.customers.values())))
            self._subscribers = {}
        if observation.timeslot > self.memory.timeslot:
            # Customers use power before they change tariffs. After a gap, nobody knows how many did.
            self.read(self._reading(observation, self._subscribers if self._follows(observation) else {}))
            self._subscribers = observation.subscribers
        members = self._by_row(observation.subscribers)
        rows = np.flatnonzero(members)
        kwh = self.predict(rows) * members[rows, None].astype(np.float64) if len(rows) else ()
        return dict(zip([self.memory.names[row] for row in rows.tolist()], kwh, strict=True))

    @property
    def memory(self) -> Memory:
        assert self._memory, "it has not begun a game"
        return self._memory

    def begin(self, memory: Memory) -> None:
        """Forgets any earlier game."""
        self._memory = memory

    def read(self, reading: Reading) -> None:
        self._memory = self.memory.after(reading)

    def predict(self, rows: Rows) -> Array:
        """One member's kWh, by customer and lead."""
        raise NotImplementedError

    def fork(self) -> Self:
        return copy.copy(self)

    def __deepcopy__(self, memo: object) -> Self:
        return self.fork()

    def _follows(self, observation: Observation) -> bool:
        return observation.timeslot == self.memory.timeslot + 1

    def _reading(self, observation: Observation, served: Mapping[str, int]) -> Reading:
        outlook = np.full(self.memory.outlook.shape, np.nan, np.float32)
        for lead, weather in enumerate((observation.weather, *observation.forecast[:DAY])):
            if weather:
                outlook[lead] = weather.temperature, weather.wind_speed, weather.wind_direction, weather.cloud_cover
        week_hour = (observation.weekday - 1) * DAY + observation.hour
        return Reading(
            observation.timeslot, week_hour, self._by_row(observation.usage_kwh), self._by_row(served), outlook
        )

    def _by_row(self, amounts: Mapping[str, float]) -> Array:
        return np.array([amounts.get(name, 0) for name in self.memory.names], np.float32)


class Yesterday(Forecaster):
    """Each member uses what it used at the same hour a day earlier."""

    def predict(self, rows: Rows) -> Array:
        return self.memory.use[rows, -DAY:]


class Settings(Record):
    model: inputs.Kind
    known: Annotated[dict[str, Annotated[Number, Field(gt=0)]], Field(max_length=inputs.NAMED)]
    """The customers that it tells by name, with one member's mean kWh."""


class _Lesson(NamedTuple):
    """A forecast that waits for its day to pass."""

    rows: Rows
    hidden: Array
    base: Array
    scale: Array


class Learned(Forecaster):
    """A trained network. During a game each customer gets its own copy of the last layer, which goes on learning."""

    def __init__(self, settings: Settings, model: Model, online_rate: float = 0.05) -> None:
        super().__init__()
        self.settings, self.model, self.online_rate = settings, model, online_rate
        kernel, bias = model.weights["output.kernel"], model.weights["output.bias"]
        self._trained_layer = np.vstack([kernel, bias])
        # The same network, but it passes on its last hidden layer, and a 1 for the bias.
        through = np.eye(len(kernel) + 1, dtype=np.float32)
        self._trunk = Model(model.network, {**model.weights, "output.kernel": through[:-1], "output.bias": through[-1]})

    def begin(self, memory: Memory) -> None:
        super().begin(memory)
        self._layers = np.tile(self._trained_layer, (len(memory.names), 1, 1))
        self._lessons: Mapping[int, _Lesson] = {}
        """By the timeslot of their last lead."""

    def read(self, reading: Reading) -> None:
        super().read(reading)
        if lesson := self._lessons.get(reading.timeslot):
            self._learn(lesson)
        self._lessons = {due: each for due, each in self._lessons.items() if due > reading.timeslot}

    def predict(self, rows: Rows) -> Array:
        shown, base, scale = inputs.question(self.settings.model, self.memory, rows, self.settings.known)
        hidden = self._trunk(shown.reshape(-1, shown.shape[2])).reshape(*shown.shape[:2], -1)
        lesson = _Lesson(rows, hidden, base, scale)
        if self.online_rate and self.memory.timeslot % STRIDE == 0:
            self._lessons = {**self._lessons, self.memory.timeslot + DAY: lesson}
        return self._answer(lesson)

    def save(self, path: str | Path) -> None:
        """Writes it as it was trained, without what a game has taught it."""
        saved.write(Path(path), _FILE_KIND, self.settings, self.model.arrays())

    def _answer(self, lesson: _Lesson) -> Array:
        forecast: Array = lesson.base + lesson.scale * (lesson.hidden @ self._layers[lesson.rows]).reshape(-1, DAY)
        return forecast

    def _learn(self, lesson: _Lesson) -> None:
        """One step down the absolute error. Its length goes with the customer's own error, so exact ones stay so."""
        rows, hidden, _, scale = lesson
        counts = self.memory.seen[rows, -DAY:] & (scale > 0)
        misses = self.memory.use[rows, -DAY:] - self._answer(lesson)
        errors = np.divide(misses, scale, out=np.zeros_like(misses), where=counts)
        pulls = np.sign(errors) * np.abs(errors).mean(axis=1, keepdims=True)
        slope = hidden.transpose(0, 2, 1) @ pulls.reshape(*hidden.shape[:2], -1)
        self._layers = self._layers.copy()
        self._layers[rows] += self.online_rate * slope / np.square(hidden).sum(axis=(1, 2), keepdims=True)


def load(name: str | Path = "learned") -> Forecaster:
    """A new forecaster: "yesterday", the "learned" one that Gridfork ships, or that of a saved file."""
    if name == "yesterday":
        return Yesterday()
    path = saved.shipped(_FILE_KIND) if name == "learned" else Path(name)
    if not (path.suffix or path.exists()):
        raise InputError(f"forecaster: {quoted(name)} is unknown; {suggestion(name, ['learned', 'yesterday'])}")
    settings, arrays = saved.read(path, _FILE_KIND, Settings)
    try:
        return Learned(settings, Model.of(inputs.NETWORKS[settings.model], arrays))
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from None
