"""The gRPC client of one running server, which also watches the game's programs."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import grpc
from google.protobuf.message import Message as Protobuf

from gridfork.errors import BrokerError, LoginError, ServerError
from gridfork.snapshot.engine import Group
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker.launch import SERVER, Entrant, programs
from gridfork.spy_broker.watch import Watch

SERVER_TIMEOUT_S = 300
_LOG_LINES = 15
_REHEARSALS = 48  # the JVM compiles a method somewhat after its twentieth call
_OPTIONS = (
    ("grpc.use_local_subchannel_pool", 1),  # addresses repeat, and name another server each time
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_retries", 0),  # a Step must never be played twice
    ("grpc.enable_http_proxy", 0),
    ("grpc.http2.bdp_probe", 0),
    ("grpc.default_authority", "spy"),
)


class Spy:
    """Owns a group: `close` ends it. A call fails with the name of the program that crashed or hung."""

    def __init__(self, group: Group, entrants: Sequence[Entrant]) -> None:
        self.group = group
        self._brokers = programs(entrants)
        self._channel: grpc.Channel | None = None
        self._folder: int | None = None
        self._logging_in = False
        self._watch = Watch(self._abandon)

    def await_start(self) -> None:
        self._logging_in = True
        started = time.monotonic()
        while not (self.group.folder / SERVER / "ready").exists():
            self._check_programs()
            if time.monotonic() - started > SERVER_TIMEOUT_S:
                self._blame(SERVER, f"did not start within {SERVER_TIMEOUT_S} s")
            time.sleep(0.02)

    def rehearse(self) -> None:
        """Has the server compile its code for a new connection, which every copy would otherwise run cold."""
        for _ in range(_REHEARSALS):
            self.look()
            self.disconnect()

    def await_end(self) -> None:
        """For a bootstrap, whose server writes its record and exits."""
        started = time.monotonic()
        self.disconnect()
        while SERVER not in self.group.ended():
            if time.monotonic() - started > SERVER_TIMEOUT_S:
                self._blame(SERVER, f"did not end within {SERVER_TIMEOUT_S} s")
            time.sleep(0.02)

    def advance(self, step: pb.Step) -> pb.Turn:
        turn = self._call("Advance", step, pb.Turn)
        self._logging_in = False
        return turn

    def deliver(self, delivery: pb.Delivery) -> pb.Turn:
        return self._call("Deliver", delivery, pb.Turn)

    def look(self) -> pb.Status:
        return self._call("Look", pb.Empty(), pb.Status)

    def translate(self, given: pb.Translation) -> pb.Translation:
        return self._call("Translate", given, pb.Translation)

    def disconnect(self) -> None:
        """Needed before a freeze. The next call connects again."""
        if self._channel is not None:
            self._channel.close()
        if self._folder is not None:
            os.close(self._folder)
        self._channel = self._folder = None

    def close(self) -> None:
        self.disconnect()
        self.group.close()

    def _method[Reply: Protobuf](self, name: str, reply: type[Reply]) -> "grpc.UnaryUnaryMultiCallable[Any, Reply]":
        if self._channel is None:
            self.disconnect()  # an abandoned channel leaves its folder open
            # Through a descriptor, because a socket's path may have only 107 bytes.
            self._folder = os.open(self.group.folder / SERVER, os.O_PATH)
            self._channel = grpc.insecure_channel(f"unix:/proc/self/fd/{self._folder}/spy.sock", _OPTIONS)
        return self._channel.unary_unary(
            f"/gridfork.Spy/{name}", lambda each: each.SerializeToString(), reply.FromString
        )

    def _call[Reply: Protobuf](self, name: str, request: Protobuf, reply: type[Reply]) -> Reply:
        try:
            method = self._method(name, reply)
            with self._watch.over(self._checks()):
                return method(request)
        except grpc.RpcError as error:
            self._fail(error)
        except KeyboardInterrupt, SystemExit:
            self._abandon()
            raise

    def _abandon(self) -> None:
        """Ends any call. A signal can leave gRPC one that no thread serves, and closing then waits forever."""
        channel, self._channel = self._channel, None
        if channel is not None:
            threading.Thread(target=channel.close, daemon=True).start()

    def _checks(self) -> Iterator[None]:
        awaited, since = "", time.monotonic()
        while True:
            self._check_programs()
            if (now := self._awaited()) != awaited:
                awaited, since = now, time.monotonic()
            self._check_patience(awaited, time.monotonic() - since)
            yield

    def _awaited(self) -> str:
        """The program that the game waits for."""
        try:
            return self._program(self._method("Look", pb.Status)(pb.Empty(), timeout=5).waiting_for)
        except grpc.RpcError:
            return SERVER

    def _program(self, broker: str) -> str:
        return next((place for place, each in self._brokers.items() if each.name == broker), SERVER)

    def _check_programs(self) -> None:
        for program in sorted(self.group.ended()):
            self._blame(program, "ended before it logged in" if self._logging_in and program != SERVER else "crashed")

    def _check_patience(self, program: str, waited_s: float) -> None:
        broker = self._brokers.get(program)
        limit_s = broker.timeout_s if broker else SERVER_TIMEOUT_S
        if waited_s > limit_s:
            what = "log in" if broker and self._logging_in else "answer"
            self._blame(program, f"did not {what} within {limit_s:g} s" + (" (its timeout_s)" if broker else ""))

    def _fail(self, error: grpc.RpcError) -> NoReturn:
        if error.code() == grpc.StatusCode.ABORTED:
            metadata: dict[str, Any] = dict(error.trailing_metadata())  # type: ignore[arg-type]
            self._blame(self._program(metadata["broker-bin"].decode()), str(error.details()))
        self._blame(SERVER, f"failed: {error.details()}")

    def _blame(self, program: str, problem: str) -> NoReturn:
        problem += last_output(self.group, program)
        if program not in self._brokers:
            raise ServerError(f"the Power TAC server {problem}") from None
        raise (LoginError if self._logging_in else BrokerError)(self._brokers[program].name, problem) from None


def last_output(group: Group, program: str) -> str:
    """The end of an error's message: a program's last lines, if it wrote any."""
    try:
        # The program owns this name, and could have made it a link or a pipe.
        log = os.open(group.folder / program / "output.log", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        with os.fdopen(log, "rb") as file:
            file.seek(max(0, os.fstat(log).st_size - 8192))
            lines = file.read(8192).decode(errors="replace").splitlines()[-_LOG_LINES:]
    except OSError:
        return ""
    return ". Its last output:\n" + "\n".join(f"  {line}" for line in lines) if lines else ""
