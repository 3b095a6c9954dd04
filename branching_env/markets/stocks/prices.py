"""Daily bars of some stocks, on the days that all of them traded."""

import datetime
import functools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator

from gridfork.branching_env.core.statistics import Floats
from gridfork.branching_env.core.validation import quoted
from gridfork.errors import InputError

OPEN, HIGH, LOW, CLOSE, VOLUME = range(5)
MAX_STOCKS = 500
WARM_UP = 30
"""The days that indicators look back on. The first decision follows them."""

_log = logging.getLogger(__name__)


def _iso(value: object) -> object:
    try:
        return value.date() if isinstance(value, datetime.datetime) else datetime.date.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(f"should be a date such as 2024-01-31, not {quoted(value)}") from None


Date = Annotated[datetime.date, BeforeValidator(_iso)]


@dataclass(frozen=True, eq=False)
class Prices:
    names: tuple[str, ...]
    dates: NDArray[np.datetime64]
    """Oldest first. A day's number is its place here."""
    bars: Floats
    """By day, then stock: open, high, low, close and volume."""

    @classmethod
    def names_of(cls, parts: Sequence[Self]) -> tuple[str, ...]:
        """Checked to be distinct, and within the limit."""
        names = tuple(name for each in parts for name in each.names)
        if not 1 <= len(names) <= MAX_STOCKS:
            raise InputError(f"prices: should hold from 1 to {MAX_STOCKS} stocks, not {len(names):,}")
        for name in (each for each in names if names.count(each) > 1):
            raise InputError(f"prices: two stocks are called {quoted(name)}; name them apart, as NAME=FILE")
        return names

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Leaves out a day that some stock lacks, since a price carried over could not have been traded at."""
        names = cls.names_of(parts)
        dates = functools.reduce(np.intersect1d, (each.dates for each in parts))
        if len(dates) <= WARM_UP:
            shortest = sorted(parts, key=lambda each: len(each.dates))[:10]
            spans = "; ".join(f"{len(each.dates)} of {each.span}" for each in shortest)
            raise InputError(f"prices: cover {len(dates)} days, and at least {WARM_UP + 1} are needed ({spans})")
        every = np.unique(np.concatenate([each.dates for each in parts]))
        if len(lost := np.setdiff1d(every, dates)):
            _log.warning("prices: left out %d days that some stock lacks, the last on %s", len(lost), lost[-1])
        return cls(names, dates, np.concatenate([each.bars[np.isin(each.dates, dates)] for each in parts], axis=1))

    @property
    def last(self) -> int:
        return len(self.dates) - 1

    @property
    def span(self) -> str:
        return f"{', '.join(self.names)} from {self.dates[0]} to {self.dates[-1]}"

    def date(self, day: int) -> datetime.date:
        return datetime.date.fromisoformat(str(self.dates[day]))

    def day(self, date: datetime.date) -> int:
        """The last on or before this date, or -1."""
        return int(np.searchsorted(self.dates, np.datetime64(date), "right")) - 1

    def days(self, since: datetime.date | None, until: datetime.date | None) -> range:
        """The days between two dates, both included, on which an order can be filled."""
        first = 0 if since is None else int(np.searchsorted(self.dates, np.datetime64(since)))
        days = range(max(first, WARM_UP + 1), (self.last if until is None else self.day(until)) + 1)
        if not days:
            raise InputError(
                f"prices: have no day to trade on from {since or 'their start'} to {until or 'their end'}; they hold "
                f"{self.span}, and the first {WARM_UP + 1} days only feed the indicators"
            )
        return days

    def through(self, day: int) -> Self:
        return type(self)(self.names, self.dates[: day + 1], self.bars[: day + 1])

    def of(self, names: Sequence[str]) -> Self:
        return type(self)(tuple(names), self.dates, self.bars[:, [self.names.index(each) for each in names]])
