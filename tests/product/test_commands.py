"""The command line, in other processes, on real games."""

import json
import lzma
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import homes
import pytest
from games import WARM
from grpc._channel import _UnaryUnaryMultiCallable
from homes import answer, command

import gridfork
from gridfork import Game, InputError, Scenario

pytestmark = pytest.mark.usefixtures("own_home")

SHARED = Path(__file__).parents[3] / "shared/games"
SEAT = 'seed = 1\n[brokers.me]\npolicy = "manual"\n'
POLICY = """
import gridfork

class Chatty(gridfork.Policy):
    def act(self, observation):
        print("thinking aloud")
        if observation.timeslot == 366:
            raise KeyError("no price")
        return [gridfork.Buy(delivery=observation.timeslot + 2, mwh=1)]
"""


def request(timeslot=WARM, **changes):
    actions = {"buy": [{"type": "buy", "delivery": timeslot + 2, "mwh": 20}]}
    return {"timeslot": timeslot, "broker": "me", "horizon": 3, "trials": 2, "actions": actions, **changes}


def refusal(done):
    """The one message of a command that was given bad input."""
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert "Traceback" not in done.stderr
    assert done.stderr.count("error: ") == 1
    return done.stderr.partition("error: ")[2]


def test_the_public_names():
    promised = {"Game", "Snapshot", "Scenario", "Request", "Result", "Policy", "Observation", "Move", "Buy", "Sell"}
    assert promised <= set(gridfork.__all__)
    imported = {}
    exec("from gridfork import *", imported)
    assert imported.keys() - {"__builtins__"} == set(gridfork.__all__) <= set(dir(gridfork))
    assert not hasattr(gridfork, "Session")


def test_a_game_is_played_resumed_and_stopped_by_its_policy(criu, tmp_path):
    (tmp_path / "chatty.py").write_text(POLICY)
    (scenario := tmp_path / "scenario.toml").write_text(
        'seed = 3\ntimeslots = 20\n[brokers."<script>"]\npolicy = "chatty:Chatty"\n'
        '[brokers."Zoë B"]\nbuiltin = "reference"\n[brokers."=1+1"]\npolicy = "simple"\n',
        encoding="utf-8",
    )
    played = answer("play", scenario, "--to", 363)
    game = played["game"]
    assert list(played["cash"]) == ["default broker", "<script>", "Zoë B", "=1+1"]
    assert all(played["cash"].values())
    with Game.open(game) as recorded, recorded.at(363) as snapshot, snapshot.branch() as branch:
        assert (recorded.digest, recorded.cash) == (played["digest"], played["cash"])
        branch.run(3)

    failed = command("play", "--resume", game)
    assert failed.returncode == 1
    assert "broker '<script>' failed at timeslot 366: its policy raised KeyError('no price')" in failed.stderr
    assert 'chatty.py", line 8' in failed.stderr
    shown = answer("games", "show", game)
    assert (shown["timeslot"], shown["digest"], shown["snapshots"]) == (366, branch.digest, [363])
    assert all(name in command("games", "show", game).stdout for name in played["cash"])
    assert "--to: should be a timeslot from 366 to 379" in refusal(command("play", "--resume", game, "--to", 365))


def test_evaluate_answers_as_python_does(source, snapshot, tmp_path):
    game = homes.copy(source, WARM + 9)
    (file := tmp_path / "request.json").write_text(json.dumps(request()))
    assert answer("evaluate", game, file) == snapshot.evaluate(**request()).to_dict() | {"game": game}
    assert "95% interval" in command("evaluate", game, file).stdout

    with snapshot.branch() as branch:
        branch.run(3)
        with branch.snapshot() as later:
            expected = later.evaluate(**request(WARM + 3)).to_dict() | {"game": game}
    assert answer("evaluate", game, "-", stdin=json.dumps(request(WARM + 3))) == expected
    assert answer("games", "show", game)["snapshots"] == [WARM, WARM + 3]


def test_a_timeslot_before_any_snapshot_is_replayed_from_the_start(source, played):
    result = answer("evaluate", homes.copy(source), "-", stdin=json.dumps(request(363, trials=1, futures="actual")))
    assert result["baseline"]["digests"] == [played[0]._history[366].digest]


def test_games_are_listed_pinned_and_deleted(source):
    assert answer("games") == {"games": []}
    kept, doomed = homes.copy(source), homes.copy(source)
    assert answer("games", "pin", kept) == {"game": kept, "pinned": True}
    assert {each["game"]: each["spared"] for each in answer("games")["games"]} == {kept: [WARM], doomed: []}
    answer("games", "unpin", kept)
    assert answer("games", "delete", doomed) == {"game": doomed, "deleted": True}
    assert [(each["game"], each["pinned"]) for each in answer("games")["games"]] == [(kept, False)]
    assert doomed in refusal(command("games", "show", doomed))
    assert "no game has the id" in refusal(command("games", "delete", ".."))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"broker": "rivl"}, 'broker: "rivl" is not in this game; did you mean "rival"?'),
        ({"timeslot": WARM + 1}, f"timeslot: should be from 360 to {WARM}"),
        ({"actions": {"a": [{"type": "buy", "delivery": WARM, "mwh": 1}]}}, f'["a"][0].delivery: {WARM} is closed'),
        ({"actions": {"a": [{"type": "buy", "delivery": WARM + 1, "mwh": float("nan")}]}}, '["a"][0].mwh: '),
    ],
)
def test_a_bad_request_is_refused(source, changes, message):
    assert message in refusal(command("evaluate", homes.copy(source), "-", stdin=json.dumps(request() | changes)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = ", "is not TOML"),
        (SEAT.replace("seed = 1", "seed = nan"), "seed: "),
        ("timeslot = 5\n" + SEAT, 'timeslot: unknown key; did you mean "timeslots"?'),
        (SEAT + 'jar = "x.jar"', 'brokers["me"]: needs exactly one of'),
        (SEAT + '[brokers.x]\njar = "~nobody-here/x.jar"', 'brokers["x"].jar: there is no file'),
        (SEAT + '[brokers.x]\njar = "scenario.toml"', 'brokers["x"].jar: scenario.toml is not a jar'),
        (SEAT.replace("manual", "simpel"), 'brokers["me"].policy: "simpel" is unknown; did you mean "simple"?'),
        (SEAT.replace("manual", "absent:Mine"), "No module named 'absent'"),
        (SEAT.replace("manual", "os:abort"), "is not a subclass of gridfork.Policy"),
        (SEAT.replace("manual", "json:Mine"), 'json.py is hidden by another module named "json"'),
        ('boot = "scenario.toml"\n' + SEAT, "boot: is not a whole Power TAC boot record"),
        ('weather = "scenario.toml"\n' + SEAT, "weather: has no header with a column such as"),
        (SEAT + "[server]\ncommon.competition.timeslotLength = 5", "Gridfork itself sets"),
    ],
)
def test_a_broken_scenario_is_refused(own_home, tmp_path, monkeypatch, text, message):
    monkeypatch.setattr("sys.path", list(sys.path))
    (tmp_path / "json.py").touch()
    (scenario := tmp_path / "scenario.toml").write_text(text)
    with pytest.raises(InputError) as caught:
        Game.start(scenario)
    assert message in str(caught.value)
    assert not list(own_home.glob("games/*"))


def test_a_jar_that_never_logs_in_leaves_no_game(criu, own_home, quirky, tmp_path):
    (scenario := tmp_path / "scenario.toml").write_text(
        f'seed = 1\n[brokers.them]\njar = "{quirky("shy")["jar"]}"\ntimeout_s = 4\nproperties.quirk = "shy"\n'
    )
    assert "--to: should be" in refusal(command("play", scenario, "--to", 5000))
    assert "scenario: cannot open" in refusal(command("play", tmp_path / "absent.toml"))
    assert refusal(command("play", scenario)).startswith("broker 'them' did not log in within 4 s")
    assert not list(own_home.glob("games/*"))


@pytest.mark.timeout(120)
def test_a_signal_in_the_midst_of_starting_a_call_does_not_hang(snapshot, monkeypatch):
    blocking = _UnaryUnaryMultiCallable._blocking

    def interrupted(method, *arguments, **options):
        def start(*details, channel=method._channel):
            channel.segregated_call(*details)
            raise KeyboardInterrupt

        method._channel = SimpleNamespace(segregated_call=start)
        return blocking(method, *arguments, **options)

    with snapshot.branch() as branch, pytest.raises(KeyboardInterrupt):
        monkeypatch.setattr(_UnaryUnaryMultiCallable, "_blocking", interrupted)
        branch.run(1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_a_record_and_nothing_else(source, digests, number):
    game = homes.copy(source)
    record = homes.folder(game) / "timeslots.jsonl"
    size = record.stat().st_size
    words = ["env", "--default-signal", *homes.GRIDFORK, "play", "--resume", game]  # a background job ignores SIGINT
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as player:
        homes.until(lambda: record.stat().st_size > size)
        player.send_signal(number)
        assert "Traceback" not in player.stderr.read()
    assert player.returncode == 128 + number
    with Game.open(game) as recorded:
        assert recorded.digest == digests[recorded.timeslot]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("accounting.accountingServise.bankInterest", 0.1, 'did you mean "accounting.accountingService.bankInterest"'),
        ("accounting.accountingService.bankIntrest", 0.1, 'did you mean "accounting.accountingService.bankInterest"'),
        ("accounting.accountingService.bankInterest", "high", 'cannot read "high"'),
        ("genco.cpGenco.pSigma", "0,2", 'takes one number, and Power TAC would read "0,2" as 0;'),
    ],
)
def test_a_property_that_the_server_would_ignore_is_refused(key, value, message):
    with pytest.raises(InputError, match=f"^server: .*{message}"):
        Game.start(Scenario(seed=1, brokers={"me": {"policy": "manual"}}, server={key: value}))


@pytest.mark.skipif(not SHARED.exists(), reason="../shared, with a stock server's weather and boot record, is absent")
def test_weather_boot_and_server_properties_are_used(tmp_path):
    xml = lzma.decompress((SHARED / "weather.xml.xz").read_bytes())
    (tmp_path / "weather.xml").write_bytes(xml)
    (scenario := tmp_path / "scenario.toml").write_text(
        f'timeslots = 24\nweather = "weather.xml"\nboot = "{SHARED / "boot.xml"}"\n{SEAT}'
        "[server]\ntariffmarket.tariffMarketService.publicationFee = -123\n"
        # The server reads these two, though its own list of properties leaves them out.
        "genco.cpGenco.pSigma = 0.2\ncustomer.model.battery.b1.capacityKWh = 50\n"
        "genco.cpGenco.coefficients = [0.007, 0.1, 16.0]\n"
    )
    with Game.start(scenario) as game:
        reports = {each.weather_report.current_timeslot: each.weather_report for each in game.observe("me").messages}
        game.apply("me", [gridfork.Tariff(price=5)])
        game.run(1)
        assert game.cash["me"] == pytest.approx(-123, abs=0.1)
    row = ElementTree.fromstring(xml).find(".//weatherReport[@date='2009-10-25 00:00']")
    assert (reports[360].temperature, reports[360].wind_speed) == (float(row.get("temp")), float(row.get("windspeed")))
    assert (homes.folder(game.id) / "boot.xml").read_bytes() == (SHARED / "boot.xml").read_bytes()
