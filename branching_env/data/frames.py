"""A game's data as pandas frames."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pyarrow as pa

from gridfork.branching_env.core.evaluate import Progress, check_broker
from gridfork.branching_env.core.validation import quoted, suggestion, whole
from gridfork.branching_env.data import export, raw
from gridfork.branching_env.data.reading import Reader
from gridfork.branching_env.data.source import Source
from gridfork.branching_env.data.tables import TABLES, Table
from gridfork.branching_env.powertac.observation import Observation
from gridfork.branching_env.powertac.traffic import check_type
from gridfork.errors import InputError
from gridfork.spy_broker import messages
from gridfork.spy_broker.gridfork_pb2 import Message

if TYPE_CHECKING:
    from pandas import DataFrame

NAMES = (*TABLES, *messages.TYPES)

_BATCH_ROWS = 16_384
_NESTED_ROWS = 1024
"""For messages that hold lists, such as order books, whose rows are long."""


class Data:
    """The timeslots from `first` to `last` of a game or branch. It does not change as the game plays on.

    What a broker sends has the timeslot that it answers. Quantities read as a trader says them, except in `messages`.
    """

    def __init__(self, source: Source, first: int, last: int) -> None:
        self._reader = Reader(source, first, last)
        self.game, self.brokers = source.stage.record.game, self._reader.brokers
        self.first, self.last = first, last

    def between(self, first: int | None = None, last: int | None = None) -> Self:
        """Only these timeslots, both included."""
        first = self.first if first is None else whole("first", first)
        last = self.last if last is None else whole("last", last)
        for name, value, least in (("first", first, self.first), ("last", last, first)):
            if not least <= value <= self.last:
                raise InputError(f"{name}: should be a timeslot from {least} to {self.last}, not {value}")
        return type(self)(self._reader.source, first, last)

    def load(self, progress: Progress | None = None) -> Self:
        """Replays, with progress, whatever is not on the game's tape. A frame would do so unasked."""
        self._reader.source.fill(self._reader.source.history.first, self._reader.last_page, progress)
        return self

    def schema(self, name: str) -> pa.Schema:
        return _table(name).schema

    def batches(self, name: str) -> Iterator[pa.RecordBatch]:
        """A table, or a type of message, piece by piece."""
        schema, rows = _table(name)
        nested = name in ("orderbook", "weather_forecast")
        return _batches(schema, rows(self._reader), _NESTED_ROWS if nested else _BATCH_ROWS)

    def frame(self, name: str) -> "DataFrame":
        """A table, or a type of message, by its name."""
        schema = self.schema(name)
        frame: "DataFrame" = pa.Table.from_batches(self.batches(name), schema).to_pandas()
        gappy = {each.name: "Int64" for each in schema if each.nullable and each.type == pa.int64()}
        return frame.astype(gappy) if gappy else frame

    def messages(self, type: str) -> "DataFrame":
        """Every message of a type, in both directions, with Power TAC's fields and signs."""
        return self.frame(check_type("type", type))

    def summary(self) -> "DataFrame":
        """Cash, subscribers, market share, use and imbalance, by timeslot and broker."""
        return self.frame("summary")

    def ledger(self) -> "DataFrame":
        """Each timeslot's change in cash, by broker and account."""
        return self.frame("ledger")

    def prices(self) -> "DataFrame":
        """The mean price and the volume of all trades for delivery in each timeslot."""
        return self.frame("prices")

    def trades(self) -> "DataFrame":
        """Each auction that cleared."""
        return self.frame("trades")

    def order_books(self) -> "DataFrame":
        """The bids and asks that each auction left unfilled."""
        return self.frame("order_books")

    def orders(self) -> "DataFrame":
        """The brokers' orders, as the server got them."""
        return self.frame("orders")

    def fills(self) -> "DataFrame":
        """What each broker bought and sold."""
        return self.frame("fills")

    def tariffs(self) -> "DataFrame":
        """The tariffs that were on offer."""
        return self.frame("tariffs")

    def usage(self) -> "DataFrame":
        """Each customer's use, and how many of its population used it, by timeslot and broker."""
        return self.frame("usage")

    def customers(self) -> "DataFrame":
        return self.frame("customers")

    def boot_usage(self) -> "DataFrame":
        """Each customer's use in the two weeks before play."""
        return self.frame("boot_usage")

    def boot_prices(self) -> "DataFrame":
        """What the default broker bought in the two weeks before play."""
        return self.frame("boot_prices")

    def boot_weather(self) -> "DataFrame":
        """The weather of the two weeks before play."""
        return self.frame("boot_weather")

    def weather(self) -> "DataFrame":
        return self.frame("weather")

    def forecasts(self) -> "DataFrame":
        return self.frame("forecasts")

    def observations(self, broker: str) -> Iterator[tuple[Observation, tuple[Message, ...]]]:
        """What a broker knew after each timeslot, less `refused` and `rivals`, and what the server then got from it."""
        check_broker("broker", broker, self.brokers)
        return self._reader.observations(broker)

    def export(
        self,
        folder: str | Path,
        format: str = "parquet",
        only: str | Iterable[str] | None = None,
        *,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> dict[Path, int]:
        """Writes each table, and under `messages/` each type of message that occurs. Gives each file's rows."""
        if format not in export.FORMATS:
            raise InputError(f"format: {quoted(format)} is no format; {suggestion(format, list(export.FORMATS))}")
        names = NAMES if only is None else [only] if isinstance(only, str) else only
        paths = {
            name: Path(folder, "" if name in TABLES else "messages", f"{name}.{format}")
            for name in (check_name("only", each) for each in names)
        }
        try:
            present = [path for path in paths.values() if path.exists()]
        except OSError as error:
            raise InputError(f"folder: cannot write {error.filename}: {error.strerror}") from None
        for path in () if overwrite else present:
            raise InputError(f"folder: {path} exists already; choose another folder, or overwrite it")
        self.load(progress)
        absent = set(messages.TYPES) - self._reader.types() if only is None else set()
        # An earlier export's file of such a type is emptied, or it would pass for this game's.
        paths, rows = {name: path for name, path in paths.items() if name not in absent or path in present}, {}
        for name, path in paths.items():
            rows[path] = export.write(path, self.schema(name), self.batches(name))
            if progress:
                progress(len(rows), len(paths))
        return rows

    def __repr__(self) -> str:
        return f"<data of game {self.game}, timeslots {self.first} to {self.last}>"


def check_name(field: str, name: str) -> str:
    known = name.replace("-", "_") if isinstance(name, str) else name
    if known not in NAMES:
        raise InputError(f"{field}: {quoted(name)} is no table or message type; {suggestion(known, list(NAMES))}")
    return known


def _table(name: str) -> Table:
    name = check_name("name", name)
    return TABLES.get(name) or raw.table(name)


def _batches(schema: pa.Schema, rows: Iterator[tuple[object, ...]], size: int) -> Iterator[pa.RecordBatch]:
    for piece in itertools.batched(rows, size, strict=False):
        columns = [pa.array(each, kind) for each, kind in zip(zip(*piece, strict=True), schema.types, strict=True)]
        yield pa.record_batch(columns, schema=schema)
