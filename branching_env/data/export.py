"""Writes tables as Parquet, CSV or JSON Lines, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
from pydantic_core import to_json

from gridfork.errors import InputError
from gridfork.files import drafts

Batches = Iterable[pa.RecordBatch]

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
"""What makes a spreadsheet run a cell, however it is quoted."""


def _parquet(file: BinaryIO, schema: pa.Schema, batches: Batches) -> None:
    from pyarrow import parquet

    with parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in batches:
            writer.write_batch(batch)


def _csv(file: BinaryIO, schema: pa.Schema, batches: Batches) -> None:
    from pyarrow import compute, csv

    def as_text(column: pa.Array) -> pa.Array:
        return compute.replace_substring_regex(column, _FORMULA, r"'\1") if column.type == pa.string() else column

    with csv.CSVWriter(file, schema) as writer:
        for batch in batches:
            writer.write_batch(pa.record_batch(list(map(as_text, batch.columns)), schema=schema))


def _jsonl(file: BinaryIO, schema: pa.Schema, batches: Batches) -> None:
    for batch in batches:
        file.writelines(to_json(row, inf_nan_mode="null") + b"\n" for row in batch.to_pylist())


FORMATS: dict[str, Callable[[BinaryIO, pa.Schema, Batches], None]] = {"parquet": _parquet, "csv": _csv, "jsonl": _jsonl}


def write(path: Path, schema: pa.Schema, batches: Batches) -> int:
    """The file appears whole or not at all. Gives its number of rows."""
    rows = 0

    def counted() -> Iterator[pa.RecordBatch]:
        nonlocal rows
        for batch in batches:
            rows += batch.num_rows
            yield batch

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"folder: cannot write {path}: {error.strerror}") from None
    with drafts.replacing(path) as file:
        FORMATS[path.suffix[1:]](file, schema, counted())
    return rows
