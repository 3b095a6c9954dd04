"""A finished game's use and weather, as forecasters would have met them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from gridfork.agents.forecasting.memory import DAY, SPAN, Memory, Reading
from gridfork.agents.networks import Array
from gridfork.branching_env.data.frames import Data
from gridfork.branching_env.powertac.observation import Customer
from gridfork.errors import InputError
from gridfork.spy_broker.messages import DEFAULT_BROKER

if TYPE_CHECKING:
    import pandas as pd

_WEATHER = ["temperature", "wind_speed", "wind_direction", "cloud_cover"]
LEAST_TIMESLOTS = 2 * DAY


@dataclass(frozen=True, eq=False)
class Track:
    """What one onlooker saw. Its arrays go by timeslot first."""

    start: Memory
    timeslots: range
    first_week_hour: int
    kwh: Array
    served: Array
    outlooks: Array

    @property
    def origins(self) -> range:
        """The places of the timeslots that have two weeks behind them and a day ahead."""
        return range(0 if self.start.seen.any() else SPAN, len(self.timeslots) - DAY)

    def readings(self) -> Iterator[Reading]:
        """Up to the last origin."""
        for at, timeslot in enumerate(self.timeslots[: self.origins.stop]):
            week_hour = (self.first_week_hour + at) % (7 * DAY)
            yield Reading(timeslot, week_hour, self.kwh[at], self.served[at], self.outlooks[at])

    def ahead(self, at: int) -> tuple[Array, Array]:
        """The kWh and members of the day after that place, by customer and lead."""
        return self.kwh[at + 1 : at + 1 + DAY].T, self.served[at + 1 : at + 1 + DAY].T


@dataclass(frozen=True, eq=False)
class Tracks:
    game: str
    market: Track
    """Every customer's whole population, whoever served it."""
    brokers: Mapping[str, Track]
    """Each broker's own subscribers. The default broker, which no forecaster serves, is left out."""

    @classmethod
    def of(cls, data: Data) -> Self:
        timeslots = range(data.first, data.last + 1)
        boot = {name: tuple(rows.sort_values("timeslot").kwh) for name, rows in data.boot_usage().groupby("customer")}
        listed = data.customers()
        customers = [
            Customer(name, power, population, boot.get(name, ()))
            for name, power, population in zip(listed.customer, listed.power, listed.population, strict=True)
        ]
        start, reports, usage = Memory.of(customers), data.weather(), data.usage()
        if len(timeslots) < (least := LEAST_TIMESLOTS + (0 if start.seen.any() else SPAN)) or reports.empty:
            raise InputError(f"game {data.game} has {len(timeslots)} timeslots; forecasting needs {least} with weather")
        outlooks = np.full((len(timeslots), DAY + 1, len(_WEATHER)), np.nan, np.float32)
        for frame in (reports.assign(lead=0), data.forecasts()):
            outlooks[frame.timeslot - data.first, frame.lead] = frame[_WEATHER]
        report = reports.iloc[0]
        week_hour = int((report.weekday - 1) * DAY + report.hour - (report.timeslot - data.first))
        places = {name: place for place, name in enumerate(start.names)}

        def track(rows: "pd.DataFrame") -> Track:
            kwh, served = np.zeros((2, len(timeslots), len(places)), np.float32)
            cells = (rows.timeslot - data.first).to_numpy(), rows.customer.map(places).to_numpy(np.intp)
            np.add.at(kwh, cells, rows.kwh.to_numpy())
            np.add.at(served, cells, rows.subscribers.to_numpy())
            return Track(start, timeslots, week_hour, kwh, served, outlooks)

        brokers = {str(name): track(rows) for name, rows in usage.groupby("broker") if name != DEFAULT_BROKER}
        return cls(data.game, track(usage), brokers)
