"""What a broker in another language costs: the Node example in the place of the Java reference broker."""

import functools
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from gridfork import Game, Scenario
from gridfork.bench import common
from gridfork.bench.common import WARM
from gridfork.bench.report import Figure, seconds
from gridfork.errors import SetupError

_EXAMPLE = Path(__file__).parents[2] / "examples/node"
_TIMESLOTS = 60
_REPEATS = 9
_UNITS = {"a timeslot": "ms", "a snapshot": "ms", "a restore": "ms", "a new branch's own memory": "MB"}


def command() -> list[Figure]:
    if not (_EXAMPLE.exists() and shutil.which("npm")):
        raise SetupError("this benchmark needs npm, and a checkout of Gridfork for its examples/node")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(_EXAMPLE, folder, symlinks=True, dirs_exist_ok=True)
        subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit"], cwd=folder, check=True, capture_output=True)
        scenario = Scenario.load(Path(folder, "scenario.toml"))
        ours = _costs(scenario.model_copy(update={"timeslots": 1440}))
    return [
        Figure(f"{name}, with a Node broker", value, unit, java, "a second Java broker instead")
        for (name, unit), value, java in zip(_UNITS.items(), ours, _costs(common.scenario(scenario.seed)), strict=True)
    ]


def _costs(scenario: Scenario) -> tuple[float, ...]:
    with Game.start(scenario, engine="criu") as game:
        game.run_to(WARM)
        timeslot_s = seconds(functools.partial(game.run, _TIMESLOTS)) / _TIMESLOTS
        started = time.perf_counter()
        snapshot = game.snapshot()
        snapshot_s = time.perf_counter() - started
    with snapshot:
        restores = []
        for _ in range(_REPEATS):
            started = time.perf_counter()
            with snapshot.branch() as branch:
                restores.append(time.perf_counter() - started)
                private_bytes = branch.private_bytes
    return 1000 * timeslot_s, 1000 * snapshot_s, 1000 * median(restores), private_bytes / 1e6


PARTS = [command]
