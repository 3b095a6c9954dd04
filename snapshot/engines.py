"""Chooses an engine, by trying it."""

from dataclasses import dataclass

from gridfork.errors import InputError, SetupError
from gridfork.snapshot.criu import probe as criu_probe
from gridfork.snapshot.engine import Engine
from gridfork.snapshot.replay import ReplayEngine

NAMES = ("criu", "replay")


@dataclass(frozen=True)
class Choice:
    engine: Engine
    reason: str


def choose(name: str, *, images: bool = False) -> Choice:
    """The engine of that name, or for "auto" the fastest that works here. `images`: some program is an image."""
    wanted = "criu" if name == "auto" else name
    problem = probe(wanted, cached=True)
    if images:
        raise SetupError(f"an image needs an engine that runs containers, which {' and '.join(NAMES)} do not")
    if name != "auto":
        if problem:
            raise SetupError(f"the {name} engine does not work here: {problem}")
        return Choice(_engine(name), "it was asked for")
    if problem:
        return Choice(_engine("replay"), f"the criu engine does not work here: {problem}")
    return Choice(_engine("criu"), "a real dump and restore succeeded")


def probe(name: str, *, cached: bool = False) -> str | None:
    """Why that engine does not work here, or None if it does."""
    if name not in NAMES:
        raise InputError(f"engine: {name!r} is not one of auto, {', '.join(NAMES)}")
    return criu_probe.problem(cached=cached) if name == "criu" else None


def _engine(name: str) -> Engine:
    if name == "replay":
        return ReplayEngine()
    from gridfork.snapshot.criu.engine import CriuEngine  # it loads on Linux alone

    return CriuEngine()
