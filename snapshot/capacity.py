"""Admission by free memory, so that a flood of requests is refused before the machine suffers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from gridfork.errors import CapacityError

PROGRAM_BYTES = 128 << 20
"""What a program is expected to take as it starts, or to write soon after a restore."""
_SPARE_BYTES = 512 << 20

_lock = threading.Lock()
_promised: list[int] = []


@contextmanager
def admitted(size_bytes: int) -> Iterator[None]:
    """Set memory aside for a group while it comes up, or raise CapacityError."""
    with _lock:
        free = psutil.virtual_memory().available - sum(_promised)
        if free < size_bytes + _SPARE_BYTES:
            raise CapacityError(
                f"not enough memory: {max(free, 0) >> 20} MB are free, and another group of processes needs "
                f"{size_bytes >> 20} MB with {_SPARE_BYTES >> 20} MB to spare"
            )
        _promised.append(size_bytes)
    try:
        yield
    finally:
        with _lock:
            _promised.remove(size_bytes)
