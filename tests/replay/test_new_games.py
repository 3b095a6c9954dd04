"""Games that the unpatched server plays here and now, on its own seeds, against brokers that ignore its clock."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import homes
import pytest
import stock_games

import gridfork
from gridfork.snapshot import engines
from gridfork.spy_broker import boot, launch
from gridfork.spy_broker.gridfork_pb2 import Arrival

TIMESLOTS = 28
SETTINGS = {"distributionutility.distributionUtilityService.assessmentInterval": "12"}
"""So that a short game has capacity fees."""


@pytest.fixture(scope="module")
def stock(criu, tmp_path_factory):
    """The folder of the logs, and the final balances that the server printed for each."""
    folder, engine = tmp_path_factory.mktemp("stock"), engines.choose("criu").engine
    jar, record = stock_games.rowdy_jar(folder), boot.record(engine, {}, None)
    (folder / "boot.xml").write_bytes(record)
    (folder / "config").write_bytes(launch.properties_file({**SETTINGS, "server.logService.unheardOf": "1"}))

    def play(name, bonus):
        brokers = [stock_games.rowdy(each, jar, seed=seed, bonus=bonus) for seed, each in enumerate(("north", "south"))]
        return stock_games.play(engine, record, TIMESLOTS, brokers, SETTINGS, folder / name)

    with ThreadPoolExecutor() as pool:
        plain, bonus = pool.map(play, ("plain", "bonus"), (0, 50))
    return folder, {"plain": plain, "bonus": bonus}


def imported(stock, name):
    folder, balances = stock
    game = gridfork.Game.import_log(folder / name, folder / "boot.xml", folder / "config")
    with game:
        assert game.cash == pytest.approx(balances[name], abs=1e-6, rel=0)
    return game


@pytest.fixture(scope="module")
def plain(stock):
    return imported(stock, "plain")


@pytest.fixture(scope="module")
def bonus(stock):
    return imported(stock, "bonus")


@pytest.fixture(scope="module")
def past(bonus):
    """From the record alone: nothing of the import is still running."""
    with gridfork.Game.open(bonus.id) as game, game.at(372) as snapshot:
        yield snapshot


def test_the_patch_changes_no_rule(plain):
    """On the stock game's seeds, weather and messages, and with nothing else taken from it, the cash is the same."""
    assert plain.timeslot >= 360 + TIMESLOTS - 1
    assert not any(scene.lotteries for scene in plain._stage.script.content.scenes)
    moved = plain.data.ledger().query("amount != 0").account
    assert set(moved) >= {"wholesale", "retail", "tariff fees", "balancing", "distribution", "interest"}


def test_late_messages_and_signup_bonuses_import_together(bonus):
    scenes = bonus._stage.script.content.scenes
    assert any(lottery.last for scene in scenes for lottery in scene.lotteries)
    assert sum(each.phase != Arrival.CLOCK for scene in scenes for each in scene.arrivals) > 20
    assert set(bonus.data.orders().broker) == {"default broker", "north", "south"}


def test_a_branch_without_moves_is_the_recorded_game(bonus, past):
    with past.branch() as branch:
        branch.run_to(bonus.timeslot)
        assert (branch.digest, branch.cash) == (bonus.digest, bonus.cash)
    with past.branch(trial=0) as branch:
        branch.run(2)
        assert branch.digest != bonus._history[374].digest


def extra_orders(branch, record, broker):
    """What a broker ordered beyond its recorded messages, as MWh to buy."""
    orders = branch.data.orders().query("broker == @broker")
    orders = orders[~orders.id.isin(record.data.orders().id)]
    return orders.mwh.where(orders.side == "buy", -orders.mwh)


def test_recorded_brokers_trade_the_difference_that_a_tariff_makes(bonus, past):
    with past.branch() as branch:
        branch.apply("north", [gridfork.Tariff(price=0.001)])
        branch.run_to(384)
        assert extra_orders(branch, bonus, "north").sum() > 5
        assert extra_orders(branch, bonus, "south").sum() < -5
        recorded = bonus.data.between(360, 384).orders().query("broker != 'default broker' and timeslot < 384")
        assert set(recorded.id) <= set(branch.data.orders().id)


def test_a_recorded_broker_does_not_undo_a_move(bonus, past):
    with past.branch() as branch:
        branch.apply("north", [gridfork.Buy(delivery=390, mwh=7)])
        branch.run(3)
        assert list(extra_orders(branch, bonus, "north")) == [7]


def test_rules_and_handovers_reach_recorded_brokers(bonus, past):
    with past.branch() as branch:
        branch.apply("north", [gridfork.Drop(messages="order", timeslots=3)])
        branch.apply("south", [gridfork.Handover(policy="simple")])
        branch.run(3)
        orders = branch.data.orders().query("timeslot >= 372")
        assert set(orders.broker) - {"default broker"} == {"south"}
        assert not orders.query("broker == 'south'").id.isin(bonus.data.orders().id).any()


@pytest.mark.parametrize("futures", ["fresh", "actual"])
def test_a_result_says_that_recorded_brokers_could_not_react(past, futures):
    actions = {"buy": [gridfork.Buy(delivery=375, mwh=10)], "nothing": []}
    result = past.evaluate(broker="north", actions=actions, horizon=4, futures=futures)
    assert result.actions["buy"].breakdown["wholesale"] < 0
    assert result.actions["nothing"].effect == 0
    assert "could not otherwise react" in result.notes[0]


def test_a_mismatch_is_named_and_the_game_imports_up_to_there(stock, tmp_path):
    folder, _ = stock
    text = (folder / "plain").read_text()
    north = re.search(r"\.Broker::(\d+)::new::north", text)[1]
    # The first timeslot from 362 on in which the server did not fail.
    fee = re.search(rf"(DistributionTransaction::\d+::new::{north}::(36[2-9])::.*::)(\S+)\n", text)
    cash = re.search(rf"(CashPosition::\d+::new::{north}::)(\S+)(::{fee[2]}\n)", text)
    text = text.replace(fee[0], f"{fee[1]}{float(fee[3]) - 5}\n")
    (tmp_path / "log").write_text(text.replace(cash[0], f"{cash[1]}{float(cash[2]) - 5}{cash[3]}"))
    done = homes.command(
        "import", tmp_path / "log", "--boot", folder / "boot.xml", "--config", folder / "config", "--json"
    )
    assert done.returncode == 1
    assert re.search(rf'timeslot {fee[2]}: broker "north".*distribution\s+account is off by 5\.0', done.stderr, re.S)
    game = json.loads(done.stdout)
    assert game["timeslot"] == gridfork.Game.open(game["game"]).timeslot == int(fee[2]) - 1


def test_no_scenario_can_name_the_recorded_policy():
    with pytest.raises(gridfork.InputError, match='"recorded" is unknown'):
        gridfork.Game.start(gridfork.Scenario(seed=1, brokers={"me": {"policy": "recorded"}}))
