"""Games of the unpatched server with Power TAC's sample brokers."""

import json
import lzma

import homes
import pytest
from stock_games import SHARED, needs_shared

import gridfork
from gridfork.branching_env.powertac.replaying import importing, reading
from gridfork.spy_broker.gridfork_pb2 import Arrival

pytestmark = needs_shared
BOOT = SHARED / "boot.xml"


def balances(name):
    return pytest.approx(json.loads((SHARED / "balances.json").read_text())[name], abs=1e-6, rel=0)


def test_a_week_imports_and_answers_a_what_if(criu):
    game = homes.answer("import", SHARED / "week.state.xz", "--boot", BOOT)
    assert (game["timeslot"], game["truncated"], game["cash"]) == (539, False, balances("week"))
    actions = {"buy": [{"type": "buy", "delivery": 505, "mwh": 20}], "nothing": []}
    request = {"timeslot": 500, "broker": "Alpha", "horizon": 6, "trials": 2, "actions": actions}
    result = homes.answer("evaluate", game["game"], "-", stdin=json.dumps(request))
    assert result["actions"]["buy"]["breakdown"]["wholesale"] < -20
    assert result["actions"]["nothing"]["digests"] == result["baseline"]["digests"]
    assert '("Alpha", "Beta")' in result["notes"][0]


@pytest.mark.parametrize("name", ["late", "bonus"])
def test_late_messages_and_signup_bonuses_import_without_snapshots(name):
    with gridfork.Game.import_log(SHARED / f"{name}.state.xz", BOOT, engine="replay") as game:
        assert game.cash == balances(name)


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
