"""CSV tables as people and spreadsheets save them. What is ambiguous is refused, with its line and the remedy."""

import csv
import functools
import io
import itertools
import re
import reprlib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gridfork.errors import InputError

MAX_BYTES = 64 << 20
MAX_LINES = 2_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 20_000_000
"""Rows times columns, since short rows are filled up."""

_SEPARATORS = ",;\t|"
_HEAD_ROWS = 50
"""How far down the header may stand, below titles and notes."""
_MISSING = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
_DIGITS = r"[+-]?((([1-9]\d?\d?([ 'G]\d\d\d)+)|\d+)([M]\d*)?|[M]\d+)([eE][+-]?\d+)?"
"""A number whose decimal mark is M, and whose thousands may be grouped by G."""
_NUMBER = {mark: re.compile(_DIGITS.replace("M", mark).replace("G", group)) for mark, group in ((".", ","), (",", "."))}
_ACCOUNTING = re.compile(r"\([\d.,' ]+\)|[\d.,' ]+-")
"""A negative number in a ledger. Elsewhere `(1.5)` is an estimate, and `22,-` a round amount."""
_WITH_UNIT = re.compile(r".{0,40}\d ?([%°A-Za-z]\D{0,20})")
_TOTALS = frozenset({"total", "totals", "subtotal", "grandtotal", "sum", "average"})
_OFFSET = re.compile(
    r"""(?P<clock> (?: :\d\d | (?:^|\d[T ])\d{1,6} ) (?:[.,]\d+)? (?:[ ]?[AP]\.?M\.?)? ) [ ]*
    (?: \(?(?:UTC|GMT)[ ]? | Z | (?=[+-]) )
    (?: (?P<sign>[+-]) (?P<hours>1[0-4]|0?\d) (?: :?(?P<minutes>\d\d) )? )? \)?
    (?: [ ]\([^)]{1,60}\) )?  # the zone's name, as JavaScript adds it
    (?! \S | [ ][+-] )""",
    re.IGNORECASE | re.VERBOSE,
)
"""pandas would shift a time by its offset, and take GMT+2 for two hours west."""
_OTHER_OFFSET = re.compile(r"\+|:\d\d\D*-\d")
_ISO_OFFSET = re.compile(
    r"(?P<clock>:\d\d)(?:\.\d+)? ?(?:Z|UTC|GMT|(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)$"
)
_YEAR_LAST = re.compile(r"(?:[A-Za-z]{3,9}\.?,? +)?(\d\d?)([/.-])(\d\d?|[A-Za-z]{3})\2(\d{4}|\d\d)\b")
"""Perhaps after a weekday."""
_END_OF_DAY = re.compile(r"(?<=[T ])24:00(:00)?$")


@dataclass(frozen=True)
class Sheet:
    """A table of text. Columns are found by name, whatever their case, spacing, punctuation or bracketed unit."""

    what: str
    """Starts every message."""
    header: tuple[str, ...]
    rows: Sequence[Sequence[str]]
    lines: Sequence[int]
    """Each row's line in the file."""
    separator: str
    whole: Sheet | None = None
    """The table that this is a part of."""
    iso_offsets: bool = False
    """Leaves every other form of UTC offset to pandas, which misreads it. Only for games that were played so."""

    @classmethod
    def read(cls, source: Path | bytes, what: str, known: Iterable[str], max_bytes: int = MAX_BYTES) -> Self:
        """Reads a table whose header holds some of the `known` names, which is how it is told from a title."""
        text = _table_text(source, what, max_bytes)
        if not text.strip():
            raise InputError(f"{what}: is empty")
        known = list(known)
        keys = set(map(_key, known))
        score, line, separator = max(
            (
                (len(keys.intersection(map(_key, row[:MAX_COLUMNS]))), -line, separator)
                for separator in _SEPARATORS
                for line, row in itertools.islice(_rows(text, separator, what), _HEAD_ROWS)
            ),
            key=lambda found: found[:2],
            default=(0, 0, ""),
        )
        if not score:
            raise InputError(f"{what}: has no header with a column such as {', '.join(map(repr, known[:6]))}")
        (_, header), *body = itertools.dropwhile(lambda row: row[0] < -line, _rows(text, separator, what))
        body = [row for row in body if row[1] != header]
        if len(body) > 1 and not any(map(_marks, body[0][1])) and any(map(_marks, body[1][1])):
            header = _with_units(header, body)
        return cls._of(what, header, body, separator)

    @classmethod
    def read_bare(cls, source: Path | bytes, what: str, names: Sequence[str], max_bytes: int = MAX_BYTES) -> Self:
        """Reads a table that has no header, and these columns. It begins at the first row that holds a number."""
        text = _table_text(source, what, max_bytes)
        # A comma may be a decimal mark, so it separates only where nothing else does.
        last = text.rstrip().rpartition("\n")[2]
        separator = next((each for each in _SEPARATORS[1:] if each in last), ",")
        rows = list(_rows(text, separator, what))
        first = next((place for place, (_, row) in enumerate(rows[:_HEAD_ROWS]) if any(map(_marks, row))), 0)
        return cls._of(what, names, rows[first:], separator)

    @classmethod
    def _of(cls, what: str, header: Sequence[str], body: list[tuple[int, list[str]]], separator: str) -> Self:
        if not body:
            raise InputError(f"{what}: has no rows of data")
        if (width := len(header)) > MAX_COLUMNS or width * len(body) > MAX_CELLS:
            raise InputError(f"{what}: has more than {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells")
        if len(body) > 1 and _ends_in_totals(body):
            body.pop()
        for line, row in body:
            if any(row[width:]):
                raise InputError(
                    f"{what}: line {line} has {len(row)} cells for {width} columns; "
                    f"a cell that holds {separator!r} needs quotes"
                )
            row += [""] * (width - len(row))
        return cls(what, tuple(header), [row for _, row in body], [line for line, _ in body], separator)

    def __len__(self) -> int:
        return len(self.rows)

    def with_rows(self, rows: Sequence[int]) -> Self:
        cells, lines = [self.rows[row] for row in rows], [self.lines[row] for row in rows]
        return replace(self, rows=cells, lines=lines, whole=self)

    def with_columns(self, places: Sequence[int], header: Sequence[str]) -> Self:
        cells = [[row[place] for place in places] for row in self.rows]
        return replace(self, header=tuple(header), rows=cells, whole=self)

    def with_unit_above(self, name: str) -> Self:
        """Where one unit follows every number of the column, as in `52%`: that column, with the unit in its header."""
        cells = self.texts(name)
        found = (_WITH_UNIT.fullmatch(cell) for cell in cells if cell.casefold() not in _MISSING)
        if len(units := {each[1] if each else "" for each in found}) != 1 or not (unit := units.pop()):
            return self
        rows = [[cell.removesuffix(unit).strip()] for cell in cells]
        return replace(self, header=(_with_unit(self.column(name), unit),), rows=rows, whole=self)

    def find(self, *names: str) -> str | None:
        """The header of the first of these columns that the table has."""
        for name in names:
            found = self._headers.get(_key(name), [])
            if len(found) > 1:
                raise InputError(f"{self.what}: has {len(found)} columns named {name!r}; remove all but one")
            if found:
                return found[0]
        return None

    def column(self, *names: str) -> str:
        """As `find`, for a column that must be there."""
        if (found := self.find(*names)) is None:
            wanted = " or ".join(map(repr, names))
            raise InputError(f"{self.what}: has no column {wanted}; its columns are {self.listing}")
        return found

    @property
    def listing(self) -> str:
        """Its first columns, for a message."""
        return ", ".join(reprlib.repr(each) for each in self.header[:30] if each)

    def unit(self, name: str) -> str:
        """What stands in brackets in the column's header, if anything."""
        found = re.search(r"[(\[](.*)[)\]]", self.column(name)[:200])
        return found[1].strip() if found else ""

    def texts(self, name: str) -> list[str]:
        place = self.header.index(self.column(name))
        return [row[place] for row in self.rows]

    def labels(self, name: str, when: str, *, summed: bool = False) -> list[str]:
        """Names, such as of stocks. Two that look alike and never share a cell of `when` may be one, mistyped.

        Where their rows are `summed`, one such as Total beside others would count those twice.
        """
        labels, times = self.texts(name), defaultdict[str, set[str]](set)
        for label, time in zip(labels, self.texts(when), strict=True):
            times[label].add(time)
        for label in times if summed and len(times) > 1 else ():
            if _key(label) in _TOTALS:
                raise self.fault(labels.index(label), name, "may sum up other rows; remove such rows, or rename it")
        usual: dict[str, str] = {}
        for label in sorted(times, key=lambda each: -len(times[each])):
            other = usual.setdefault(re.sub(r"[\W_]", "", label).casefold() or label, label)
            if other != label and times[label].isdisjoint(times[other]):
                problem = f"may be {reprlib.repr(other)} of line {self.lines[labels.index(other)]}; spell it one way"
                raise self.fault(labels.index(label), name, problem)
        return labels

    def numbers(self, name: str, *, blanks: bool = False) -> NDArray[np.float64]:
        """Finite numbers. With `blanks`, an empty cell or a word such as `N/A` is NaN instead of a fault."""
        mark, values = self._decimal_mark, np.full(len(self), np.nan)
        plain = {ord(each): None for each in " ',." if each != mark} | {ord(mark or "."): "."}
        for row, cell in enumerate(self.texts(name)):
            if blanks and cell.casefold() in _MISSING:
                continue
            if not _NUMBER[mark or "."].fullmatch(cell):
                if _ACCOUNTING.fullmatch(cell):
                    raise self.fault(row, name, "may or may not be negative; write it as 1.5 or -1.5")
                hint = f" with {mark!r} as its decimal mark, like the others" if mark and _marks(cell) else ""
                raise self.fault(row, name, f"should be a number{hint}")
            if not mark and ("," in cell or "." in cell):
                raise self.fault(row, name, "may have decimals or thousands; write it without grouping, as in 1234.0")
            values[row] = float(cell.translate(plain))
        if np.isinf(values).any():
            raise self.fault(int(np.isinf(values).argmax()), name, "is too large")
        return values

    def times(self, name: str, clock: str | None = None) -> NDArray[np.datetime64]:
        """Dates or times as written, without their UTC offsets. `clock` names a column with the time of day."""
        starts, ends_day = self._times(name, clock)
        starts += ends_day
        return starts

    def days(self, name: str) -> NDArray[np.datetime64]:
        """Dates without their times of day. `24:00` belongs to the day that it ends."""
        return self._times(name, None)[0].astype("datetime64[D]")

    def _times(self, name: str, clock: str | None) -> tuple[NDArray[np.datetime64], NDArray[np.timedelta64]]:
        """With `24:00` read as the start of its day, and for each cell the day that this leaves out, if any."""
        cells = self._without_offsets(name)
        if clock:
            cells = [f"{day} {hour}" for day, hour in zip(cells, self._hours(clock), strict=True)]
        ends_day = np.array([bool(_END_OF_DAY.search(cell)) for cell in cells], "m8[D]")
        cells = [_END_OF_DAY.sub("00:00", cell) for cell in cells]
        day_first = _parsed(_year_first(cell, day_first=True) for cell in cells)
        month_first = day_first
        if any(map(_YEAR_LAST.match, cells)):
            month_first = _parsed(_year_first(cell, day_first=False) for cell in cells)
        best, other = sorted((day_first, month_first), key=lambda times: np.isnat(times).sum())
        if np.isnat(best).any():
            raise self._no_time(int(np.isnat(best).argmax()), name, clock)
        if not np.isnat(other).any() and (best != other).any():
            problem = "may have its day or its month first; write dates as 2024-01-31"
            raise self.fault(int((best != other).argmax()), name, problem)
        return best, ends_day

    def utc_offsets(self, name: str) -> NDArray[np.timedelta64]:
        """What `times` left out: zero where a cell names none."""
        minutes = [
            int(f"{m['sign']}1") * (60 * int(m["hours"]) + int(m["minutes"] or 0)) if m and m["sign"] else 0
            for m in map(self._offset.search, self.texts(name))
        ]
        return np.array(minutes, dtype="timedelta64[m]")

    def fault(self, row: int, name: str, problem: str) -> InputError:
        """The error for one cell: `prices: line 7: 'n/a' under 'Close' should be a number`."""
        cell = self.texts(name)[row]
        shown = reprlib.repr(cell) if cell else "the empty cell"
        return InputError(f"{self.what}: line {self.lines[row]}: {shown} under {self.column(name)!r} {problem}")

    def _no_time(self, row: int, name: str, clock: str | None) -> InputError:
        if clock and np.isnat(_parsed([f"2024-01-31 {self._hours(clock)[row]}"])[0]):
            return self.fault(row, clock, "should be a time such as 13:00, or an hour from 0 to 23")
        if re.fullmatch(r"\d{5}([.,]\d+)?", self.texts(name)[row]):  # Spreadsheets count from 1900 or from 1904.
            return self.fault(row, name, "may be a spreadsheet's count of days; format the column as dates")
        return self.fault(row, name, "should be a date such as 2024-01-31 13:00")

    def _hours(self, name: str) -> list[str]:
        cells = self._without_offsets(name)
        for row, cell in enumerate(cells):
            if re.fullmatch(r"24([.,]0+)?", cell):
                problem = "means that hour 1 may be 00:00 or 01:00; count from 0 to 23, or write times such as 24:00"
                raise self.fault(row, name, problem)
        return [re.sub(r"^(\d+)([.,]0+)?$", r"\1:00", cell) for cell in cells]

    def _without_offsets(self, name: str) -> list[str]:
        cells = [self._offset.sub(r"\g<clock>", cell, count=1) for cell in self.texts(name)]
        for row, cell in enumerate(cells):
            if not self.iso_offsets and _OTHER_OFFSET.search(cell):
                raise self.fault(row, name, "should have a UTC offset such as +02:00 after its time, or none")
        return cells

    @property
    def _offset(self) -> re.Pattern[str]:
        return _ISO_OFFSET if self.iso_offsets else _OFFSET

    @functools.cached_property
    def _headers(self) -> dict[str, list[str]]:
        """By key."""
        headers: dict[str, list[str]] = {}
        for each in self.header:
            headers.setdefault(_key(each), []).append(each)
        return headers

    @functools.cached_property
    def _decimal_mark(self) -> str | None:
        """That of the first number that can be read in only one way."""
        for cell in itertools.chain.from_iterable(self.rows):
            if len(marks := _marks(cell)) == 1:
                return marks[0]
        if self.whole and (mark := self.whole._decimal_mark):
            return mark
        return "." if self.separator == "," and not any("," in "".join(row) for row in self.rows) else None


def read_bytes(source: Path | bytes, what: str, max_bytes: int = MAX_BYTES) -> bytes:
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{what}: cannot open {error.filename}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise InputError(f"{what}: is larger than {max_bytes >> 20} MB")
    return data


def read_text(source: Path | bytes, what: str, max_bytes: int = MAX_BYTES) -> str:
    """A user's UTF-8 file, with `\\n` for every kind of line end."""
    data = read_bytes(source, what, max_bytes)
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{what}: line {line} is not text in UTF-8; save the file as UTF-8") from None


def _table_text(source: Path | bytes, what: str, max_bytes: int) -> str:
    """NFKC makes plain spaces and digits of a spreadsheet's own. A Markdown code fence becomes an empty line."""
    text = read_text(source, what, max_bytes)
    if text.count("\n") > MAX_LINES or max(map(text.count, _SEPARATORS)) > MAX_CELLS:
        raise InputError(f"{what}: has more than {MAX_LINES:,} lines or {MAX_CELLS:,} cells")
    if "```" in text:
        text = re.sub(r"(?m)^```\w* *$", "", text)
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")


def _rows(text: str, separator: str, what: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, with their lines."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(row := [cell.strip() for cell in cells]):
                yield reader.line_num, row
    except csv.Error as error:
        raise InputError(f"{what}: line {reader.line_num} is not CSV: {error}") from None


def _with_units(header: list[str], body: list[tuple[int, list[str]]]) -> list[str]:
    """Takes a first row without a number or a date for a row of units, and moves it into the header."""
    if any(re.search(r"\d{4}|\d[/.]\d", cell) for cell in body[0][1]):
        return header
    units = (cell.strip("()[]-") for cell in body.pop(0)[1] + [""] * len(header))
    return list(map(_with_unit, header, units, strict=False))


def _with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit and not name.endswith((f"({unit})", f"[{unit}]")) else name


def _ends_in_totals(body: list[tuple[int, list[str]]]) -> bool:
    """Such a row lacks a time. A stock or a customer that is called Total has one, or other rows too."""
    (_, above), (_, last) = body[-2:]
    label = next((cell for cell in last if cell.casefold() not in _MISSING and not _marks(cell)), "")
    pairs = itertools.zip_longest(above, last, fillvalue="")
    lacks = any(_is_figure(usual) and not _is_figure(cell) for usual, cell in pairs)
    return _key(label) in _TOTALS and lacks and not any(label in row for _, row in body[:-1])


def _is_figure(cell: str) -> bool:
    """A number or a date."""
    return bool(_marks(cell) or _YEAR_LAST.match(cell) or re.search(r"\d{4}", cell))


def _key(name: str) -> str:
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name[:200]).casefold()


def _marks(cell: str) -> list[str]:
    """The decimal marks under which this is a number."""
    return [mark for mark, number in _NUMBER.items() if number.fullmatch(cell)]


def _year_first(cell: str, day_first: bool) -> str:
    if not (found := _YEAR_LAST.match(cell)):
        return cell
    first, separator, second, year = found.groups()
    day, month = (first, second) if day_first or separator == "." or second.isalpha() else (second, first)
    century = "" if len(year) == 4 else "20" if year < "69" else "19"  # as strptime has it
    return f"{century}{year}-{month}-{day}{cell[found.end() :]}"


def _parsed(cells: Iterable[str]) -> NDArray[np.datetime64]:
    """NaT for a cell that starts with neither its year nor a month's name, since pandas would guess."""
    import pandas as pd

    sure = re.compile(r"\d{4}([/.-])\d\d?\1\d|(19|20)\d{6}(?!\d)|(?=.*\d{4})\W*(\w+\W+){0,2}[A-Za-z]{3}")
    texts = pd.Series([cell if sure.match(cell) else "" for cell in cells])
    times = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
    if times.isna().any():
        times = pd.to_datetime(texts, format="mixed", errors="coerce", utc=True)
    return times.dt.tz_localize(None).to_numpy("datetime64[s]")
