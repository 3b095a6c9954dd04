"""Finds a daemon on which a real checkpoint and restore succeed."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from gridfork.errors import EngineError
from gridfork.files import folders
from gridfork.snapshot.criu import probe
from gridfork.snapshot.docker import daemon
from gridfork.snapshot.engine import Engine, Program

# It holds what a broker's helpers may hold, and what CRIU refuses unless it is told otherwise.
_ECHO = """
import fcntl, socket
door = socket.create_server(("127.0.0.1", 0))
ends = socket.create_connection(door.getsockname()), door.accept()
fcntl.flock(1, fcntl.LOCK_EX)
print("ready", flush=True)
print(open("../pipes/in", "r+b", 0).readline().decode(), end="")
"""


def problem(*, cached: bool) -> str | None:
    """What keeps the engine from working. With `cached`, a success since the machine booted is taken on trust."""
    return probe.failure(lambda: engine(cached=cached))


def engine(*, cached: bool) -> Engine:
    """On the daemon that DOCKER_HOST names if that one will do, and else on the private one."""
    from gridfork.snapshot.docker.engine import DockerEngine

    python = (str(Path(sys.executable).resolve()), "-ISc", _ECHO)
    echo = Program("echo", python, reads=(Path(sys.base_prefix),), mappable="all")

    def proven(candidate: Engine) -> Engine:
        probe.prove(candidate, echo, f"docker-{candidate.fingerprint()}", cached=cached)
        return candidate

    host = os.environ.get("DOCKER_HOST", "")
    # Containers share files with the controller, so a daemon on another machine will not do.
    if host.startswith("unix://") and not (cached and host in _unfit):
        with suppress(EngineError, OSError):
            return proven(DockerEngine(Path("/", host.removeprefix("unix://")), private=False))
        _unfit.add(host)
    return proven(DockerEngine(daemon.join(folders.cache() / "docker"), private=True))


_unfit: set[str] = set()
