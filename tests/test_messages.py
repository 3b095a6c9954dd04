"""Every message of Power TAC's protocol crosses the spy whole, and a Step gets only what it asks for."""

import copy
import re
from collections import defaultdict
from pathlib import Path

import pytest
from games import WARM, scenario
from pytest import approx

from gridfork import Buy, Delay, Game, Revoke, Sell, Tariff
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker import messages
from gridfork.spy_broker.client import Spy

PROTOCOL = {
    "set-up": "broker-accept competition properties customer-bootstrap-data market-bootstrap-data",
    "clock": "sim-start sim-pause sim-resume sim-end timeslot-update ts-done",
    "public": "weather-report weather-forecast orderbook trade tariff-spec tariff-rev balance-report "
    "distribution-report",
    "private": "market-tx market-posn tariff-tx balance-tx distribution-tx capacity-tx bank-tx cash balancing-control "
    "tariff-status order-status",
    "to the server": "broker-authentication order tariff-spec tariff-rev tariff-exp tariff-vru economic-control "
    "balancing-order pause-request pause-release",
}
TYPES = {alias.replace("-", "_") for aliases in PROTOCOL.values() for alias in aliases.split()}
# RoundTripTest.java fails unless it covers each of these.
UNSENT = set((Path(__file__).parents[1] / "server-patch/agent/src/test/resources/unsent-types.txt").read_text().split())


def tap(patch, before, after):
    """Shows `before` each Step on its way to the real server, and `after` the spy and its Turn."""
    advance = Spy.advance

    def tapped(spy, step):
        before(step)
        turn = advance(spy, step)
        after(spy, turn)
        return turn

    patch.setattr(Spy, "advance", tapped)


@pytest.fixture(scope="module")
def trips():
    """By type, a short game's messages as relayed, as stock XML, as read from that XML, and as XML again."""
    short = scenario(
        timeslots=9,
        brokers={"me": {"policy": "simple"}},
        server={"distributionutility.distributionUtilityService.assessmentInterval": 6},
    )
    terms = {"daily_fee": 0.1, "signup_bonus": 1, "min_duration": 5, "withdrawal_fee": 2, "expires": 400}
    moves = [
        Tariff(price=0.1, rates=[{"price": 0.2, "hours": (22, 3), "days": (6, 2), "above_kwh": 9}], name="a", **terms),
        Tariff(price=0.1, variable={"low": 0.05, "high": 0.2, "notice": 1}, supersedes=["a"], name="b"),
        Tariff(power="electric_vehicle", price=0.05, curtail=0.5),
        Tariff(power="storage", price=0.05, regulation={"up": 0.1, "down": 0.02}),
        Revoke(tariff="a", at=362),
        Sell(delivery=364, mwh=30),
        Delay(messages="order", at=361, by=2),
    ]
    shapes, found = {}, defaultdict(list)

    def collect(spy, turn):
        for message, xml in zip(turn.sent, turn.xml, strict=True):
            # One of each shape, since a game has thousands that differ only in their numbers.
            shapes[re.sub(r'\d|customerName="[^"]*"', "", xml)] = message, xml
        # Reading XML touches the server's repositories, so it waits for the end.
        for relayed, xml in shapes.values() if turn.timeslot == short.last_timeslot else ():
            read = spy.translate(pb.Translation(xml=xml)).message
            again = spy.translate(pb.Translation(message=read)).xml
            found[relayed.WhichOneof("body")].append((relayed, xml, read, again))

    with pytest.MonkeyPatch.context() as patch:
        tap(patch, lambda step: setattr(step.probe, "xml", True), collect)
        with Game.start(short, engine="replay") as game:
            game.apply("me", moves)
            game.run_to(game.last_timeslot)
    return found


def test_protobuf_has_exactly_the_protocols_types():
    assert set(messages.TYPES) == TYPES > UNSENT


@pytest.mark.parametrize("kind", sorted(TYPES - UNSENT))
def test_a_games_xml_survives_protobuf(trips, kind):
    assert trips[kind], "the game sent none"
    for relayed, xml, read, again in trips[kind]:
        assert xml.startswith("<" + kind.replace("_", "-"))
        assert getattr(read, kind) == getattr(relayed, kind)
        if kind == "properties":  # a hash table, whose order means nothing
            assert sorted(again.splitlines()) == sorted(xml.splitlines())
        else:
            assert again == xml


def one_turn(snapshot, change, moves=()):
    turns = []

    def keep(spy, turn):
        turns.append(copy.deepcopy(turn))
        # A game keeps books for retail brokers alone.
        del turn.sent[:]
        turn.sent.extend(each for each in turns[0].sent if each.broker not in messages.WHOLESALE_BROKERS)

    with pytest.MonkeyPatch.context() as patch, snapshot.branch() as game:
        tap(patch, change, keep)
        game.apply("hand", moves)
        game.run(1)
    return turns[0]


def test_a_turn_carries_only_the_types_asked_for_and_the_game_is_the_same(snapshot, digests):
    def narrow(step):
        step.types[:] = ["cash", "trade"]

    whole, few = one_turn(snapshot, lambda step: None), one_turn(snapshot, narrow)
    assert list(few.sent) == [each for each in whole.sent if each.WhichOneof("body") in ("cash", "trade")]
    assert 5 < len(few.sent) < len(whole.sent)
    assert few.digest == whole.digest == digests[WARM + 1]


def test_wholesale_adds_the_other_side_of_every_trade(snapshot):
    def widen(step):
        step.wholesale = True

    def net_mwh(turn):
        return sum(each.market_tx.mwh for each in turn.sent)

    buy = [Buy(delivery=WARM + 4, mwh=50)]
    retail, everyone = one_turn(snapshot, lambda step: None, buy), one_turn(snapshot, widen, buy)
    assert net_mwh(retail) > 50
    assert net_mwh(everyone) == approx(0, abs=1e-6)
    assert [each for each in everyone.sent if each.broker not in messages.WHOLESALE_BROKERS] == list(retail.sent)
    assert {"lmp", "miso"} <= {each.order.broker for each in everyone.offers} <= set(messages.WHOLESALE_BROKERS)
    assert not retail.offers
    assert everyone.digest == retail.digest
