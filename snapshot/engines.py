"""Chooses an engine, by trying it."""

from dataclasses import dataclass

from gridfork.errors import InputError, SetupError
from gridfork.snapshot.criu import probe as criu_probe
from gridfork.snapshot.docker import probe as docker_probe
from gridfork.snapshot.engine import Engine
from gridfork.snapshot.replay import ReplayEngine

NAMES = ("criu", "docker", "replay")


@dataclass(frozen=True)
class Choice:
    engine: Engine
    reason: str


def choose(name: str, *, images: bool = False) -> Choice:
    """The engine of that name, or for "auto" the fastest that works here. `images`: some program is an image."""
    wanted = name if name != "auto" else "docker" if images else "criu"
    if images and wanted in ("criu", "replay"):
        raise InputError(f"engine: only docker runs an image, and {name} was asked for")
    problem = probe(wanted, cached=True)
    if name != "auto" or images:
        if problem:
            raise SetupError(f"the {wanted} engine does not work here: {problem}")
        return Choice(_engine(wanted), "a program is an image" if name == "auto" else "it was asked for")
    if problem:
        return Choice(_engine("replay"), f"the criu engine does not work here: {problem}")
    return Choice(_engine("criu"), "a real dump and restore succeeded")


def probe(name: str, *, cached: bool = False) -> str | None:
    """Why that engine does not work here, or None if it does."""
    if name not in NAMES:
        raise InputError(f"engine: {name!r} is not one of auto, {', '.join(NAMES)}")
    return None if name == "replay" else (criu_probe if name == "criu" else docker_probe).problem(cached=cached)


def _engine(name: str) -> Engine:
    if name == "replay":
        return ReplayEngine()
    if name == "docker":
        return docker_probe.engine(cached=True)
    from gridfork.snapshot.criu.engine import CriuEngine  # it loads on Linux alone

    return CriuEngine()
