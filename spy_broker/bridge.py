"""The Java bridge to somebody else's server: one process for one game."""

import os
import re
import select
import time
from contextlib import ExitStack
from dataclasses import asdict, dataclass

from gridfork.errors import ServerError
from gridfork.snapshot.engine import Plan, Program
from gridfork.snapshot.replay import ReplayEngine
from gridfork.spy_broker import launch, messages
from gridfork.spy_broker.client import last_output
from gridfork.spy_broker.gridfork_pb2 import Batch
from gridfork.spy_broker.messages import Letter
from gridfork.spy_broker.runtime import runtime

SERVER_QUEUE = "serverInput"

_PROGRAM, _CONFIG = "bridge", "bridge.properties"
_HEAD_BYTES = 4
_WATCH_S = 0.25
# ActiveMQ's other schemes can load code from wherever the URL says, and a scheduler chooses the URL.
_ADDRESS = r"(tcp|ssl|nio)://([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}/?"
_OPTIONS = r"(\?[\w.]+=[\w.-]*(&[\w.]+=[\w.-]*)*)?"
_URL = re.compile(rf"(failover:)?{_ADDRESS}{_OPTIONS}|failover:\({_ADDRESS}{_OPTIONS}\){_OPTIONS}", re.ASCII)


def is_url(text: str) -> bool:
    return _URL.fullmatch(text) is not None


@dataclass(frozen=True)
class Venue:
    """Where one game is played."""

    url: str
    queue: str
    """The broker's own."""
    server_queue: str = SERVER_QUEUE


class Bridge:
    """Logs in as soon as the server answers. It owns a process: `close` ends it."""

    def __init__(self, venue: Venue, name: str, password: str) -> None:
        self._unread = bytearray()
        with ExitStack() as stack:
            # This engine leaves the program the machine's network.
            self._group = ReplayEngine().start(_plan({**asdict(venue), "name": name, "password": password}))
            stack.callback(self._group.close)
            self._mail, self._answers = (self._open(stack, way) for way in ("mail", "answers"))
            self._cleanup = stack.pop_all()

    def receive(self, timeout_s: float) -> list[Letter] | None:
        """The next letters, or None after so long without any. They end with a login, or a start or end of play."""
        deadline = time.monotonic() + timeout_s
        while (frame := self._take_frame()) is None:
            left_s = max(deadline - time.monotonic(), 0)
            if select.select([self._mail], [], [], min(left_s, _WATCH_S))[0]:
                self._unread += os.read(self._mail, 1 << 20)
            elif left_s:
                self._check()
            else:
                return None
        return messages.read(Batch.FromString(frame).messages)

    def send(self, letters: list[Letter]) -> None:
        frame = Batch(messages=[each.message for each in letters]).SerializeToString()
        data = len(frame).to_bytes(_HEAD_BYTES) + frame
        while data:
            if select.select([], [self._answers], [], _WATCH_S)[1]:
                data = data[os.write(self._answers, data) :]
            else:
                self._check()

    def last_output(self) -> str:
        return last_output(self._group, _PROGRAM)

    def close(self) -> None:
        self._cleanup.close()

    def _open(self, stack: ExitStack, way: str) -> int:
        pipe = os.open(self._group.folder / "pipes" / f"{_PROGRAM}.{way}", os.O_RDWR | os.O_NONBLOCK)
        stack.callback(os.close, pipe)
        return pipe

    def _take_frame(self) -> bytes | None:
        end = _HEAD_BYTES + int.from_bytes(self._unread[:_HEAD_BYTES])
        if len(self._unread) < end:
            return None
        frame = bytes(self._unread[_HEAD_BYTES:end])
        del self._unread[:end]
        return frame

    def _check(self) -> None:
        if self._group.ended():
            raise ServerError(f"the bridge to the server crashed{self.last_output()}")


def _plan(settings: dict[str, str]) -> Plan:
    java = runtime()
    argv = (
        *(str(java.java), *launch.OPENS, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xmx512m"),
        *("-XX:+ExitOnOutOfMemoryError", f"-Dlog4j.configurationFile={launch.LOG_CONFIG}"),
        *("-cp", os.pathsep.join(map(str, java.bridge_classpath))),
        *("org.gridfork.bridge.Bridge", _CONFIG),
    )
    env = {name: os.environ[name] for name in ("JAVA_TOOL_OPTIONS",) if name in os.environ}  # a proxy, or a trust store
    files = {_CONFIG: launch.properties_file(settings), launch.LOG_CONFIG: launch.LOGGING}
    return Plan(
        (Program(_PROGRAM, argv, env, files),), {f"{_PROGRAM}.{way}": (_PROGRAM,) for way in ("mail", "answers")}
    )
