"""Games of the unpatched server with Power TAC's sample brokers."""

import json
import lzma

import homes
import pytest
from browsers import browser  # noqa: F401
from services import serving
from stock_games import SHARED, needs_shared
from typer.testing import CliRunner

import gridfork
from gridfork.branching_env.powertac.replaying import importing, reading
from gridfork.cli import app
from gridfork.spy_broker.gridfork_pb2 import Arrival

pytestmark = needs_shared
BOOT = SHARED / "boot.xml"


def balances(name):
    return pytest.approx(json.loads((SHARED / "balances.json").read_text())[name], abs=1e-6, rel=0)


@pytest.fixture(scope="module")
def week(criu):
    return homes.answer("import", SHARED / "week.state.xz", "--boot", BOOT)


def test_a_week_imports_and_answers_a_what_if(week):
    assert (week["timeslot"], week["truncated"], week["cash"]) == (539, False, balances("week"))
    actions = {"buy": [{"type": "buy", "delivery": 505, "mwh": 20}], "nothing": []}
    request = {"timeslot": 500, "broker": "Alpha", "horizon": 6, "trials": 2, "actions": actions}
    result = homes.answer("evaluate", week["game"], "-", stdin=json.dumps(request))
    assert result["actions"]["buy"]["breakdown"]["wholesale"] < -20
    assert result["actions"]["nothing"]["digests"] == result["baseline"]["digests"]
    assert '("Alpha", "Beta")' in result["notes"][0]


def test_a_broker_of_an_imported_log_is_cloned(week, tmp_path):
    words = ["train", "clone", str(tmp_path), week["game"], "--broker", "Alpha", "--epochs", "10", "--json"]
    cloned = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)
    assert cloned["examples"] == 24 * (539 - 360)
    assert cloned["error"] < 0.6 * cloned["untrained_error"]


def test_the_page_and_rest_answer_a_what_if_on_it_as_python_does(week, browser):  # noqa: F811
    with serving() as service, browser.new_page() as page:
        page.set_default_timeout(240_000)
        page.goto(f"{service.url}/#/games/{week['game']}")
        page.locator(".chart.share .trace").first.wait_for(state="attached")
        page.get_by_label("As broker").select_option("Alpha")
        for label, value in (("Hours to play", "3"), ("Trials", "1")):
            page.get_by_label(label).fill(value)
        page.get_by_label("Timeslot", exact=True).fill("500")
        page.keyboard.press("Tab")
        page.get_by_role("button", name="Branch at timeslot 500").click()
        job = service.ask("/jobs/" + page.get_by_label("Link to this result").input_value().rpartition("/")[2])
        assert '("Alpha", "Beta")' in page.locator("main").inner_text()
    with gridfork.Game.open(week["game"]) as game, game.at(500) as snapshot:
        result = snapshot.evaluate(gridfork.Request(**job["request"]))
    assert result.to_dict()["actions"] == job["result"]["actions"]


def test_late_messages_import_without_snapshots():
    with gridfork.Game.import_log(SHARED / "late.state.xz", BOOT, engine="replay") as game:
        assert game.cash == balances("late")


def test_a_doubtful_place_is_tried_against_a_log_that_is_cut_short(criu, tmp_path, monkeypatch, caplog):
    text = lzma.decompress((SHARED / "late.state.xz").read_bytes())
    (tmp_path / "log").write_bytes(text[: text.index(b"TimeslotComplete::null::new::366") - 1000])
    stages = []

    def misread(*arguments):
        """The log settles nearly every place, so one is unsettled here: a tariff that was in time comes too late."""
        found = reading.read_log(*arguments)
        found.script.scenes[1].arrivals[0].phase = Arrival.END
        found.doubts[:] = [reading.Doubt(361, 0, Arrival.CLOCK), reading.Doubt(361, 1, Arrival.END)]
        return found

    monkeypatch.setattr(importing, "read_log", misread)
    before = set(homes.folder("").glob("*"))
    with importing.import_log(
        gridfork.Game, tmp_path / "log", BOOT, None, "criu", lambda title: stages.append(title) or (lambda *_: None)
    ) as game:
        assert (game.timeslot, game.last_timeslot, game.truncated) == (365, 365, True)
    assert stages == ["Reading the log", "Replaying", "Placing late messages", "Replaying"]
    assert "up to its last whole timeslot, 365" in caplog.text
    assert set(homes.folder("").glob("*")) - before == {homes.folder(game.id)}
