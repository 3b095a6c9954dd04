"""The baseline: the unpatched server with its own logging, JMS and wall clock, against two reference brokers."""

import functools
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean, median
from xml.etree import ElementTree

import psutil

from gridfork.bench.report import seconds
from gridfork.errors import ServerError
from gridfork.snapshot.engine import Engine, Group, Plan, Program
from gridfork.snapshot.runs import Run
from gridfork.spy_broker import boot, launch, weather
from gridfork.spy_broker.messages import FIRST_TIMESLOT, TIMESLOT_MS
from gridfork.spy_broker.runtime import runtime

_TIMESLOT_S = 0.5
_SPARE_TIMESLOTS = 200  # so that the game outlasts its snapshots


@dataclass(frozen=True)
class Costs:
    timeslot_ms: float
    """The mean time that the server logs for its own work."""
    snapshot_ms: float
    restore_ms: float
    """Until CRIU is done, whether or not the copy answers."""
    branch_mb: float


def measure(engine: Engine, timeslots: range) -> Costs:
    """Plays these timeslots, and then freezes the game with plain CRIU. `engine` must give it a network of its own."""
    count = timeslots.stop - FIRST_TIMESLOT
    with closing(Run()) as run:
        with closing(engine.start(_plan(boot.record(engine, {}, None), count + _SPARE_TIMESLOTS))) as group:
            elapsed = _logged_ms(group, count)[-len(timeslots) :]
            _suspend(group)
            snapshots = [seconds(functools.partial(group.freeze, run.path / str(each))) for each in range(3)]
        restores = []
        for _ in range(5):
            started = time.perf_counter()
            with closing(engine.restore(run.path / "0")) as copy:
                restores.append(time.perf_counter() - started)
                size = copy.private_bytes()
    return Costs(fmean(elapsed), 1000 * median(snapshots), 1000 * median(restores), size / 1e6)


def _suspend(group: Group) -> None:
    """The stock server ends a game that misses a timeslot, as in a dump. The next dump would find nothing to save."""
    for process in psutil.Process().children(recursive=True):
        if process.name() == "java" and Path(f"/proc/{process.pid}/cwd/..").samefile(group.folder):
            process.suspend()
    if group.ended():
        raise ServerError("the unpatched game ended before it could be frozen")


def _logged_ms(group: Group, count: int) -> list[int]:
    time.sleep(count * _TIMESLOT_S)  # reading the log meanwhile would slow the server
    deadline = time.monotonic() + 120 + 3 * count * _TIMESLOT_S
    while True:
        log = b"".join(each.read_bytes() for each in (group.folder / launch.SERVER).glob("log/powertac-sim*.trace"))
        if len(elapsed := re.findall(rb"Elapsed time: (\d+)", log)) >= count:
            return list(map(int, elapsed[:count]))
        if group.ended() or time.monotonic() > deadline:
            raise ServerError(f"the unpatched server played {len(elapsed)} of {count} timeslots")
        time.sleep(2)


def server(record: bytes, timeslots: int, names: Iterable[str], settings: Mapping[str, str], days: int = 90) -> Program:
    """It waits for these brokers, and then plays two timeslots a second. It has weather for `days` from the boot's."""
    usual = {
        "common.competition.fixedTimeslotCount": str(timeslots),
        "common.competition.simulationTimeslotSeconds": str(_TIMESLOT_S),
        "server.weatherService.weatherData": "weather.xml",
    }
    return _program(
        launch.SERVER,
        # Other modules ship a log4j2.xml too, and the first one counts.
        sorted(runtime().server_classpath, key=lambda jar: not jar.name.startswith("server-main")),
        [launch.SERVER_MAIN, "--sim", "--boot-data=boot", f"--brokers={','.join(names)}"],
        {
            "boot": record,
            "config": launch.properties_file({**usual, **settings}),
            "weather.xml": _weather_xml(boot.start_ms(record), days * 24),
        },
    )


def broker(name: str, settings: Mapping[str, str]) -> Program:
    """The reference broker, unpatched too."""
    config = launch.properties_file({launch.USERNAME: name, **settings})
    return _program(name, runtime().reference_classpath, [launch.BROKER_MAIN], {"config": config})


def _plan(record: bytes, timeslots: int) -> Plan:
    names = ("north", "south")
    return Plan((server(record, timeslots, names, {}), *(broker(name, {}) for name in names)))


def _program(name: str, jars: Iterable[Path], arguments: list[str], files: dict[str, bytes]) -> Program:
    java, path = runtime(), ":".join(map(str, jars))
    argv = (str(java.java), *launch.OPENS, "-Xmx1g", "-cp", path, *arguments, "--config", "config")
    return Program(name, argv, files=files, reads=(*java.java_reads, java.folder))


def _weather_xml(start_ms: int, timeslots: int) -> bytes:
    root = ElementTree.Element("data")
    reports, forecasts = (ElementTree.SubElement(root, name) for name in ("weatherReports", "weatherForecasts"))
    sky = weather.Generated.at(0, start_ms)
    for timeslot in range(timeslots):
        outlook, sky = sky.next(weather.BOOT_KEY)
        date = f"{datetime.fromtimestamp((start_ms + timeslot * TIMESLOT_MS) / 1000, UTC):%Y-%m-%d %H}:00"
        for lead, row in enumerate(outlook.tolist()):
            values = dict(zip(("temp", "windspeed", "winddir", "cloudcover"), map(str, row), strict=True))
            if lead:
                ElementTree.SubElement(forecasts, "weatherForecast", values, origin=date, id=str(lead))
            else:
                ElementTree.SubElement(reports, "weatherReport", values, date=date)
    return bytes(ElementTree.tostring(root))
