"""A stock server's state log, read as a stream of timeslots."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gridfork.errors import InputError
from gridfork.spy_broker.logfile import LogFile

MAX_LINE_BYTES = 1 << 20
MAX_TIMESLOT_LINES = 1_000_000
MAX_TIMESLOT_BYTES = 256 << 20
"""A timeslot has some 5,000 lines of 100 bytes, and is held in memory."""
CUT_SHORT = "The log is cut short: the game is imported up to its last whole timeslot, %d"

_MAX_HEADER_LINES = 1000
_VERSION = "Domain-schema-version:"


class Line(NamedTuple):
    """`1234:org.powertac.common.Order::17::new::3::361` is ("Order", "17", "new", ["3", "361"])."""

    kind: str
    """The class without its package, which a log may abbreviate."""
    id: str
    method: str
    """"new" for what the server made, "-rr" for what it received."""
    args: list[str]


class Timeslot(NamedTuple):
    """The lines since the last timeslot ended: brokers' answers to that one, and then this one's play.

    The first also has the game's set-up.
    """

    number: int
    lines: list[Line]


class StateLog:
    """Iterating reads the file, and gives its whole timeslots. Raises InputError."""

    def __init__(self, path: Path, skip: frozenset[str] = frozenset()) -> None:
        """`skip` has the kinds and methods of lines that are left out, for speed."""
        self._skip = skip
        self.file = LogFile("log", path, "state log of a game", _is_state_log)
        self.version: str | None = None
        """The server's, once the first timeslot is read."""
        self.truncated = True
        """Whether the game's end is missing, once all is read."""

    def __iter__(self) -> Iterator[Timeslot]:
        lines: list[Line] = []
        kinds: dict[str, str] = {}
        last, strays, count, size = None, 0, 0, 0
        for texts in self._texts():
            count, size = count + len(texts), size + sum(map(len, texts))
            for text in texts:
                head, *fields = text.rstrip().split("::")
                if len(fields) < 2:
                    if _VERSION in text:
                        self.version = text.partition(_VERSION)[2].strip()
                    strays += 1
                    continue
                name = head[head.find(":") + 1 :]
                kind = kinds.get(name) or kinds.setdefault(name, name.rpartition(".")[2])
                if kind in self._skip or fields[1] in self._skip:
                    continue
                lines.append(line := Line(kind, fields[0], fields[1], fields[2:]))
                if kind == "TimeslotComplete" or (kind == "DistributionReport" and line.args and self._is_old):
                    last = self._number(line, last)
                    yield Timeslot(last, lines)
                    lines, kinds, count, size = [], {}, 0, 0
                elif kind == "SimEnd":
                    self.truncated = False
                elif kind == "Competition" and line.method == "withPomId" and line.args[:1] not in ([], ["unknown"]):
                    self.version = line.args[0]
            if not kinds and last is None and strays > _MAX_HEADER_LINES:
                break
            if count > MAX_TIMESLOT_LINES or size > MAX_TIMESLOT_BYTES:
                raise self.error("is not a game's state log: a timeslot in it does not end")
        if last is None:
            known = "Competition" in kinds.values()
            raise self.error("ends before its first whole timeslot" if known else "is not a Power TAC state log")

    @property
    def release(self) -> tuple[int, int] | None:
        """The first two numbers of `version`."""
        found = re.match(r"(\d{1,9})\.(\d{1,9})", self.version or "")
        return (int(found[1]), int(found[2])) if found else None

    @property
    def _is_old(self) -> bool:
        """Before 1.8 no line marks a timeslot's end. The last that concerns a broker is the distribution report."""
        return (self.release or (0, 0)) < (1, 8)

    def error(self, problem: str) -> InputError:
        return self.file.error(problem)

    def _number(self, line: Line, last: int | None) -> int:
        text = line.args[0] if line.args else ""
        if not (text.isdecimal() and len(text) < 10) or (last is not None and int(text) <= last):
            raise self.error(f"is damaged, or holds several games: timeslot {text[:20]!r} follows {last}")
        return int(text)

    def _texts(self) -> Iterator[list[str]]:
        """Whole lines, many at a time. A last line without its newline may be cut, so only the game's end counts."""
        rest = b""
        for chunk in self.file.chunks():
            whole, _, rest = (rest + chunk).rpartition(b"\n" if b"\n" in chunk else b"\r")
            if len(rest) > MAX_LINE_BYTES:
                raise self.error("is not a Power TAC state log: it has a line of more than 1 MB")
            yield whole.decode(errors="replace").splitlines()
        if b"SimEnd::" in rest:
            self.truncated = False


def _is_state_log(name: str) -> bool:
    """An archive also has the log of the server's start, and may have that of a bootstrap."""
    return name.endswith(".state") and name != "init.state" and not name.startswith("powertac-boot")
