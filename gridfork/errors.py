"""Every error that Gridfork raises on purpose."""

import shlex
import sys
from importlib.util import find_spec


class GridforkError(Exception):
    """The root of Gridfork's errors."""


class InputError(GridforkError, ValueError):
    """A scenario, request or argument is wrong. The message names the field."""


class UnknownGameError(InputError):
    """No game has this id."""


class ConflictError(InputError):
    """A game is not where the caller takes it to be, or somebody else is playing it."""


class SetupError(GridforkError):
    """Something that Gridfork needs is missing from this machine."""


_NEWEST_PYTHON = {"learn": (3, 14), "ray": (3, 14)}
"""For extras whose libraries have no builds for a later one."""


def missing_extra(need: str, extra: str) -> SetupError:
    """Its command names this Python, since a bare `pip` may be another's. It adds to the Gridfork that is installed."""
    if (newest := _NEWEST_PYTHON.get(extra)) and sys.version_info[:2] > newest:
        wanted, running = ("{}.{}".format(*each) for each in (newest, sys.version_info))
        return SetupError(
            f"{need}, which the {extra} extra adds. That needs Python {wanted}, and this is {running}: install "
            f"'gridfork[{extra}]' in an environment made with `python{wanted} -m venv` or `uv venv --python {wanted}`"
        )
    python = shlex.quote(sys.executable)
    install = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    return SetupError(f"{need}, which the {extra} extra adds: run {install} 'gridfork[{extra}]'")


class EngineError(GridforkError):
    """Processes could not be started, frozen or restored."""


class CapacityError(GridforkError):
    """The machine lacks the memory or disk for this work."""


class ServerError(GridforkError):
    """The Power TAC server crashed or hung."""


class BrokerError(GridforkError):
    """A broker or policy crashed or hung."""

    def __init__(self, broker: str, problem: str) -> None:
        super().__init__(broker, problem)
        self.broker = broker

    def __str__(self) -> str:
        return f"broker {self.broker!r} {self.args[1]}"


class LoginError(BrokerError, InputError):
    """A scenario's broker never joined the game."""


class MisledError(BrokerError, InputError):
    """A policy failed after a move had changed its broker's mail, so the move is the likely cause."""


class RecordError(GridforkError):
    """A record cannot be read, or a rerun departs from it."""


class MismatchError(RecordError):
    """A replay departs from its log at `timeslot`. `game` is the id of the game that holds the timeslots before."""

    def __init__(self, problem: str, game: str, timeslot: int) -> None:
        super().__init__(problem, game, timeslot)
        self.game, self.timeslot = game, timeslot

    def __str__(self) -> str:
        return str(self.args[0])
