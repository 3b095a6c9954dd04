"""The baseline: the unpatched server with its own logging, JMS and wall clock, against two reference brokers."""

import re
import time
from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from xml.etree import ElementTree

from gridfork.errors import ServerError
from gridfork.snapshot.engine import Engine, Plan, Program
from gridfork.spy_broker import boot, launch, weather
from gridfork.spy_broker.messages import FIRST_TIMESLOT, TIMESLOT_MS
from gridfork.spy_broker.runtime import runtime

_TIMESLOT_S = 0.5


def own_work_s(engine: Engine, timeslots: range) -> float:
    """The mean time that the server logs for these timeslots. `engine` must give it a network of its own."""
    record = boot.record(engine, {}, None)
    count = timeslots.stop - FIRST_TIMESLOT
    with closing(engine.start(_plan(record, count))) as group:
        deadline = time.monotonic() + 120 + 4 * count * _TIMESLOT_S
        while not group.ended() and time.monotonic() < deadline:
            time.sleep(0.5)
        log = b"".join(each.read_bytes() for each in (group.folder / launch.SERVER).glob("log/powertac-sim*.trace"))
    elapsed = re.findall(rb"Elapsed time: (\d+)", log)
    if len(elapsed) != count:
        raise ServerError(f"the unpatched server played {len(elapsed)} of {count} timeslots")
    return fmean(map(int, elapsed[-len(timeslots) :])) / 1000


def _plan(record: bytes, timeslots: int) -> Plan:
    java, names = runtime(), ("north", "south")

    def program(name: str, jars: Iterable[Path], arguments: list[str], files: dict[str, bytes]) -> Program:
        argv = (
            str(java.java),
            *launch.OPENS,
            "-Xmx1g",
            "-cp",
            ":".join(map(str, jars)),
            *arguments,
            "--config",
            "config",
        )
        return Program(name, argv, files=files, reads=(*java.java_reads, java.folder))

    settings = {
        "common.competition.fixedTimeslotCount": str(timeslots),
        "common.competition.simulationTimeslotSeconds": str(_TIMESLOT_S),
        "server.weatherService.weatherData": "weather.xml",
    }
    server = program(
        launch.SERVER,
        # Other modules ship a log4j2.xml too, and the first one counts.
        sorted(java.server_classpath, key=lambda jar: not jar.name.startswith("server-main")),
        [launch.SERVER_MAIN, "--sim", "--boot-data=boot", f"--brokers={','.join(names)}"],
        {
            "boot": record,
            "config": launch.properties_file(settings),
            "weather.xml": _weather_xml(boot.start_ms(record), 90 * 24),
        },
    )
    brokers = [
        program(
            name,
            java.reference_classpath,
            [launch.BROKER_MAIN],
            {"config": launch.properties_file({launch.USERNAME: name})},
        )
        for name in names
    ]
    return Plan((server, *brokers))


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
