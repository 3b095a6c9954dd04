"""The boot record: two weeks of the default broker's play, which every game starts from."""

import hashlib
import json
import logging
import re
from collections.abc import Mapping
from contextlib import closing
from datetime import UTC, datetime

from gridfork.errors import InputError, ServerError
from gridfork.files import folders
from gridfork.snapshot.engine import Engine
from gridfork.spy_broker import launch, weather, weather_files, xmlfile
from gridfork.spy_broker.client import Spy
from gridfork.spy_broker.gridfork_pb2 import Step
from gridfork.spy_broker.messages import FIRST_TIMESLOT, OPEN_TIMESLOTS

NOT_WHOLE = "boot: is not a whole Power TAC boot record"

_START = "common.competition.simulationBaseTime"
_CLOCK = {
    "timeslotLength": 60,
    "bootstrapTimeslotCount": 336,
    "bootstrapDiscardedTimeslots": 24,
    "timeslotsOpen": OPEN_TIMESLOTS,
    "deactivateTimeslotsAhead": 1,
}
_RECIPE = 1
"""Raised whenever a bootstrap would come out differently."""


def record(engine: Engine, properties: Mapping[str, str], weather_file: bytes | None) -> bytes:
    """The boot record for these settings, made on first need. It does not depend on a game's seed."""
    source = (hashlib.sha256(weather_file).hexdigest(), launch.RANDOMNESS[-1]) if weather_file else None
    name = hashlib.sha256(json.dumps([_RECIPE, sorted(properties.items()), source]).encode()).hexdigest()[:16]
    path = folders.cache() / "boot" / f"{name}.xml"
    if not path.exists():
        from filelock import FileLock

        path.parent.mkdir(exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                path.with_suffix(".new").write_bytes(_play(engine, properties, weather_file))
                path.with_suffix(".new").rename(path)
    return path.read_bytes()


def start_ms(boot: bytes) -> int:
    """When timeslot 0 begins."""
    match = re.search(rb"<simulationBaseTime>\s*<iMillis>(-?\d{1,13})<", boot)
    if match is None or not boot.rstrip().endswith(b"</powertac-bootstrap-data>"):
        raise InputError(NOT_WHOLE)
    return int(match[1])


def check(boot: bytes, properties: Mapping[str, str]) -> None:
    """A user's own record. The server takes its clock from the record, whatever the properties say."""
    start = start_ms(boot)
    root = xmlfile.parse(boot, NOT_WHOLE)
    game = root.find("config/competition")
    if game is None or root.find("bootstrap/market-bootstrap-data") is None:
        raise InputError(f"{NOT_WHOLE}: it lacks the competition or the market's history")
    for name, needed in _CLOCK.items():
        if game.get(name) != str(needed):
            raise InputError(f"boot: was made with {name} = {game.get(name)}, and Gridfork needs the stock {needed}")
    log = logging.getLogger("gridfork")
    if not (version := game.get("pomId", "unknown")).startswith("1.9."):
        log.warning("boot: was made by Power TAC %s, whose customers may not be those of 1.9.0", version)
    if _START in properties and new_start_ms(properties, None) != start:
        log.warning("server: %s has no effect, since the boot record starts on %s", _START, _date(start))


def new_start_ms(properties: Mapping[str, str], file: weather_files.WeatherFile | None) -> int:
    """When timeslot 0 of a new boot record would begin: on the date set, or else where the weather file begins."""
    if _START not in properties and file and file.start_ms is not None:
        return file.start_ms
    try:
        date = datetime.strptime(properties.get(_START, "2009-10-10"), "%Y-%m-%d")
    except ValueError:
        raise InputError(f"server.{_START}: should be a date such as 2009-10-10") from None
    return int(date.replace(tzinfo=UTC).timestamp()) * 1000


def _date(time_ms: int) -> str:
    return f"{datetime.fromtimestamp(time_ms / 1000, UTC):%Y-%m-%d}"


def _play(engine: Engine, properties: Mapping[str, str], weather_file: bytes | None) -> bytes:
    file = weather_files.read(weather_file) if weather_file else None
    start = new_start_ms(properties, file)
    properties = {**properties, _START: _date(start)}
    timeslots = range(FIRST_TIMESLOT)
    sky: weather.Weather = file.recorded(start, timeslots, weather.BOOT_KEY) if file else weather.Generated.at(0, start)
    plan = launch.bootstrap(properties)  # It may build the jars, which is announced first.
    logging.getLogger("gridfork").info("Making the boot record, once for these settings")
    with closing(Spy(engine.start(plan), ())) as spy:
        spy.await_start()
        for timeslot in timeslots:
            outlook, sky = sky.next(weather.BOOT_KEY)
            spy.advance(Step(weather=weather.messages(timeslot, outlook)))
        spy.await_end()
        boot = (spy.group.folder / launch.SERVER / launch.BOOT_FILE).read_bytes()
    if not boot.rstrip().endswith(b"</powertac-bootstrap-data>"):
        raise ServerError("the Power TAC server ended without writing a whole boot record")
    return boot
