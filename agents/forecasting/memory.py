"""What a forecaster has seen. Use is in kWh for one member of a customer's population, and production is negative."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gridfork.agents.networks import Array
from gridfork.branching_env.powertac.observation import Customer
from gridfork.spy_broker.messages import FIRST_TIMESLOT, OPEN_TIMESLOTS

DAY = OPEN_TIMESLOTS
WEEK = 7 * DAY
SPAN = 2 * WEEK

Rows = NDArray[np.intp]
"""Some customers, by their places in a memory."""

_MILD = (10, 4, 225, 0.6)


class Reading(NamedTuple):
    """What one timeslot tells."""

    timeslot: int
    week_hour: int
    """Hours since Monday began."""
    kwh: Array
    served: Array
    """How many of each customer's members used those kWh."""
    outlook: Array
    """The weather now and at each lead, as the fields of `Weather`. NaN where its message is missing."""


@dataclass(frozen=True, eq=False)
class Memory:
    """The last two weeks, oldest first. It never changes, so forks share it.

    An hour in which a customer was not served keeps the use of two weeks before, which has the same hour and weekday.
    """

    names: tuple[str, ...]
    powers: tuple[str, ...]
    timeslot: int
    week_hour: int
    use: Array
    seen: NDArray[np.bool_]
    served: Array
    weather: Array
    """The reports so far, of a day at most."""
    outlook: Array

    @classmethod
    def of(cls, customers: Sequence[Customer]) -> Self:
        """As it is before play."""
        use = np.zeros((len(customers), SPAN), np.float32)
        seen = np.zeros(use.shape, np.bool_)
        for row, customer in enumerate(customers):
            if history := customer.history_kwh[-SPAN:]:
                use[row, -len(history) :] = np.divide(history, max(customer.population, 1))
                seen[row, -len(history) :] = True
        names, powers = tuple(each.name for each in customers), tuple(each.power for each in customers)
        outlook = np.full((DAY + 1, len(_MILD)), _MILD, np.float32)
        return cls(
            names, powers, FIRST_TIMESLOT - 1, 0, use, seen, np.zeros(len(use), np.float32), outlook[:0], outlook
        )

    def after(self, reading: Reading) -> Self:
        gap, served = reading.timeslot - self.timeslot, reading.served > 0
        use, seen = np.roll(self.use, -gap, axis=1), np.roll(self.seen, -gap, axis=1)
        use[served, -1] = reading.kwh[served] / reading.served[served]
        seen[:, -gap:], seen[:, -1] = False, served
        expected = self.outlook[np.minimum(np.arange(DAY + 1) + gap, DAY)]
        outlook = np.where(np.isnan(reading.outlook), expected, reading.outlook)
        weather = np.concatenate([self.weather[1 - DAY :], outlook[:1]])
        when = reading.timeslot, reading.week_hour
        return type(self)(self.names, self.powers, *when, use, seen, reading.served, weather, outlook)

    def sizes(self, rows: Rows) -> Array:
        """Each one's mean use or production."""
        sizes: Array = abs(self.use[rows]).mean(axis=1)
        return sizes
