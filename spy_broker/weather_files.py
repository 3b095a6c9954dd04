"""Users' own weather: Power TAC's XML, an hourly CSV table, or an EnergyPlus (EPW) file."""

import codecs
import logging
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gridfork.errors import InputError
from gridfork.files.sheet import Sheet
from gridfork.spy_broker import keys, launch, xmlfile
from gridfork.spy_broker.messages import OPEN_TIMESLOTS, TIMESLOT_MS
from gridfork.spy_broker.weather import Recorded

Floats = NDArray[np.float64]

LONGEST_GAP = 3
"""How many missing hours in a row are interpolated."""
FORECAST_ERROR = np.array([1.5, 1.3, 30, 0.2])
"""The standard deviation of a made-up forecast's error a day ahead, in an outlook's order and units."""
_ERROR_MEMORY = 0.9
_EPW_START = re.compile(rb'(?<![^\r\n])"?LOCATION\W[^\r\n]*[\r\n]+"?DESIGN CONDITIONS')


class _Quantity(NamedTuple):
    attribute: str
    columns: tuple[str, ...]
    low: float
    high: float
    """The bounds keep within the customers' lookup tables."""
    units: dict[str, tuple[float, float]]
    """What to add and what to multiply by then. The first is the default, and the last the likeliest other."""


_SPEEDS = {"m/s": 1.0, **dict.fromkeys(["kn", "kt", "knots"], 1852 / 3600), **dict.fromkeys(["mph", "mp/h"], 0.44704)}
_SPEEDS |= dict.fromkeys(["kph", "km/h"], 1 / 3.6)
_QUANTITIES = (
    _Quantity(
        "temp",
        ("temperature", "temp", "temperature_2m", "temp_air", "air temperature"),
        *(-50, 50),
        {"c": (0, 1), "k": (-273.15, 1), "f": (-32, 5 / 9)},
    ),
    _Quantity(
        "windspeed",
        ("wind_speed", "wind_speed_10m", "wind"),
        *(0, 30),
        {unit: (0, factor) for unit, factor in _SPEEDS.items()},
    ),
    _Quantity("winddir", ("wind_direction", "winddir", "wind_direction_10m"), 0, 360, {"": (0, 1)}),
    _Quantity(
        "cloudcover",
        ("cloud_cover", "clouds", "cloud", "total cloud cover"),
        *(0, 1),
        {"0-1": (0, 1), "okta": (0, 1 / 8), "oktas": (0, 1 / 8), "percent": (0, 0.01), "%": (0, 0.01)},
    ),
)
_DIRECTION = 2


class WeatherFile(Protocol):
    @property
    def start_ms(self) -> int | None:
        """Its first midnight, or None for a year that has no number."""

    def recorded(self, start_ms: int, timeslots: range, seed: int) -> Recorded:
        """These timeslots, where timeslot 0 begins at `start_ms`. The seed is for forecasts that the file lacks."""


def read(data: bytes, randomness: int = launch.RANDOMNESS[-1]) -> WeatherFile:
    """The content tells the format. `randomness` is the version that a record was played under."""
    start = data.removeprefix(codecs.BOM_UTF8).lstrip()
    if start.startswith(b"<"):
        return _Xml(start)
    if found := _EPW_START.search(start[:4096]):
        return _Epw(start, len(start[: found.start()].splitlines()))
    return _Table(data, iso_offsets=randomness == 1)


class _Xml:
    def __init__(self, data: bytes) -> None:
        self._rows: dict[tuple[str, str], str] = {}
        """By date and lead: the quantities as written, between NULs, which XML cannot hold. One string saves memory."""
        reports = {}
        for each in xmlfile.stream(data, "weather: is not Power TAC's weather XML"):
            kind = str(each.tag).rpartition("}")[2]
            row = "\0".join([each.get(quantity.attribute, "") for quantity in _QUANTITIES])
            if kind == "weatherForecast":
                self._rows[sys.intern(each.get("origin", "")), sys.intern(each.get("id", ""))] = row
            elif kind == "weatherReport":
                reports[each.get("date", ""), "0"] = row
        dates = sorted(date for date, _ in reports)
        midnight = next((date for date in dates if re.fullmatch(r"\d{4}-\d\d-\d\d 00:00", date)), "")
        try:
            self.start_ms = int(np.datetime64(midnight or "none", "ms").astype(int))
        except ValueError:
            raise InputError('weather: has no weatherReport with a date such as "2009-10-10 00:00"') from None
        self._covers = f"its reports run from {dates[0]} to {dates[-1]}"
        for key, row in reports.items():
            self._rows.setdefault(key, row)

    def recorded(self, start_ms: int, timeslots: range, seed: int) -> Recorded:
        dates = map(_date, _hours(start_ms, timeslots).tolist())
        leads = range(OPEN_TIMESLOTS + 1)
        return Recorded(np.array([np.array([self._values(date, lead) for lead in leads]) for date in dates]))

    def _values(self, date: str, lead: int) -> list[float]:
        what = f"forecast of lead {lead} made at {date}" if lead else f"report for {date}"
        if (row := self._rows.get((date, str(lead)))) is None:
            raise InputError(f"weather: has no {what}, which the game needs; {self._covers}")
        values = []
        for (name, _, low, high, _), text in zip(_QUANTITIES, row.split("\0"), strict=True):
            try:
                values.append(float(text))
            except ValueError:
                values.append(np.nan)
            if not low <= values[-1] <= high:
                problem = f"should be a number from {low} to {high}, not {text!r}"
                raise InputError(f"weather: {name} in the {what} {problem}")
        return values


class _Table:
    _TIMES = ("time", "datetime", "timestamp", "date")

    def __init__(self, data: bytes, iso_offsets: bool) -> None:
        known = [*(name for each in _QUANTITIES for name in each.columns), *self._TIMES]
        sheet = replace(Sheet.read(data, "weather", known), iso_offsets=iso_offsets)
        clock = sheet.find("time", "hour") if sheet.find("date") else None
        column = "date" if clock else sheet.column(*self._TIMES)
        # Customers live by the game's clock, so it is the place's own, without daylight saving.
        offsets = sheet.utc_offsets(clock or column)
        self._hours = (sheet.times(column, clock) - offsets + offsets.min()).astype("M8[s]").astype(int) / 3600
        order = np.argsort(self._hours, kind="stable")
        self._values = np.column_stack([self._column(sheet, each) for each in _QUANTITIES])
        filled = np.nan_to_num(self._values[order])
        clashes = (np.diff(self._hours[order]) == 0) & np.diff(filled, axis=0).any(axis=1)
        for row in order[1:][clashes][:1]:
            problem = "stands twice; give one place's hours, with their UTC offsets if the clocks change"
            raise sheet.fault(row, column, problem)
        self._hours, self._values = self._hours[order], self._values[order]
        self.start_ms = int(np.ceil(self._hours[0] / 24)) * 24 * TIMESLOT_MS

    @staticmethod
    def _column(sheet: Sheet, quantity: _Quantity) -> Floats:
        if quantity is _QUANTITIES[_DIRECTION] and not sheet.find(*quantity.columns):
            return np.zeros(len(sheet))  # no customer reads it
        sheet = sheet.with_unit_above(sheet.column(*quantity.columns))
        name, default = sheet.column(*quantity.columns), next(iter(quantity.units))
        unit = re.sub(r"°|deg(rees?)?|elsius|ahrenheit|elvin|\s", "", sheet.unit(name).casefold()) or default
        if unit not in quantity.units:
            raise InputError(f"weather: the unit of {name!r} should be one of {', '.join(quantity.units) or '°'}")
        shift, factor = quantity.units[unit]
        values = (sheet.numbers(name, blanks=True) + shift) * factor
        for row in np.flatnonzero((values < quantity.low) | (values > quantity.high))[:1].tolist():
            low, high = (bound / factor - shift for bound in (quantity.low, quantity.high))
            others = [each for each in quantity.units if each != unit]
            hint = f"; for another unit, name it in the header, as in '{name} ({others[-1]})'" if others else ""
            raise sheet.fault(row, name, f"should be from {low:g} to {high:g}{hint * (not sheet.unit(name))}")
        return values

    def recorded(self, start_ms: int, timeslots: range, seed: int) -> Recorded:
        return _with_forecasts(lambda hours: _hourly(self._hours, self._values, hours), start_ms, timeslots, seed)


class _Epw:
    """A typical year, which joins months of different years. So it is matched by day and hour alone, and wraps."""

    start_ms = None
    _HEADER_LINES = 8
    _COLUMNS = ((6, 99.9, 1), (21, 999, 1), (20, 999, 1), (22, 99, 0.1))
    """In an outlook's order: the field's place, its mark for a missing value, and the factor to our unit."""

    def __init__(self, data: bytes, lines_above: int) -> None:
        # The header names places, in no fixed encoding.
        skipped = lines_above + self._HEADER_LINES
        body = b"\n" * skipped + b"".join(re.split(rb"\r\n?|\n", data, maxsplit=skipped)[skipped:])
        names = [f"field {place + 1}" for place in range(40)]
        names[1:4] = "month", "day", "hour"
        for (place, _, _), quantity in zip(self._COLUMNS, _QUANTITIES, strict=True):
            names[place] = quantity.columns[0]
        sheet = Sheet.read_bare(body, "weather", names)
        month, day, hour = (sheet.numbers(name) for name in names[1:4])
        self._rows = {stamp: row for row, stamp in enumerate(zip(month, day, hour - 1, strict=True))}
        self._values = np.full((len(sheet) + 1, len(_QUANTITIES)), np.nan)  # the last row stands for an absent one
        for index, ((place, missing, factor), quantity) in enumerate(zip(self._COLUMNS, _QUANTITIES, strict=True)):
            given = sheet.numbers(names[place], blanks=True)
            self._values[:-1, index] = values = np.where(given >= missing, np.nan, given * factor)
            for row in np.flatnonzero((values < quantity.low) | (values > quantity.high))[:1].tolist():
                raise sheet.fault(row, names[place], f"should be from {quantity.low} to {quantity.high / factor:g}")

    def recorded(self, start_ms: int, timeslots: range, seed: int) -> Recorded:
        return _with_forecasts(self._at, start_ms, timeslots, seed)

    def _at(self, hours: NDArray[np.int64]) -> Floats:
        around = np.arange(hours[0] - LONGEST_GAP, hours[-1] + LONGEST_GAP + 1)
        rows = []
        for time in around.astype("M8[h]").tolist():
            leap_day = (time.month, time.day) == (2, 29)
            fallback = self._rows.get((2, 28, time.hour), -1) if leap_day else -1
            rows.append(self._rows.get((time.month, time.day, time.hour), fallback))
        return _hourly(around.astype(float), self._values[rows], hours)


def _hourly(times: Floats, values: Floats, hours: NDArray[np.int64]) -> Floats:
    """The values at these hours since 1970, interpolated over short gaps."""
    columns = []
    for index, quantity in enumerate(_QUANTITIES):
        present = ~np.isnan(values[:, index])
        known, given = times[present], values[present, index]
        edges = np.concatenate([[-np.inf], known, [np.inf]])
        gaps = edges[np.searchsorted(edges, hours)] - edges[np.searchsorted(edges, hours, "right") - 1]
        for hour in hours[gaps > LONGEST_GAP + 1][:1].tolist():
            raise InputError(
                f"weather: has no {quantity.columns[0].replace('_', ' ')} for {_date(hour)}. The game needs the hours "
                f"from {_date(hours[0])} to {_date(hours[-1])}, with at most {LONGEST_GAP} missing in a row"
            )
        if (filled := hours[gaps > 1]).size:
            logging.getLogger("gridfork").info(
                "weather: %s is interpolated in %d hours, first at %s",
                quantity.columns[0],
                len(filled),
                _date(filled[0]),
            )
        columns.append(np.interp(hours, known, np.unwrap(given, period=360) if index == _DIRECTION else given))
    return np.column_stack(columns)


def _with_forecasts(
    truth: Callable[[NDArray[np.int64]], Floats], start_ms: int, timeslots: range, seed: int
) -> Recorded:
    """A forecast errs by the shocks of the hours that it looks across, so later ones close in on the truth."""
    count = len(timeslots)
    hours = _hours(start_ms, range(timeslots.start, timeslots.stop + OPEN_TIMESLOTS))
    values = truth(hours)
    shocks = np.array([keys.normals(len(_QUANTITIES), seed, "forecast", hour) for hour in hours.tolist()])
    shocks *= FORECAST_ERROR * np.sqrt((1 - _ERROR_MEMORY**2) / (1 - _ERROR_MEMORY ** (2 * OPEN_TIMESLOTS)))
    error, leads = np.zeros((count, len(_QUANTITIES))), [values[:count]]
    for lead in range(1, OPEN_TIMESLOTS + 1):
        error = _ERROR_MEMORY * error + shocks[lead : lead + count]
        leads.append(values[lead : lead + count] + error)
    outlooks = np.stack(leads, axis=1)
    outlooks[..., _DIRECTION] %= 360
    outlooks = outlooks.clip([each.low for each in _QUANTITIES], [each.high for each in _QUANTITIES])
    return Recorded(outlooks.round(3) + 0.0)  # rounding hides last-bit differences between CPUs


def _hours(start_ms: int, timeslots: range) -> NDArray[np.int64]:
    return start_ms // TIMESLOT_MS + np.arange(timeslots.start, timeslots.stop)


def _date(hour: int) -> str:
    return f"{np.datetime64(int(hour), 'h')}:00".replace("T", " ")
