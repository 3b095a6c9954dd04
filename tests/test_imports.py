"""What a game loads, and what a command says where an extra is not installed."""

import subprocess
import sys

import pytest

HEAVY = {"gymnasium", "keras", "pandas", "pettingzoo", "ray", "tensorflow", "torch"}

PLAY = """
import sys
import gridfork

brokers = {name: {"policy": name} for name in ("simple", "thesis", "random", "forecasting")}
with gridfork.Game.start(gridfork.Scenario(seed=1, brokers=brokers), keep=False) as game:
    game.run(1)
    game.snapshot().evaluate(broker="simple", actions={"cheap": [gridfork.Tariff(price=0.1)]}, horizon=1, trials=1)
print(*sys.modules)
gridfork.Learned()
print(*sys.modules)
"""

WITHOUT_TENSORFLOW = "import sys; sys.modules['tensorflow'] = None; from gridfork.cli import main; main()"

INTERRUPTED = """
import runpy, signal, sys
sys.addaudithook(lambda event, details: (event, *details[:1]) == ("import", "typer") and signal.raise_signal(2))
runpy.run_module("gridfork", run_name="__main__")
"""


def python(*words, **options):
    return subprocess.run([sys.executable, "-c", *words], capture_output=True, text=True, **options)


def test_playing_and_evaluating_load_no_library_for_learning(criu):
    playing, with_a_network = (
        HEAVY.intersection(each.split()) for each in python(PLAY, check=True).stdout.splitlines()
    )
    assert playing == set()
    assert with_a_network == {"gymnasium"}  # Its spaces say what a saved policy's outputs mean.


def test_ctrl_c_while_a_command_loads_prints_nothing():
    done = python(INTERRUPTED, "games")
    assert (done.returncode, done.stderr) == (130, "")


@pytest.mark.parametrize("words", [("policy", "run"), ("clone", "run", "GAME", "--broker", "me"), ("forecaster",)])
def test_training_names_its_extra_before_it_does_anything(words, tmp_path):
    done = python(WITHOUT_TENSORFLOW, "train", *words, cwd=tmp_path)
    assert done.returncode == 1 and "[learn]" in done.stderr and "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())
