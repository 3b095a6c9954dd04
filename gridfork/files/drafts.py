"""Writing a user's file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from gridfork.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A draft beside the file that `path` leads to, which takes its place once the block ends without an error.

    A device or pipe, such as /dev/null, is written to as it is: root would otherwise replace it.
    """
    try:
        is_special = path.exists() and not path.is_file()
        with path.open("wb") if is_special else _draft(Path(os.path.realpath(path))) as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def _draft(path: Path) -> Iterator[BinaryIO]:
    draft = path.parent / f".{secrets.token_hex(8)}.draft"
    try:
        with draft.open("wb") as file:
            with suppress(OSError):  # A new file has no mode to keep, and some file systems keep none.
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
