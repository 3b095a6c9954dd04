"""The boot record: two weeks of the default broker's play, which every game starts from."""

import hashlib
import json
import logging
import re
from collections.abc import Mapping
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from gridfork import folders
from gridfork.errors import InputError, ServerError
from gridfork.snapshot.engine import Engine
from gridfork.spy_broker import launch, weather
from gridfork.spy_broker.client import Spy
from gridfork.spy_broker.gridfork_pb2 import Step
from gridfork.spy_broker.messages import FIRST_TIMESLOT

_START = "common.competition.simulationBaseTime"
_RECIPE = 1
"""Raised whenever a bootstrap would come out differently."""


def record(engine: Engine, properties: Mapping[str, str], weather_file: Path | None) -> bytes:
    """The boot record for these settings, made on first need. It does not depend on a game's seed."""
    source = hashlib.sha256(weather_file.read_bytes()).hexdigest() if weather_file else None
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
    match = re.search(rb"<simulationBaseTime>\s*<iMillis>(\d+)<", boot)
    if match is None or not boot.rstrip().endswith(b"</powertac-bootstrap-data>"):
        raise InputError("boot: is not a whole Power TAC boot record")
    return int(match[1])


def _play(engine: Engine, properties: Mapping[str, str], weather_file: Path | None) -> bytes:
    try:
        start = int(datetime.strptime(properties.get(_START, "2009-10-10"), "%Y-%m-%d").replace(tzinfo=UTC).timestamp())
    except ValueError:
        raise InputError(f"server.{_START}: should be a date such as 2009-10-10") from None
    timeslots = range(FIRST_TIMESLOT)
    sky: weather.Weather = (
        weather.Recorded.read(weather_file, start * 1000, timeslots)
        if weather_file
        else weather.Generated.at(0, start * 1000)
    )
    logging.getLogger("gridfork").info("Making the boot record, once for these settings")
    with closing(Spy(engine.start(launch.bootstrap(properties)), ())) as spy:
        spy.await_start()
        for timeslot in timeslots:
            outlook, sky = sky.next(weather.BOOT_KEY)
            spy.advance(Step(weather=weather.messages(timeslot, outlook)))
        spy.await_end()
        boot = (spy.group.folder / launch.SERVER / launch.BOOT_FILE).read_bytes()
    if not boot.rstrip().endswith(b"</powertac-bootstrap-data>"):
        raise ServerError("the Power TAC server ended without writing a whole boot record")
    return boot
