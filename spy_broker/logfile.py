"""The bytes of a log or boot record as people keep it: plain, compressed, or inside a tournament's tar archive."""

import bz2
import gzip
import io
import lzma
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast

from gridfork.errors import InputError

MAX_BYTES = 16 << 30
"""Decompressed, with all that precedes the file in an archive. A tournament game's log has 1 to 2 GB."""
MAX_RATIO = 200
"""Of the decompressed size to the file's. A log's is about 12."""
MAX_MEMBERS = 10_000

_SAMPLE_BYTES = 16 << 20
"""How much is decompressed before a file is judged by its ratio."""
_HEADERS_BYTES = 32 << 20
_CHUNK_BYTES = 1 << 18
_UNPACKERS: dict[bytes, Callable[[io.BufferedIOBase], io.BufferedIOBase]] = {
    b"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file),
    b"\xfd7zXZ": lzma.LZMAFile,  # type: ignore[dict-item]
    b"BZh": bz2.BZ2File,
}


class _Headers:
    """An archive of which only the headers are read. tarfile would hold one in memory at any size that it states."""

    def __init__(self, stream: io.BufferedIOBase) -> None:
        self._stream, self._left = stream, _HEADERS_BYTES
        self.seek, self.tell = stream.seek, stream.tell

    def read(self, size: int) -> bytes:
        if not 0 <= size <= self._left:
            raise tarfile.TarError(f"its headers hold more than {_HEADERS_BYTES >> 20} MB")
        self._left -= size
        return self._stream.read(size)


class LogFile:
    """`field` names the argument in errors. In an archive, the first file whose name `is_wanted` is read."""

    def __init__(self, field: str, path: Path, what: str, is_wanted: Callable[[str], bool], limit: int = MAX_BYTES):
        self._field, self._path, self._what, self._is_wanted, self._limit = field, path, what, is_wanted, limit
        self.done = self.size = 0
        """Bytes of the file on disk, for a progress bar."""

    def chunks(self) -> Iterator[bytes]:
        """A compressed file or archive that was cut short just ends early."""
        try:
            with ExitStack() as stack:
                file = stack.enter_context(self._path.open("rb"))
                self.size, head = self._path.stat().st_size, file.peek(8)
                unpack = next((each for magic, each in _UNPACKERS.items() if head.startswith(magic)), None)
                stream = stack.enter_context(unpack(file)) if unpack else file
                in_archive = stream.read(512)[257:262] == b"ustar"
                left, count = self._find(stream) if in_archive else self._rewind(stream), 0
                while chunk := stream.read1(min(_CHUNK_BYTES, left - count)):
                    count += len(chunk)
                    self.done = file.tell()
                    self._check_ratio(stream.tell(), self.done)
                    # What it will come to, since reading up to the limit would take minutes.
                    foreseen = count * self.size // self.done if count > _SAMPLE_BYTES and not in_archive else 0
                    self._check_size(max(count, foreseen), self._limit)
                    yield chunk
        except EOFError:
            return
        except InputError:
            raise
        # tarfile lets the last three through: for a header's numbers, and for a chain of extended headers.
        except (OSError, lzma.LZMAError, zlib.error, tarfile.TarError, ValueError, IndexError, RecursionError) as error:
            raise self.error(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None

    def error(self, problem: str) -> InputError:
        return InputError(f"{self._field}: {self._path} {problem}")

    def _rewind(self, stream: io.BufferedIOBase) -> int:
        stream.seek(0)
        return self._limit + 1

    def _find(self, stream: io.BufferedIOBase) -> int:
        """Goes to the wanted file and gives its size. Read through tarfile, a cut file would lose its last block."""
        stream.seek(0)
        with tarfile.open(fileobj=cast(BinaryIO, _Headers(stream)), mode="r:") as archive:
            for count, member in enumerate(archive, 1):
                if count > MAX_MEMBERS:
                    raise self.error(f"is an archive of more than {MAX_MEMBERS:,} files; unpack the {self._what}")
                self._check_size(member.offset_data + member.size, MAX_BYTES)
                name = PurePosixPath(member.name).name
                if member.isfile() and not name.startswith(".") and self._is_wanted(name):
                    stream.seek(member.offset_data)
                    return member.size
                self._check_ratio(member.offset_data + member.size, self.size)  # passing a file decompresses it
        raise self.error(f"is an archive that holds no {self._what}")

    def _check_ratio(self, decompressed: int, compressed: int) -> None:
        if decompressed > max(_SAMPLE_BYTES, MAX_RATIO * compressed):
            raise self.error(f"unpacks to more than {MAX_RATIO} times its size, which no {self._what} does")

    def _check_size(self, count: int, limit: int) -> None:
        if count > limit:
            raise self.error(f"holds more than {limit >> 20:,} MB, which no {self._what} does")
