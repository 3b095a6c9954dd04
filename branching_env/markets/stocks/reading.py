"""Price files as Yahoo, Stooq, Nasdaq and yfinance write them, and the two series that `arch` ships."""

import functools
import gzip
import logging
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from gridfork.branching_env.core.statistics import Floats
from gridfork.branching_env.core.validation import quoted
from gridfork.branching_env.markets.stocks.prices import CLOSE, MAX_STOCKS, VOLUME, Prices
from gridfork.errors import InputError, missing_extra
from gridfork.files.sheet import Sheet

if TYPE_CHECKING:
    import pandas as pd

type One = str | Path | pd.DataFrame | Prices
type Source = One | Sequence[One] | Mapping[str, One] | None

BUILT_IN = ("sp500", "nasdaq")

_DATE = ("date", "trade date", "datetime", "timestamp", "time", "day", "data")
_OPEN = ("open", "open price", "opening price", "otwarcie")
_HIGH = ("high", "high price", "najwyzszy")
_LOW = ("low", "low price", "najnizszy")
_ADJUSTED = ("adj close", "adjusted close")
_CLOSE = ("close", "close/last", "close price", "closing price", "zamkniecie", *_ADJUSTED, "last", "price")
_VOLUME = ("volume", "vol", "total volume", "wolumen")
_SYMBOL = ("symbol", "ticker", "name")
_FIELDS = (*_OPEN, *_HIGH, *_LOW, *_CLOSE, *_VOLUME)

_TICKER = re.compile(r"[A-Z0-9^][A-Z0-9.=^-]{0,14}")
_CURRENCIES = [each for each in map(chr, range(0x2100)) if unicodedata.category(each) == "Sc"]
_UNSIGNED = dict.fromkeys(map(ord, _CURRENCIES))
_MULTIPLES = {"K": 1e3, "M": 1e6, "B": 1e9}
_LEAST_PRICE, _MOST_PRICE = 1e-9, 1e12
_LONGEST_USUAL_GAP = np.timedelta64(4, "D")
_LONGEST_CLOSURE = np.timedelta64(30, "D")
_SPLIT = 1.8

_log = logging.getLogger(__name__)


def read(source: Source = None) -> Prices:
    """From files, `NAME=FILE`, frames or built-in names: one, a list, or a dict by name. By default, all built in."""
    return Prices.join(read_apart(source))


def read_apart(source: Source = None) -> list[Prices]:
    """As `read`, with each stock still on its own days."""
    if isinstance(source, Mapping):
        return [part for name, each in source.items() for part in _one(each, str(name))]
    listed = BUILT_IN if source is None else source if isinstance(source, list | tuple) else [source]
    return [part for each in listed for part in _one(each, None)]


def _one(source: object, name: str | None) -> list[Prices]:
    import pandas as pd

    if isinstance(source, Prices):
        parts = [source]
    elif isinstance(source, pd.DataFrame):
        frame = source.rename_axis("Date") if isinstance(source.index, pd.DatetimeIndex) else source
        parts = _stocks(frame.to_csv().encode(), "prices", "stock")
    elif not isinstance(source, str | Path):
        raise InputError(f"prices: should be paths or data frames, not {type(source).__name__}")
    elif source in BUILT_IN:
        parts = [_built_in(str(source))]
    elif isinstance(source, str) and name is None and re.match(r"[^=/]+=.", source) and not os.path.lexists(source):
        name, _, path = source.partition("=")
        return _one(path, name)
    else:
        file = Path(os.path.expanduser(source))  # noqa: PTH111  (pathlib's raises for an unknown user)
        parts = _stocks(file, f"prices {source}", file.stem)
    if name is not None and sum(len(each.names) for each in parts) > 1:
        raise InputError(f"prices: {quoted(name)} names one stock, but its source holds several")
    return parts if name is None else [replace(parts[0], names=(name,))]


@functools.cache
def _built_in(name: str) -> Prices:
    """Importing `arch` would take seconds, so its file is read in place."""
    if not ((spec := find_spec("arch")) and spec.origin):
        raise missing_extra(f"the {name} series needs arch", "stocks")
    packed = Path(spec.origin).parent / "data" / name / f"{name}.csv.gz"
    (prices,) = _stocks(gzip.decompress(packed.read_bytes()), name, name)
    prices.bars[..., :VOLUME] *= 100 / prices.bars[0, 0, CLOSE]
    prices.bars.flags.writeable = False
    return prices


def _stocks(source: Path | bytes, what: str, name: str) -> list[Prices]:
    sheet = Sheet.read(source, what, ["date", "close", *_DATE[1:], *_FIELDS, *_SYMBOL])
    sheet = replace(sheet, rows=[["" if cell == "--" else cell for cell in row] for row in sheet.rows])
    sheets = dict(_by_stock(sheet, name))
    if len(sheets) > MAX_STOCKS:
        raise InputError(f"{what}: holds {len(sheets):,} stocks, and the most is {MAX_STOCKS}")
    return [_stock(each, stock) for stock, each in sheets.items()]


def _by_stock(sheet: Sheet, name: str) -> Iterator[tuple[str, Sheet]]:
    places: dict[str, list[int]] = defaultdict(list)
    if "Ticker" in sheet.rows[0]:  # yfinance: a row of fields, a row of stocks, and a row that says Date
        date = sheet.rows[0].index("Ticker")
        for place, stock in enumerate(sheet.rows[0]):
            if place != date and sheet.header[place].casefold() in _FIELDS:
                places[stock].append(place)
        body = sheet.with_rows([row for row, cells in enumerate(sheet.rows) if row and cells[date] != "Date"])
        for stock, columns in places.items():
            yield stock, body.with_columns([date, *columns], ["Date", *(sheet.header[each] for each in columns)])
        if places:
            return
    date = sheet.header.index(sheet.column(*_DATE))
    others = {place: each for place, each in enumerate(sheet.header) if each and place != date}
    if others and not sheet.find(*_CLOSE):
        others = {place: each for place, each in others.items() if _TICKER.fullmatch(each) or _has_prices(sheet, place)}
        # LOW and OPEN are tickers too.
        if sheet.find(*_HIGH) or not others or not all(map(_TICKER.fullmatch, others.values())):
            raise InputError(
                f"{sheet.what}: has no column 'close', nor columns that are all tickers in capitals; "
                f"its columns are {sheet.listing}"
            )
        for place, stock in others.items():
            yield sheet.column(stock), sheet.with_columns([date, place], ["Date", f"Close ({stock})"])
    elif symbol := sheet.find(*_SYMBOL):
        for row, stock in enumerate(sheet.labels(symbol, sheet.header[date])):
            places[stock].append(row)
        if "" in places and len(places) > 1:
            raise sheet.fault(places[""][0], symbol, "should name a stock")
        yield from ((stock or name, sheet.with_rows(rows)) for stock, rows in places.items())
    else:
        yield name, sheet


def _has_prices(sheet: Sheet, place: int) -> bool:
    """Whether some cell of the column looks like a price, or most hold a digit. Remarks do neither."""
    cells = [row[place] for row in sheet.rows if re.search(r"\d", row[place])]
    return 2 * len(cells) > len(sheet) or any(re.fullmatch(r"\D{0,4}\d[\d.,' ]*\D{0,4}", cell) for cell in cells)


def _stock(sheet: Sheet, name: str) -> Prices:
    date, close = sheet.column(*_DATE), sheet.column(*_CLOSE)
    sheet = _without_currency(sheet, close)
    known = ~np.isnan(sheet.numbers(close, blanks=True))
    if not known.any():
        raise InputError(f"{sheet.what}: has no price under {close!r}")
    if not known.all():
        line = sheet.lines[int(known.argmin())]
        _log.warning("%s: left out %d rows with no close, the first on line %d", sheet.what, (~known).sum(), line)
        sheet = sheet.with_rows(np.flatnonzero(known).tolist())
    bars, dates = _bars(sheet, close), sheet.days(date)
    order = _order(sheet, date, dates, bars)
    opens, highs, lows, closes, volumes = bars[order].T
    before = np.concatenate([closes[:1], closes[:-1]])
    for row in order[_far(closes, before)][:1]:
        _log.warning("%s", sheet.fault(row, close, "is far from the day before; after a split, use adjusted prices"))
    for row in order[_far(opens, closes)][:1]:
        _log.warning(
            "%s", sheet.fault(row, sheet.column(*_OPEN), "is far from that day's close, and orders fill at it")
        )
    if 0 < (blank := np.isnan(opens).sum()) < len(opens):
        _log.warning("%s: %d days have no open, and take the close before", sheet.what, blank)
    opens = np.where(np.isnan(opens), before, opens)
    highs, lows = np.fmax(highs, np.maximum(opens, closes)), np.fmin(lows, np.minimum(opens, closes))
    return Prices((name,), dates[order], np.stack([opens, highs, lows, closes, volumes], axis=1)[:, None])


def _bars(sheet: Sheet, close: str) -> Floats:
    """In the file's order, with NaN for an open, high or low that it lacks."""
    columns, closes = [sheet.find(*each) for each in (_OPEN, _HIGH, _LOW)], _prices(sheet, close, required=True)
    bars = np.stack([*(_prices(sheet, each) for each in columns), closes, _volumes(sheet)], axis=1)
    adjusted = sheet.find(*_ADJUSTED)
    if adjusted == close and (plain := next(filter(None, columns), None)):
        raise InputError(
            f"{sheet.what}: has {close!r} but no plain close, so {plain!r} cannot be adjusted; "
            f"add the column 'Close', or if all prices are adjusted, rename {close!r} to that"
        )
    if adjusted:
        bars[:, :VOLUME] *= (_prices(sheet, adjusted, required=True) / closes)[:, None]
    return bars


def _far(prices: Floats, others: Floats) -> NDArray[np.bool_]:
    far: NDArray[np.bool_] = np.abs(np.log(prices / others)) > np.log(_SPLIT)
    return far


def _without_currency(sheet: Sheet, close: str) -> Sheet:
    closes = "".join(sheet.texts(close))
    if len(signs := [each for each in _CURRENCIES if each in closes]) > 1:
        raise InputError(f"{sheet.what}: has prices in {' and '.join(signs)} under {close!r}; use one currency")
    return replace(sheet, rows=[[cell.translate(_UNSIGNED).strip() for cell in row] for row in sheet.rows])


def _prices(sheet: Sheet, column: str | None, required: bool = False) -> Floats:
    """NaN where there is none, which some sources write as 0."""
    if column is None:
        return np.full(len(sheet), np.nan)
    values = sheet.numbers(column, blanks=not required)
    if not required:
        values[values == 0] = np.nan
    if (wrong := (values < _LEAST_PRICE) | (values > _MOST_PRICE)).any():
        raise sheet.fault(int(wrong.argmax()), column, f"should be a price above 0, and at most {_MOST_PRICE:g}")
    return values


def _volumes(sheet: Sheet) -> Floats:
    if (column := sheet.find(*_VOLUME)) is None:
        return np.zeros(len(sheet))
    place, factors, rows = sheet.header.index(column), np.ones(len(sheet)), [list(row) for row in sheet.rows]
    for number, row in enumerate(rows):
        if row[place][-1:] in _MULTIPLES and row[place][-2:-1].isdigit():
            factors[number], row[place] = _MULTIPLES[row[place][-1]], row[place][:-1]
    volumes: Floats = np.nan_to_num(replace(sheet, rows=rows).numbers(column, blanks=True)) * factors
    if (wrong := (volumes < 0) | (volumes > 1e18)).any():
        raise sheet.fault(int(wrong.argmax()), column, "should be a volume from 0 to 1e18")
    return volumes


def _order(sheet: Sheet, column: str, dates: NDArray[np.datetime64], bars: Floats) -> NDArray[np.intp]:
    """The rows by date. One that repeats another in full is left out, as where two downloads overlap."""
    _, order, day = np.unique(dates, return_index=True, return_inverse=True)
    if (clash := ~np.isclose(bars, bars[order[day]], rtol=1e-9, atol=0, equal_nan=True).all(axis=1)).any():
        row = int(clash.argmax())
        problem = f"is also on line {sheet.lines[order[day[row]]]}, with other prices; give one row a day"
        raise sheet.fault(row, column, problem)
    gaps = np.diff(dates[order])
    if len(gaps) and (usual := np.sort(gaps)[len(gaps) // 2]) > _LONGEST_USUAL_GAP:
        raise InputError(f"{sheet.what}: its rows are mostly {usual} apart; download daily prices")
    for place in np.flatnonzero(gaps > _LONGEST_CLOSURE)[:1]:
        problem = f"comes {gaps[place]} after the day before, and counts as the next day"
        _log.warning("%s", sheet.fault(order[place + 1], column, problem))
    return order  # type: ignore[no-any-return]  # the stubs of np.unique lose it
