import ast
import os
import socket
import sys
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
import pytest

from gridfork.snapshot import engines
from gridfork.snapshot.engine import Plan, Program


@pytest.fixture(autouse=True)
def home(monkeypatch):
    """A home of the test's own, with a name short enough for a socket's path. No run may be left in it."""
    with tempfile.TemporaryDirectory() as name:
        monkeypatch.setenv("GRIDFORK_HOME", name)
        monkeypatch.delenv("DOCKER_HOST", raising=False)
        yield Path(name)
        assert not list(Path(name).glob("runs/*"))


@pytest.fixture
def working():
    """Gives the engine of a name. One that does not work here skips the test, or in CI fails it."""

    def engine(name):
        if problem := engines.probe(name, cached=True):
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"no {name} engine: {problem}")
        return engines.choose(name).engine

    return engine


@pytest.fixture
def toys(home):
    with ExitStack() as stack:
        yield Toys(home, stack)


class Toys:
    """Runs groups of toy.py, talks to them, and closes them after the test."""

    def __init__(self, home, stack):
        self._home, self._stack = home, stack

    def program(self, name="a", *, reads=(), **more):
        python = Path("/usr/bin/python3")
        if not python.exists():
            python, reads = Path(sys.executable).resolve(), (*reads, Path(sys.base_prefix))
        files = {"toy.py": Path(__file__).with_name("toy.py").read_bytes()}
        return Program(name, (str(python), "-IS", "toy.py"), files=files, reads=reads, **{"mappable": "all", **more})

    def start(self, engine, *programs, pipes=None):
        plan = Plan(programs or (self.program(),), pipes or {})
        group = self._stack.enter_context(closing(engine.start(plan)))
        for program in plan.programs:
            log = group.folder / program.name / "output.log"
            self.until(lambda log=log: log.read_text().endswith("\n"))
            assert log.read_text() == "ready\n"
        return group

    def freeze(self, group):
        target = Path(tempfile.mkdtemp(dir=self._home)) / "frozen"
        group.freeze(target)
        return target

    def restore(self, engine, frozen):
        return self._stack.enter_context(closing(engine.restore(frozen)))

    def connect(self, group, name="a"):
        channel = socket.socket(socket.AF_UNIX)
        channel.settimeout(30)
        channel.connect(str(group.folder / name / "toy.sock"))
        return channel

    def ask(self, group, expression, name="a"):
        with self.connect(group, name) as channel, channel.makefile() as lines:
            channel.sendall(f"{expression}\n".encode())
            return ast.literal_eval(lines.readline() or "'died'")

    def marked(self, mark):
        """The living processes that have `mark` in their environment."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("MARK") == mark:
                    found.append(process)
        return found

    def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.005)
