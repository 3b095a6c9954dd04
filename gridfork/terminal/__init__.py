"""Writing to the terminal: answers on stdout, all else on stderr. No text is read as markup or as an escape."""

import gc
import json
import logging
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any

from rich.console import Console
from rich.text import Text

_out = Console(markup=False, emoji=False, highlight=False)
_err = Console(markup=False, emoji=False, highlight=False, stderr=True)

_LOG_EVERY_S = 5


def say(text: str = "", style: str = "") -> None:
    """Lines are never broken, so that commands and ids can be copied."""
    _out.print(_inert(text, style), soft_wrap=True)


def note(text: str, style: str = "dim") -> None:
    _err.print(_inert(text, style), soft_wrap=True)


def print_json(fields: Mapping[str, Any]) -> None:
    print(json.dumps(fields, allow_nan=False), flush=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], *, right: Collection[int] = ()) -> None:
    """`right` holds the places of the columns of numbers."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for place, header in enumerate(headers):
        table.add_column(_inert(header), justify="right" if place in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_inert, row))
    _out.print(table)


def print_status(name: str, status: str, detail: str | None, mend: str | None, *, good: bool) -> None:
    say(f"{name:<6} {status:<8} {detail or ''}".rstrip(), "" if good else "yellow")
    if mend:
        say(f"{'':<15} to mend it: {mend}")


def show_log() -> None:
    """Let slow steps, which announce themselves on Gridfork's logger, be seen."""
    logger = logging.getLogger("gridfork")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Notes())
    logger.propagate = False


@contextmanager
def loading() -> Iterator[None]:
    """For a short command's imports, in which looking for garbage takes a tenth of the time and finds none."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def working() -> Iterator[Callable[[str], Callable[[int, int], None]]]:
    """Gives a function that names a stage of the work and returns its progress callback.

    A stage shows only once it reports. Whatever a user's policy prints meanwhile goes to stderr.
    """
    # Collecting the libraries at exit takes a sixth of a short command. What the work makes is still collected.
    gc.freeze()
    with redirect_stdout(sys.stderr), ExitStack() as bars:

        def stage(title: str) -> Callable[[int, int], None]:
            return _bar(title, bars) if _err.is_interactive else _lines(title)

        yield stage


def _bar(title: str, bars: ExitStack) -> Callable[[int, int], None]:
    from rich.progress import Progress

    bar = Progress(console=_err, transient=True, refresh_per_second=5)
    task = bar.add_task(title, start=False)

    def report(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        if not bar.live.is_started:
            bars.close()  # The stage before is over.
            bar.start_task(task)
            bars.enter_context(bar)

    return report


def _lines(title: str) -> Callable[[int, int], None]:
    due = 0.0

    def report(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due or done == total:
            note(f"{title}: {done:,} of {total:,}")
            due = time.monotonic() + _LOG_EVERY_S

    return report


def _inert(text: str, style: str = "") -> Text:
    return Text("".join(char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in text), style)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(self.format(record), "yellow" if record.levelno >= logging.WARNING else "dim")
