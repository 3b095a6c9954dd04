"""Admission by free memory, so that a flood of requests is refused before the machine suffers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from gridfork.errors import CapacityError
from gridfork.files import folders
from gridfork.snapshot import cgroups

PROGRAM_BYTES = 128 << 20
"""What a program is expected to take as it starts, or to write soon after a restore."""
_SPARE_BYTES = 512 << 20
_GROWTH_BYTES = 64 << 20
"""Kept for each living group: a new copy takes almost nothing, and grows as it runs."""

_lock = threading.Lock()
_promised: list[int] = []


@contextmanager
def admitted(size_bytes: int) -> Iterator[None]:
    """Set memory aside for a group while it comes up, or raise CapacityError."""
    with _lock:
        living = cgroups.count(folders.home() / "runs")
        free = min(psutil.virtual_memory().available, cgroups.headroom_bytes()) - sum(_promised)
        free -= _GROWTH_BYTES * living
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
