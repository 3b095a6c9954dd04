"""Each timeslot's weather report and forecast: generated from a key, or a file's."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from gridfork.spy_broker import keys
from gridfork.spy_broker.gridfork_pb2 import Message
from gridfork.spy_broker.messages import OPEN_TIMESLOTS, TIMESLOT_MS

Outlook = NDArray[np.float64]
"""A row for the report and for each lead of the forecast: °C, wind in m/s, its direction, and cloud cover."""

BOOT_KEY = keys.key("boot")
"""Every generated game shares the weather before play, and so one boot record."""

_LEADS = np.arange(OPEN_TIMESLOTS + 1)
_MEMORY = 240


class Weather(Protocol):
    def next(self, key: int) -> tuple[Outlook, Self]:
        """The next timeslot's outlook, and the weather from there on."""


def messages(timeslot: int, outlook: Outlook) -> list[Message]:
    report, forecast = Message(), Message()
    now, *later = outlook.tolist()
    report.weather_report.current_timeslot = forecast.weather_forecast.current_timeslot = timeslot
    body = report.weather_report
    body.temperature, body.wind_speed, body.wind_direction, body.cloud_cover = now
    add = forecast.weather_forecast.predictions.add
    for lead, (temperature, speed, direction, cloud) in enumerate(later, 1):
        add(forecast_time=lead, temperature=temperature, wind_speed=speed, wind_direction=direction, cloud_cover=cloud)
    return [report, forecast]


def _response() -> NDArray[np.float64]:
    """How much the shock of j hours ago moves the forecast at each lead, scaled to unit variance.

    Most of a shock arrives a day late, so forecasts see it coming. The rest is their error.
    """
    age = np.arange(_MEMORY + OPEN_TIMESLOTS + 1)
    weight = np.where(age < OPEN_TIMESLOTS, 0.3, 0.975 ** (age - OPEN_TIMESLOTS))
    response: NDArray[np.float64] = weight[_LEADS[:, None] + np.arange(_MEMORY)] / np.linalg.norm(weight)
    return response


_RESPONSE = _response()


@dataclass(frozen=True)
class Generated:
    """A mild maritime climate, driven by one shock an hour.

    A forecast is what the shocks so far imply. So new shocks, under any key, agree with every published forecast.
    """

    start_ms: int
    timeslot: int
    """The next one."""
    shocks: NDArray[np.float64]
    """Newest first."""

    @classmethod
    def at(cls, timeslot: int, start_ms: int) -> Self:
        past = range(timeslot - 1, timeslot - 1 - _MEMORY, -1)
        return cls(start_ms, timeslot, np.array([keys.normals(4, BOOT_KEY, "weather", each) for each in past]))

    def next(self, key: int) -> tuple[Outlook, Self]:
        shocks = np.vstack([keys.normals(4, key, "weather", self.timeslot), self.shocks[:-1]])
        heat, wind, veer, cloud = (_RESPONSE @ shocks).T
        hours = self.start_ms // TIMESLOT_MS + self.timeslot + _LEADS
        summer = -np.cos(2 * np.pi * (hours / 24 - 24) / 365.25)
        afternoon = np.cos(2 * np.pi * (hours % 24 - 15) / 24)
        # The bounds keep within the customers' lookup tables. Rounding hides last-bit differences between CPUs.
        columns = (
            np.clip(10.5 + 7.5 * summer + (3 + summer) * afternoon + 3 * heat, -20, 38).round(1),
            np.clip(np.exp(1.45 - 0.15 * summer + 0.1 * afternoon + 0.45 * wind), 0, 24).round(1),
            (225 + 70 * veer).round() % 360,
            (1 / (1 + np.exp(0.4 * summer - 0.7 - 1.6 * cloud))).round(2),
        )
        return np.column_stack(columns) + 0.0, type(self)(self.start_ms, self.timeslot + 1, shocks)


@dataclass(frozen=True)
class Recorded:
    """A file's weather, which is the same in every future."""

    outlooks: NDArray[np.float64]

    def next(self, key: int) -> tuple[Outlook, Self]:
        return self.outlooks[0], type(self)(self.outlooks[1:])
