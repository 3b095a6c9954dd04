"""A real Ray cluster on this machine, in a network of its own that holds nothing but loopback."""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import homes
import psutil
import pytest

from gridfork.files import folders
from gridfork.snapshot import runs
from gridfork.snapshot.criu import namespaces

ADDRESS = "127.0.0.1:6379"

_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # A dead node is noticed in seconds.
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "500",
}


@dataclass(frozen=True)
class Node:
    home: Path
    process: psutil.Popen

    def snapshots(self, timeslot):
        return sorted(self.home.glob(f"games/*.ray/snapshots/{timeslot}-*"))

    def games_running(self):
        with self._at_home():
            return homes.processes()

    def kill(self):
        """As a power cut would: nothing gets to clean up."""
        with suppress(psutil.NoSuchProcess):
            for process in [self.process, *self.process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()

    def remove(self):
        self.kill()
        homes.until(lambda: not self.games_running())
        with self._at_home():
            runs.sweep()

    @contextmanager
    def _at_home(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GRIDFORK_HOME", str(self.home))
            yield


@contextmanager
def cluster(*cores):
    """Nodes with so many CPUs, the head first. Meanwhile this thread and its children are in their network."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # short, as it holds sockets
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        # Without this file, Ray asks the clouds' metadata services where it is, even with statistics off.
        (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        places = {"GRIDFORK_CACHE": folders.cache(), "HOME": folder, "RAY_TMPDIR": folder}
        token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        for name, value in (_SETTINGS | places | token).items():
            patch.setenv(name, str(value))
        stack.enter_context(_own_network())
        nodes = []
        for number, count in enumerate(cores):
            role = [f"--address={ADDRESS}"] if number else ["--head", "--include-dashboard=false"]
            nodes.append(_start(folder / f"node{number}", f"--num-cpus={count}", *role))
            stack.callback(nodes[-1].remove)
            _await(nodes[-1])
        stack.callback(lambda: "ray" in sys.modules and sys.modules["ray"].shutdown())
        yield nodes


@contextmanager
def _own_network():
    """Ray listens on every interface, and guesses its address from the route to a public DNS server."""

    def holder():
        return subprocess.Popen(["cat"], stdin=subprocess.PIPE)

    with holder() as outside, namespaces.in_thread(lambda: namespaces.isolate() or holder()) as inside:
        namespaces.join(inside.pid)
        try:
            assert list(psutil.net_if_addrs()) == ["lo"]
            yield
        finally:
            namespaces.join(outside.pid)


def _start(home, *options):
    words = ["start", "--block", "--disable-usage-stats", "--node-ip-address=127.0.0.1", *options]
    with home.with_suffix(".log").open("wb") as log:
        process = psutil.Popen(
            [Path(sys.executable).with_name("ray"), *words, "--object-store-memory=200000000"],
            env=os.environ | {"GRIDFORK_HOME": str(home), "PYTHONUNBUFFERED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    return Node(home, process)


def _await(node):
    log = node.home.with_suffix(".log")
    homes.until(lambda: "Ray runtime started" in log.read_text() or node.process.poll() is not None)
    assert node.process.poll() is None, log.read_text()
