"""Comparing whole policies on the same seeds of any market."""

import functools
import json
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import asdict, dataclass
from itertools import batched
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol

import numpy as np
from pydantic import Field

from gridfork.branching_env.core import statistics
from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.core.executor import Threads
from gridfork.branching_env.core.validation import Integer, Record
from gridfork.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FIRST_UNSEEN_SEED = 1_000_000
"""Training and tuning keep below it, so that a comparison's games are new to every contestant."""
MAX_GAMES = 10_000
MAX_CONTESTANTS = 100

Figures = Mapping[str, float | None]
"""One contestant's game, by measure. None where a measure has no value, such as a price of no trade."""
Play = Callable[[str, Callable[[], None]], Figures]
"""Plays the named contestant's game. It calls its second argument after each timeslot, which may raise to stop it."""


class Seeds(Record):
    games: Annotated[Integer, Field(ge=1, le=MAX_GAMES)] = 8
    first_seed: Annotated[Integer, Field(ge=0, lt=2**62)] = FIRST_UNSEEN_SEED

    @property
    def all(self) -> range:
        return range(self.first_seed, self.first_seed + self.games)


@dataclass(frozen=True)
class Measure:
    name: str
    title: str
    better: Literal["higher", "lower"] | None
    """None for a figure that only gives context."""


class Arena(Protocol):
    """One place in a market, and those who try it."""

    @property
    def title(self) -> str: ...

    @property
    def contestants(self) -> Sequence[str]:
        """The first is the baseline."""

    @property
    def measures(self) -> Sequence[Measure]: ...

    @property
    def steps(self) -> int:
        """How many timeslots a contestant plays in one game."""

    def open(self, seed: int) -> AbstractContextManager[Play]:
        """Prepares what the contestants of one seed share. Threads may then play them at once."""


@dataclass(frozen=True)
class Summary:
    """One measure of one contestant. A figure is None where it would rest on a game that has no value."""

    values: tuple[float | None, ...]
    """One entry a seed."""
    mean: float | None
    interval: tuple[float, float] | None
    """The 95% interval of `mean`. None for a single game."""
    effect: float | None
    """The mean of its values less the baseline's on the same seeds. None for the baseline."""
    effect_interval: tuple[float, float] | None
    relative: float | None
    """`effect` as a share of the size of the baseline's mean."""


@dataclass(frozen=True)
class Verdict:
    best: str
    decisive: bool
    """Whether the games separate it from every other contestant, allowing for its having been picked on them."""


@dataclass(frozen=True)
class Comparison:
    title: str
    seeds: tuple[int, ...]
    baseline: str
    measures: tuple[Measure, ...]
    contestants: Mapping[str, Mapping[str, Summary]]
    """By name, then by measure."""
    verdicts: Mapping[str, Verdict]
    """By measure, where one way is better and at least two contestants have a mean."""

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = json.loads(json.dumps(asdict(self), allow_nan=False))
        return fields

    def to_frame(self) -> "pd.DataFrame":
        """A row for each measure and contestant. `low` and `high` bound the interval of `effect`."""
        import pandas as pd

        rows = {
            (measure.name, name): (each.mean, each.effect, *(each.effect_interval or (None, None)), each.relative)
            for measure in self.measures
            for name, summaries in self.contestants.items()
            for each in [summaries[measure.name]]
        }
        index = pd.MultiIndex.from_tuples(list(rows), names=["measure", "contestant"])
        return pd.DataFrame(list(rows.values()), index, ["mean", "effect", "low", "high", "relative"], dtype=float)


def compare(
    arena: Arena, seeds: Sequence[int], *, progress: Progress | None = None, workers: int | None = None
) -> Comparison:
    """Plays every contestant on every seed, and pairs the results by seed.

    The first failure or Ctrl-C stops the other games, closes them, and is raised.
    """
    names = list(arena.contestants)
    if not 1 <= len(names) <= MAX_CONTESTANTS:
        raise InputError(f"contestants: should be from 1 to {MAX_CONTESTANTS}, not {len(names)}")
    threads = Threads(workers)
    width = threads.width
    # A few seeds at a time, side by side: no worker waits while another prepares a seed, and few are open at once.
    order = [(seed, name) for group in batched(seeds, width, strict=False) for name in names for seed in group]
    done = 0

    def tick() -> None:
        nonlocal done
        done += 1
        if progress:
            progress(done, len(order) * arena.steps)

    with ExitStack() as stack:
        venues = {seed: stack.enter_context(closing(_Venue(arena, seed))) for seed in seeds}
        jobs = (functools.partial(venues[seed].play, name) for seed, name in order)
        played = dict(zip(order, stack.enter_context(closing(threads.each(jobs, tick))), strict=True))

    table = {
        each: {name: [played[seed, name][each.name] for seed in seeds] for name in names} for each in arena.measures
    }
    return Comparison(
        title=arena.title,
        seeds=tuple(seeds),
        baseline=names[0],
        measures=tuple(table),
        contestants={
            name: {
                measure.name: _summary(values[name], None if name == names[0] else values[names[0]])
                for measure, values in table.items()
            }
            for name in names
        },
        verdicts={each.name: found for each, values in table.items() if (found := _verdict(each, values))},
    )


class _Venue:
    """One seed, open from its first contestant's start to its last one's end."""

    def __init__(self, arena: Arena, seed: int) -> None:
        self._arena, self._seed = arena, seed
        self._left = len(arena.contestants)
        self._lock, self._stack = threading.Lock(), ExitStack()
        self._play: Play | None = None

    def play(self, name: str, tick: Callable[[], None]) -> Figures:
        with self._lock:
            play = self._play = self._play or self._stack.enter_context(self._arena.open(self._seed))
        figures = play(name, tick)
        with self._lock:
            self._left -= 1
            if not self._left:
                self.close()
        return figures

    def close(self) -> None:
        self._play = None
        self._stack.close()


def _summary(values: Sequence[float | None], baseline: Sequence[float | None] | None) -> Summary:
    if None in values:
        return Summary(tuple(values), None, None, None, None, None)
    own = np.array(values, dtype=np.float64)
    if baseline is None or None in baseline:
        return Summary(tuple(values), float(own.mean()), statistics.interval(own), None, None, None)
    base = np.array(baseline, dtype=np.float64)
    effect, size = float((own - base).mean()), abs(float(base.mean()))
    return Summary(
        values=tuple(values),
        mean=float(own.mean()),
        interval=statistics.interval(own),
        effect=effect,
        effect_interval=statistics.interval(own - base),
        relative=effect / size if size else None,
    )


def _verdict(measure: Measure, values: Mapping[str, Sequence[float | None]]) -> Verdict | None:
    sign = 1 if measure.better == "higher" else -1
    gains = {name: sign * np.array(each, dtype=np.float64) for name, each in values.items() if None not in each}
    if measure.better is None or len(gains) < 2:
        return None
    best = max(gains, key=lambda name: float(gains[name].mean()))
    return Verdict(best, statistics.decisive(gains.pop(best), gains.values()))
