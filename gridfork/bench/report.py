"""What a benchmark found."""

import platform
import re
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import psutil

from gridfork.branching_env.core.executor import usable_cores


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    baseline: float | None = None
    baseline_name: str = ""
    target: str = ""


@dataclass(frozen=True)
class Report:
    name: str
    machine: str
    figures: tuple[Figure, ...]

    @property
    def rows(self) -> list[tuple[str, str, str, str]]:
        return [(each.name, _shown(each.value, each.unit), _baseline(each), each.target) for each in self.figures]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = psutil.virtual_memory().total / 2**30
    cpu = model[1] if model else platform.machine()
    return f"{usable_cores()} cores of {cpu}, {memory:.0f} GiB, Linux {platform.release()}"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _baseline(figure: Figure) -> str:
    if figure.baseline is None:
        return figure.baseline_name
    return f"{_shown(figure.baseline, figure.unit)} ({figure.baseline_name})"


def _shown(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}".strip() if abs(value) >= 100 else f"{value:.3g} {unit}".strip()
