import subprocess
import sys
from importlib.metadata import version

from core.toy_market import Buy, Earn, ask

from gridfork import terminal
from gridfork.branching_env.core import words
from gridfork.terminal import tables


def test_users_names_are_neither_markup_nor_escapes(capsys):
    name = "[/b]:x:\x1b[2J\x9b"
    tables.print_result(ask({name: [Earn(mean=1)]}))
    printed = capsys.readouterr().out
    assert r"[/b]:x:\x1b[2J\x9b" in printed
    assert not {"\x1b", "\x9b"} & set(printed)


def test_the_table_ranks_actions_and_tells_of_refusals(capsys):
    tables.print_result(ask({"lose": [Earn(mean=-2)], "nothing": [], "much": [Buy(units=60)]}))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert [line for line in lines if line.startswith(("much", "nothing", "lose"))] == [
        "much +100 +100 to +100 gains stock",
        "nothing 0 0 to 0 no effect",
        "lose -2 -2 to -2 loses trade",
    ]
    assert lines[-1].endswith("in 8 of 8 futures. Move [0], partial at timeslot 10: only 50 on offer")


def test_the_verdict_agrees_with_a_table_in_which_every_action_loses():
    result = ask({name: [Earn(mean=-1, spread=0.8)] for name in "abcdefgh"})
    assert set(words.columns(result)["Reading"]) == {"loses"} and not result.decisive
    assert "Each loses by its own interval" in words.verdict(result)


def test_progress_and_a_policys_prints_stay_off_stdout(capsys):
    with terminal.working() as stage:
        stage("Playing")(3, 3)
        print("thinking")
    assert tuple(capsys.readouterr()) == ("", "Playing: 3 of 3\nthinking\n")


def test_help_loads_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "gridfork", "--help"], capture_output=True, text=True, check=True
    )
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "evaluate" in done.stdout
    assert loaded & {"typer", "numpy", "grpc", "pydantic", "fastapi"} == {"typer"}


def test_the_release_and_short_help_are_given():
    def printed(*arguments):
        return subprocess.check_output([sys.executable, "-m", "gridfork", *arguments], text=True)

    assert printed("--version") == f"gridfork {version('gridfork')}\n"
    assert printed("games", "show", "-h").startswith("Usage: gridfork games show")
