"""Users' policies and functions as a record holds them.

What cannot be imported, such as a lambda or a class in `__main__`, is pickled by value, with its bytecode. Another
release of Python would load that without complaint, and then crash on it.
"""

import base64
import io
import pickle
import sys
from types import CodeType
from typing import Any

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
"""The releases that share this one's bytecode."""

_MARK = b"\npython "
"""Follows the pickle, with the release that wrote it. Unpickling ends before it, so older readers do not see it."""

_RESUME = 128
"""The opcode that begins a body in 3.14 and 3.15. There only lower ones precede it, and before 3.14 it was higher."""


class ForeignCodeError(Exception):
    def __init__(self, writer: str) -> None:
        super().__init__(f"was stored as bytecode of Python {writer} and cannot run on Python {PYTHON}")


def save(code: object) -> str | None:
    """A user's policy or function as text, or None if it cannot be pickled."""
    import cloudpickle

    try:
        return base64.b64encode(cloudpickle.dumps(code) + _MARK + PYTHON.encode()).decode()
    except Exception:  # pickling runs the user's code, which may raise anything
        return None


def load(saved: str) -> Any:
    """Raises ForeignCodeError before it makes another Python's code, and whatever unpickling raises."""
    data = base64.b64decode(saved)
    writer = None if data.endswith(pickle.STOP) else data.rpartition(_MARK)[2].decode()
    return pickle.loads(data) if writer == PYTHON else _Wary(data, writer).load()


class _Wary(pickle.Unpickler):
    """For a pickle of another Python, or without `writer`, one that does not say."""

    def __init__(self, data: bytes, writer: str | None) -> None:
        super().__init__(io.BytesIO(data))
        self._writer = writer

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if module.startswith("cloudpickle") and name == "_builtin_type":  # how cloudpickle refers to CodeType
            return lambda kind: self._code if kind == "CodeType" else found(kind)
        return found

    def _code(self, *fields: Any) -> CodeType:
        writer = self._writer or _writer_of(next(each for each in fields if isinstance(each, bytes)))
        if writer != PYTHON:
            raise ForeignCodeError(writer)
        return CodeType(*fields)


def _writer_of(bytecode: bytes) -> str:
    """Tells apart the Pythons on which records were written without a mark. In 3.15, a cache entry follows RESUME."""
    at = next(at for at in range(0, len(bytecode), 2) if bytecode[at] >= _RESUME)
    if bytecode[at] != _RESUME:
        return "3.13 or older"
    return "3.14" if bytecode[at + 2] else "3.15"
