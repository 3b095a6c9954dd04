"""The file of a saved model: a zip of one JSON header and numpy arrays. Reading it runs no code from it."""

import io
import json
import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridfork.branching_env.core.validation import Record, parse, quoted, read_json
from gridfork.errors import InputError
from gridfork.files import drafts

Arrays = dict[str, NDArray[Any]]

FORMAT = 1
SUFFIX = ".npz"
MAX_BYTES = 1 << 30
"""Once decompressed."""
MAX_ARRAYS = 10_000

_HEADER = "header.json"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError),
    # numpy parses an array's header as a Python literal.
    *(ValueError, TypeError, SyntaxError, tokenize.TokenError, MemoryError, OverflowError),
)
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""With the others, zipfile unpacks without bound, whatever size an entry states."""


def shipped(name: str) -> Path:
    return Path(__file__).parent / "models" / f"{name}{SUFFIX}"


def write(path: Path, kind: str, settings: Record, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Replaces the file at once or not at all. Equal contents give equal bytes."""
    header = {"format": FORMAT, "kind": kind, "settings": settings.model_dump(mode="json")}
    with drafts.replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1))
        for name, values in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as entry:
                np.save(entry, values, allow_pickle=False)


def read[Settings: Record](path: Path, kind: str, settings: type[Settings]) -> tuple[Settings, Arrays]:
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
            if len(entries) > MAX_ARRAYS or sum(each.file_size for each in entries) > MAX_BYTES:
                raise InputError(f"it holds more than {MAX_ARRAYS:,} arrays or {MAX_BYTES >> 20:,} MB")
            if any(each.compress_type not in _METHODS for each in entries):
                raise InputError("it is compressed in a way that Gridfork does not use")
            fields = _settings(read_json(archive.read(_HEADER), "its header"), kind)
            return parse(settings, fields, "settings"), {
                each.filename.removesuffix(".npy"): np.lib.format.read_array(
                    io.BytesIO(archive.read(each)), allow_pickle=False
                )
                for each in entries
                if each.filename != _HEADER
            }
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot open {path}: {error.strerror}") from None
    except _DAMAGE as error:
        raise InputError(f"cannot load {path}: it is damaged, or not a {kind} that Gridfork saved ({error})") from None


def _settings(header: Any, kind: str) -> Any:
    if not isinstance(header, dict) or not header.keys() >= {"format", "kind"}:
        raise InputError("its header names no format")
    if header["format"] != FORMAT:
        raise InputError(f"it has format {quoted(header['format'])}, and this Gridfork reads format {FORMAT}")
    if header["kind"] != kind:
        raise InputError(f"it holds a {quoted(header['kind'])}, not a {quoted(kind)}")
    return header.get("settings")
