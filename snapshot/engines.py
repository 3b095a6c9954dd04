"""Chooses an engine, by trying it."""

from dataclasses import dataclass

from gridfork.errors import InputError, SetupError
from gridfork.snapshot.engine import Engine
from gridfork.snapshot.replay import ReplayEngine

NAMES = ("criu", "replay")


@dataclass(frozen=True)
class Choice:
    engine: Engine
    reason: str


def choose(name: str, *, images: bool = False) -> Choice:
    """The engine of that name, or for "auto" the fastest that works here. `images`: some program is an image."""
    if name != "auto" and (problem := probe(name)):
        raise SetupError(f"the {name} engine does not work here: {problem}")
    return Choice(ReplayEngine(), "it was asked for" if name != "auto" else f"criu does not work: {probe('criu')}")


def probe(name: str) -> str | None:
    """Why that engine does not work here, or None if it does."""
    if name not in NAMES:
        raise InputError(f"engine: {name!r} is not one of auto, {', '.join(NAMES)}")
    return None if name == "replay" else "it is not built yet"
