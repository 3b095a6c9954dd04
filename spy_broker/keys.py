"""Random numbers that are a function of their key. Recorded games depend on these exact values."""

import hashlib
import json

import numpy as np
from numpy.typing import NDArray


def key(*parts: str | int) -> int:
    """64 bits for these names and numbers."""
    return int.from_bytes(_bytes(parts, 8))


def uniforms(count: int, *parts: str | int) -> NDArray[np.float64]:
    """Values between 0 and 1."""
    return (np.frombuffer(_bytes(parts, 4 * count), dtype="<u4").astype(np.float64) + 0.5) / 2**32


def normals(count: int, *parts: str | int) -> NDArray[np.float64]:
    """Standard normal values, by Box-Muller: numpy does not promise to keep its own generators' streams."""
    uniform = uniforms(2 * count, *parts).reshape(2, count)
    values: NDArray[np.float64] = np.sqrt(-2 * np.log(uniform[0])) * np.cos(2 * np.pi * uniform[1])
    return values


def _bytes(parts: tuple[str | int, ...], count: int) -> bytes:
    return hashlib.shake_128(json.dumps(parts, default=int).encode()).digest(count)
