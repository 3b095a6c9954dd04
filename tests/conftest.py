"""One warm game on the real server and real CRIU, which most tests share and only ever branch."""

import os
import signal
import time

import jars
import pytest
from games import WARM, scenario
from hypothesis import HealthCheck, settings

import gridfork
from gridfork.snapshot import engines

# Every run tries the same examples, so that a failure repeats.
settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")

LONGEST = (
    *("manual", "new_games", "learning", "commands", "shared_games", "compete", "cluster", "failures", "engines"),
    *("review", "exactness", "interventions", "store", "traders", "valuation", "sb3", "page", "rest", "seats"),
    *("protocol", "wheel", "faults", "openapi", "compare", "forecasting", "randomness", "inputs"),
)


def pytest_collection_modifyitems(items):
    """The longest files begin first, so that the workers end together. xdist's own order is by the number of tests."""
    places = {f"test_{name}": place for place, name in enumerate(LONGEST)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell's background job ignores SIGINT and hands that on, which would defeat the tests of Ctrl-C."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("home")
        patch.setenv("GRIDFORK_HOME", str(folder))
        yield folder


@pytest.fixture(scope="session")
def criu():
    """A machine without CRIU skips these tests, except in CI."""
    if problem := engines.probe("criu"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"CRIU does not work here: {problem}")


@pytest.fixture(scope="session")
def played(criu):
    """The shared game, played without a break to its end, and its snapshot at WARM."""
    with gridfork.Game.start(scenario(), engine="criu") as game:
        game.run_to(WARM)
        snapshot = game.snapshot()
        digests = {}
        while game.timeslot < game.last_timeslot:
            game.run(1)
            digests[game.timeslot] = game.digest
    with snapshot:
        yield game, snapshot, digests, time.monotonic()


@pytest.fixture(scope="session")
def snapshot(played):
    return played[1]


@pytest.fixture(scope="session")
def game_id(played):
    return played[0].id


@pytest.fixture(scope="session")
def digests(played):
    """The uninterrupted game's digest at each timeslot after WARM."""
    return played[2]


@pytest.fixture(scope="session")
def played_at(played):
    """A moment after the snapshot was made."""
    return played[3]


@pytest.fixture(scope="session")
def quirky(tmp_path_factory):
    """A scenario's entry for somebody else's broker: `quirky("crash", at=363)`."""
    jar = jars.quirky(tmp_path_factory.mktemp("jar"))
    return lambda quirk, at=0, **more: {"jar": jar, "properties": {"quirk": quirk, "at": at}, **more}
