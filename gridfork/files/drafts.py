"""Writing a user's file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from gridfork.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A draft beside `path`, which takes its place once the block ends without an error."""
    draft = path.parent / f".{secrets.token_hex(8)}.draft"
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            draft.unlink()
