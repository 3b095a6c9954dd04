"""Benchmarks: each figure stands beside its baseline, from the same run unless it is a matter of arithmetic."""

import importlib
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from gridfork.bench.report import Figure, Report, machine
from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.core.validation import quoted, suggestion
from gridfork.errors import InputError
from gridfork.files import folders
from gridfork.snapshot.runs import Run

NAMES = [
    "speed",
    "width",
    "scale",
    "fidelity",
    "forecast",
    "envs",
    "rest",
    "data",
    "review",
    "protocol",
    "replay",
    "learning",
    "stocks",
]


def run(name: str, progress: Progress) -> Report:
    if name not in NAMES:
        raise InputError(f"name: {quoted(name)} is no benchmark; {suggestion(name, NAMES)}")
    parts = importlib.import_module(f"{__name__}.{name}").PARTS
    figures: list[Figure] = []
    with _own_home():
        for done, part in enumerate(parts):
            progress(done, len(parts))
            figures += part()
    progress(len(parts), len(parts))
    return Report(name, machine(), tuple(figures))


@contextmanager
def _own_home() -> Iterator[None]:
    """Keeps the benchmark's games out of the user's, on the same disk."""
    home = folders.home()
    with closing(Run()) as run:
        os.environ["GRIDFORK_HOME"] = str(run.path)
        try:
            yield
        finally:
            os.environ["GRIDFORK_HOME"] = str(home)
