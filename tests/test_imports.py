"""What a game loads, and what a command says where an extra is not installed."""

import inspect
import re
import subprocess
import sys

import pytest

import gridfork
from gridfork import errors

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


def test_without_pettingzoo_the_error_names_the_python_that_has_it():
    done = python(
        "import sys, gridfork; sys.modules['pettingzoo'] = None; gridfork.make_env('offline', api='pettingzoo')"
    )
    assert re.search(r"SetupError: .*PettingZoo.*Python 3\.14", done.stderr)


@pytest.mark.parametrize("extra", ["learn", "ray", "stocks"])
def test_an_extra_without_builds_for_this_python_names_the_one_that_it_needs(extra, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", (3, 15, 0))
        advice = str(errors.missing_extra("this needs that", extra))
    assert ("needs Python 3.14, and this is 3.15" in advice) == (extra != "stocks")
    assert f"'gridfork[{extra}]'" in advice


def test_the_signatures_of_public_methods_can_be_inspected():
    """An annotation is evaluated only then, and fails if its name is imported for the type checker alone."""
    for kind in (getattr(gridfork, name) for name in gridfork.__all__):
        for _, method in inspect.getmembers(kind, inspect.isfunction):
            if method.__module__.startswith("gridfork"):
                inspect.signature(method)
