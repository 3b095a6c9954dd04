"""The programs of a game: the server and each Java broker under our agent, and each command under a relay."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gridfork.snapshot.engine import GO, Plan, Program
from gridfork.spy_broker.runtime import Runtime, runtime

SERVER = "server"
RANDOMNESS = (1, 2)
"""The versions of keys, streams and weather. Any change to those adds one, since a record replays under its own."""

BOOT_FILE = "boot.xml"
SERVER_MAIN = "org.powertac.server.PowerTacServer"
BROKER_MAIN = "org.powertac.samplebroker.core.BrokerMain"
USERNAME = "samplebroker.core.powerTacBroker.username"
COMMAND_PATH = "/usr/local/bin:/usr/bin:/bin"
"""Where a command's program is looked for: what every engine shows it."""
RELAY_FILES = ("output.log", "seat.sock")
# Or the JDK's warnings about XStream and Netty would fill the last lines that an error quotes.
_PERMITS = ("--sun-misc-unsafe-memory-access=allow", "--enable-native-access=ALL-UNNAMED")
OPENS = (
    *_PERMITS,
    *(f"--add-opens=java.base/java.{each}=ALL-UNNAMED" for each in ("util", "lang", "lang.reflect", "text")),
    "--add-opens=java.desktop/java.awt.font=ALL-UNNAMED",
)
"""What XStream needs in a JVM without our agent."""

_CONFIG, LOG_CONFIG = "game.properties", "gridfork-log4j2.properties"
_GATE = "-Dgridfork.gate=true"
_IMAGE_HOME = "/powertac/broker"  # where Power TAC's published broker images work
_ENV = {"LANG": "C.UTF-8", "MALLOC_ARENA_MAX": "1"}
_JVM = (
    "-XX:-UsePerfData",  # a shared mapping under /tmp, which would tie branches together
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",  # every branch would redo the second tier's compiling, which costs more than it saves
    "-XX:+ExitOnOutOfMemoryError",
    # New code or classes would set off a full collection, which every branch of a snapshot just before it would repeat.
    *("-XX:SweeperThreshold=100", "-XX:MetaspaceSize=256m"),
    # Two kinds of page that a snapshot can do without: garbage left in place, and the JDK's archive, relocated.
    *("-XX:MarkSweepDeadRatio=0", "-XX:+UnlockDiagnosticVMOptions", "-XX:ArchiveRelocationMode=0"),
    "-XX:+IgnoreUnrecognizedVMOptions",  # an image's Java may lack some of these
    *("-Xrs", "-XX:+DisableAttachMechanism"),  # each spares a restore one thread
    "-Duser.timezone=UTC",
    f"-Dlog4j.configurationFile={LOG_CONFIG}",
    "-Dlog4j2.disable.jmx=true",
)
_EVERY_TIMESLOT = "org/powertac org/gridfork io/grpc com/google org/apache/commons/math3 com/joptimizer cern sun/nio/ch"
# That code is then compiled in the first day, and not by each branch. For all code, start-up would suffer.
_COMPILE_EARLY = (
    "-XX:CompileCommand=quiet",
    *(f"-XX:CompileCommand=CompileThresholdScaling,{package}/*.*,0.1" for package in _EVERY_TIMESLOT.split()),
)
_OWN_JDK = (*_PERMITS, *_COMPILE_EARLY)  # an image's Java may be too old for these
# A branch copies the whole young generation as it plays.
_SERVER_HEAP = ("-Xmn32m", "-Xms192m", "-Xmx1g")
_REFERENCE_HEAP = ("-Xmn8m", "-Xms48m", "-Xmx256m")
_RELAY_HEAP = ("-Xmn4m", "-Xms16m", "-Xmx128m")
_RELAY_MB = 256
LOGGING = b"""\
appender.out.type = Console
appender.out.name = out
appender.out.layout.type = PatternLayout
appender.out.layout.pattern = %p %c{1}: %m%n
rootLogger.level = error
rootLogger.appenderRef.out.ref = out
"""


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    files: Path
    """A folder whose entries appear in the program's own."""


@dataclass(frozen=True)
class Entrant:
    """A broker as the server sees it. Without a program it is a seat."""

    name: str
    reference: bool = False
    jar: Path | None = None
    image: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)
    memory_mb: int = 1024
    timeout_s: float = 60
    command: Command | None = None

    @property
    def has_program(self) -> bool:
        return bool(self.reference or self.jar or self.image or self.command)


def programs(entrants: Sequence[Entrant]) -> dict[str, Entrant]:
    """The brokers that have a program, by its name. The agent derives the same names from the login order."""
    return {f"broker{place}": each for place, each in enumerate(entrants, 1) if each.has_program}


def game(
    seed: int,
    timeslots: int,
    entrants: Sequence[Entrant],
    properties: Mapping[str, str],
    boot: bytes,
    randomness: int = RANDOMNESS[-1],
) -> Plan:
    java, brokers = runtime(), programs(entrants)
    server = _server(
        java,
        (_GATE, f"-Dgridfork.randomness={randomness}", f"-Dgridfork.piped={','.join(brokers)}"),
        ("--sim", f"--boot-data={BOOT_FILE}", "--brokers="),  # the agent fills in the names
        {**properties, "common.competition.fixedTimeslotCount": str(timeslots)},
    )
    server = _gated(server, {"seed": str(seed), "brokers": ",".join(each.name for each in entrants)}, {BOOT_FILE: boot})
    pipes = {f"{place}.{way}": (SERVER, place) for place in brokers for way in ("mail", "answers")}
    return Plan((server, *(_broker(java, seed, place, each) for place, each in brokers.items())), pipes)


def bootstrap(properties: Mapping[str, str]) -> Plan:
    return Plan((_server(runtime(), (), (f"--boot={BOOT_FILE}",), properties),))


def _gated(program: Program, values: Mapping[str, str], more: Mapping[str, bytes]) -> Program:
    """It starts up knowing nothing of its game, and then gets its files, and `values` as system properties."""
    late = {**program.files, **more, GO: properties_file({f"gridfork.{key}": each for key, each in values.items()})}
    return replace(program, files={LOG_CONFIG: late.pop(LOG_CONFIG)}, late=late)


def _server(
    java: Runtime, options: tuple[str, ...], arguments: tuple[str, ...], properties: Mapping[str, str]
) -> Program:
    settings = {**properties, "server.weatherService.blocking": "true"}
    return Program(
        SERVER,
        (
            *(
                str(java.java),
                *_JVM,
                *_OWN_JDK,
                *_SERVER_HEAP,
                f"-javaagent:{java.agent}=server",
                *options,
            ),
            *("-cp", _path(java.server_classpath), SERVER_MAIN),
            *(*arguments, "--config=server.properties"),
        ),
        _ENV,
        {"server.properties": properties_file(settings), LOG_CONFIG: LOGGING},
        (*java.java_reads, java.folder),
        mappable="all",
    )


def _broker(java: Runtime, seed: int, place: str, entrant: Entrant) -> Program:
    options: tuple[str, ...] = (*_JVM, f"-Dgridfork.place={place}")
    options += (_GATE if entrant.reference else f"-Dgridfork.seed={seed}",)
    options += () if entrant.image else _OWN_JDK
    if entrant.command:
        return _relay(java, options, place, entrant, entrant.command)
    options += (f"-javaagent:{java.agent}=broker",)
    settings = {**entrant.properties, USERNAME: entrant.name}
    files = {_CONFIG: properties_file(settings), LOG_CONFIG: LOGGING}
    reads = (*java.java_reads, java.folder)
    if entrant.reference:
        main = ("-cp", _path(java.reference_classpath), BROKER_MAIN)
        argv = (
            str(java.java),
            *options,
            *_REFERENCE_HEAP,
            *main,
            "--config",
            _CONFIG,
        )
        return _gated(Program(place, argv, _ENV, files, reads, mappable="all"), {"seed": str(seed)}, {})
    # With one identity hash for all objects, its hash maps iterate alike in every run.
    options += ("-XX:+UnlockExperimentalVMOptions", "-XX:hashCode=2", "-Xms32m", f"-Xmx{entrant.memory_mb}m")
    memory_bytes = (entrant.memory_mb + 1024) << 20
    if entrant.jar:
        argv = (str(java.java), *options, "-jar", str(entrant.jar), "--config", _CONFIG)
        return Program(place, argv, _ENV, files, (*reads, entrant.jar), memory_bytes=memory_bytes, mappable="jvm")
    return Program(
        place,
        ("--config", f"{_IMAGE_HOME}/{_CONFIG}"),
        {**_ENV, "JAVA_TOOL_OPTIONS": " ".join(f'"{option}"' for option in options)},
        files,
        (java.folder,),
        image=entrant.image,
        mounts={f"{_IMAGE_HOME}/{name}": name for name in (*files, "log")},
        memory_bytes=memory_bytes,
        mappable="jvm",
    )


def _relay(java: Runtime, options: tuple[str, ...], place: str, entrant: Entrant, command: Command) -> Program:
    # Netty would look for a network card to name the machine by, and complain in the broker's output.
    main = ("-Dio.netty.machineId=00:00:00:00:00:01", "-cp", str(java.agent), "org.gridfork.rpc.Relay")
    env = {"PATH": COMMAND_PATH, "GRIDFORK_PROTO": str(java.folder / "proto")}
    return Program(
        place,
        (str(java.java), *options, *_RELAY_HEAP, *main, entrant.name, str(command.files), *command.argv),
        _ENV | env,
        reads=(*java.java_reads, java.folder, command.files),
        memory_bytes=(entrant.memory_mb + _RELAY_MB) << 20,
        mappable="jvm",
    )


def properties_file(values: Mapping[str, str]) -> bytes:
    """A Java properties file in which every key and value stays text."""
    return "".join(f"{_escaped(key)}={_escaped(value)}\n" for key, value in values.items()).encode()


def _escaped(text: str) -> str:
    units = memoryview(text.encode("utf-16")).cast("H")[1:]
    return "".join(chr(unit) if chr(unit) in _PLAIN else f"\\u{unit:04x}" for unit in units)


_PLAIN = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-,")


def _path(jars: Sequence[Path]) -> str:
    return os.pathsep.join(map(str, jars))
