"""What the spy's interventions do on the real server, to a Java broker, a seat and the default broker."""

import subprocess
import sys

import pytest
from games import WARM, scenario
from pytest import approx
from stories import DEFAULT, Script, newcomers, play

from gridfork import (
    Alter,
    Buy,
    Delay,
    Drop,
    Game,
    Handover,
    InputError,
    Intercept,
    Message,
    Policy,
    Reveal,
    Revoke,
    Tariff,
)

everyone = pytest.mark.parametrize("broker", ["rival", "me", DEFAULT])


@pytest.fixture(scope="module")
def baseline(snapshot):
    return play(snapshot, [], 14)


class Tap:
    """A rule that changes nothing, and keeps the orders that reach it."""

    def __init__(self, at):
        orders = self.orders = []
        self.rule = Intercept(messages="order", function=lambda each: orders.append(each.order) or each, at=at)

    @property
    def mwh(self):
        return {each.timeslot: each.mwh for each in self.orders}


def orders(snapshot, broker, moves, at):
    """The MWh that a broker orders after timeslot `at`, by delivery."""
    tap = Tap(at)
    play(snapshot, [*moves, tap.rule], at + 1 - WARM, broker)
    return tap.mwh


def at_any_price(**span):
    """Makes market orders of a broker's orders, so that each shows as a trade."""

    def unlimited(message):
        message.order.ClearField("limit_price")
        return message

    return Intercept(messages="order", function=unlimited, **span)


# From brokers


@everyone
def test_drop_silences_a_broker_for_exactly_its_span(snapshot, broker):
    story = play(snapshot, [at_any_price(timeslots=6), Drop(messages="order", at=409, timeslots=3)], 6, broker)
    assert story.trading_times(broker) == [409, 413, 414]


def test_a_broker_that_cannot_buy_pays_for_balancing_instead(snapshot, baseline):
    story = play(snapshot, [Drop(timeslots=14)], 14, "rival")
    short_kwh = 1000 * story.seen[WARM]["rival"].positions[422] - sum(story.seen[422]["rival"].usage_kwh.values())
    assert story.seen[422]["rival"].imbalance_kwh == approx(short_kwh)
    assert story.accounts["rival"]["balancing"] < baseline.accounts["rival"]["balancing"] - 1000
    assert story.accounts["rival"]["wholesale"] > baseline.accounts["rival"]["wholesale"]


@everyone
def test_alter_changes_what_is_traded_for_exactly_its_span(snapshot, broker):
    alter = Alter(messages="order", set={"mwh": 1}, scale={"mwh": 3}, add={"mwh": 0.5}, at=409, timeslots=2)
    story = play(snapshot, [at_any_price(timeslots=4), alter], 4, broker)
    for timeslot in range(409, 413):
        traded = [story.traded_mwh(broker, delivery, timeslot) for delivery in range(timeslot, timeslot + 24)]
        traded = [mwh for mwh in traded if mwh]
        assert traded
        assert (traded == approx([3.5] * len(traded))) == (timeslot in (410, 411))


@everyone
def test_delay_trades_the_same_orders_later(snapshot, broker):
    sent = orders(snapshot, broker, [], WARM)
    story = play(snapshot, [at_any_price(), Delay(by=2), Drop(at=409, timeslots=3)], 4, broker)
    assert story.trading_times(broker) == [411]
    still_open = {delivery: mwh for delivery, mwh in sent.items() if delivery > 410}
    assert {delivery: story.traded_mwh(broker, delivery) for delivery in still_open} == approx(still_open)
    assert len(story.mail(broker, "order_status", 411)) == len(sent) - len(still_open)


@everyone
def test_a_function_can_drop_change_and_add_messages(snapshot, broker):
    def swap(message):
        if message.order.timeslot != 432:
            return None
        message.order.mwh = 2
        message.order.ClearField("limit_price")
        return [message, Message(order={"timeslot": 415, "mwh": 4, "broker": "hand"})]

    story = play(snapshot, [Intercept(messages="order", function=swap)], 1, broker)
    traded = {delivery: story.traded_mwh(broker, delivery) for delivery in range(409, 433)}
    assert {delivery: mwh for delivery, mwh in traded.items() if mwh} == approx({415: 4, 432: 2})
    assert story.trading_times("hand") == []


def test_rules_leave_moves_and_other_types_alone(snapshot):
    script = Script({WARM: [Tariff(price=0.06), Buy(delivery=412, mwh=1)]})
    story = play(snapshot, [Handover(policy=script), Drop(messages="order"), Buy(delivery=412, mwh=2)], 1)
    assert story.seen[409]["hand"].positions[412] == approx(2)
    assert story.subscribers("hand", 409) > 1000


def test_an_altered_tariff_bills_the_altered_price(snapshot):
    script = Script({WARM: [Tariff(price=0.12), Buy(delivery=420, mwh=4)]})
    story = play(snapshot, [Handover(policy=script), Alter(scale={"min_value": 0.5, "mwh": 0.5})], 2)
    assert story.accounts["hand"]["retail"] == approx(0.06 * sum(story.seen[410]["hand"].usage_kwh.values()))
    assert story.seen[409]["hand"].positions[420] == approx(2)
    assert story.seen[409]["hand"].refused == ()


def test_a_dropped_tariff_is_not_the_brokers_newest(snapshot):
    moves = [Handover(policy=Script({WARM: [Tariff(price=0.2)]})), Drop(), Revoke(tariff="consumption")]
    story = play(snapshot, moves, 1, "me")
    assert story.subscribers("me", 409) == 0 < story.subscribers("me", WARM)


@everyone
@pytest.mark.parametrize("direction", ["from", "to"])
def test_a_rule_that_changes_nothing_leaves_the_game_as_it_was(snapshot, baseline, broker, direction):
    same = Intercept(function=lambda each: each, direction=direction, timeslots=14)
    assert play(snapshot, [same], 14, broker).digest == baseline.digest


# To brokers


@everyone
def test_mail_is_dropped_altered_and_delayed_for_exactly_the_span(snapshot, baseline, broker):
    rules = [
        Drop(direction="to", messages="weather_report", at=409, timeslots=2),
        Alter(direction="to", messages="cash", add={"balance": 5}, at=410, timeslots=2),
        Delay(direction="to", messages="distribution-report", by=2, timeslots=2),
    ]
    story, timeslots = play(snapshot, rules, 5, broker), range(409, 414)
    assert [each.current_timeslot for each in story.mail(broker, "weather_report")] == [409, 412, 413]
    errors = [story.seen[each][broker].cash - baseline.seen[each][broker].cash for each in timeslots]
    assert errors == approx([0, 0, 5, 5, 0])
    reports = [[each.timeslot for each in story.mail(broker, "distribution_report", t)] for t in timeslots]
    assert reports == [[], [], [409, 411], [410, 412], [413]]
    assert len(story.mail("other", "weather_report")) == 5


@pytest.mark.parametrize("broker", ["rival", "me"])
def test_a_broker_that_is_not_told_of_a_purchase_keeps_it(snapshot, broker):
    """Told of 50 MWh too many, it sells. Told late, it sells late."""
    surplus, news = Buy(delivery=411, mwh=50), {"direction": "to", "messages": ["market_tx", "market_posn"]}
    told, untold = (orders(snapshot, broker, moves, 409).get(411, 0) for moves in ([surplus], [surplus, Drop(**news)]))
    assert told < min(untold, 0) - 10
    late = [surplus, Delay(**news), Drop(messages="order", at=409)]
    assert orders(snapshot, broker, late, 410)[411] < -40


@everyone
def test_a_broker_buys_for_new_customers_only_once_it_hears_of_them(snapshot, broker):
    def ordered_mwh(at, *rules):
        return orders(snapshot, broker, [*newcomers(broker), *rules], at).get(at + 1, 0)

    def unless_signup(message):
        return None if message.tariff_tx.tx_type == message.tariff_tx.SIGNUP else message

    news = {"direction": "to", "messages": "tariff_tx"}
    informed = ordered_mwh(409)
    for rule in (Drop(**news), Delay(**news), Intercept(function=unless_signup, **news)):
        assert ordered_mwh(409, rule) < informed - 5
    assert ordered_mwh(410, Delay(**news)) > 5


@pytest.mark.parametrize("broker", ["rival", "me"])
def test_a_broker_that_is_told_of_more_use_buys_more_and_earns_the_same(snapshot, baseline, broker):
    """The default broker would take a week to act on it."""
    rule = Alter(direction="to", messages="tariff_tx", scale={"kwh": 10})
    assert play(snapshot, [rule], 1, broker).seen[409][broker].cash == baseline.seen[409][broker].cash
    assert sum(orders(snapshot, broker, [rule], 409).values()) > sum(orders(snapshot, broker, [], 409).values()) + 20


# In a rival's name


def test_the_reference_broker_sells_off_an_order_made_in_its_name(snapshot, baseline):
    story = play(snapshot, [Buy(broker="rival", delivery=420, mwh=30)], 12)
    assert story.traded_mwh("rival", 420, 409) == approx(30 + baseline.traded_mwh("rival", 420, 409), abs=1)
    assert story.traded_mwh("rival", 420) == approx(baseline.traded_mwh("rival", 420), abs=1)
    assert story.trading_times("rival") == list(range(409, 421))
    assert story.trading_times("hand") == []


def test_the_reference_broker_buys_for_a_tariff_published_in_its_name(snapshot, baseline):
    story = play(snapshot, [Tariff(broker="rival", price=0.06)], 14)

    def used_kwh(each):
        return sum(sum(each.seen[timeslot]["rival"].usage_kwh.values()) for timeslot in range(410, 423))

    extra_kwh = used_kwh(story) - used_kwh(baseline)
    assert extra_kwh > 50_000
    assert abs(sum(story.seen[timeslot]["rival"].imbalance_kwh for timeslot in range(410, 423))) < 0.3 * extra_kwh


def test_the_default_broker_buys_for_a_tariff_published_in_its_name(snapshot):
    """It forecasts from the same hour a week ago, so it has to be followed for that long."""
    bids = []
    with snapshot.branch() as game:
        game.apply(DEFAULT, [Tariff(price=0.03)])
        game.run(4)
        used_mwh = sum(game.observe(DEFAULT).usage_kwh.values()) / 1000
        game.run(168 - 24)
        game.apply(DEFAULT, [Intercept(messages="order", function=lambda each: bids.append(each.order))])
        game.run(1)
    assert used_mwh > 10
    assert sum(each.mwh for each in bids if each.timeslot == WARM + 4 + 168) > used_mwh / 2


def test_a_rivals_own_tariff_can_be_revoked(snapshot, baseline):
    story = play(snapshot, [Revoke(broker="rival", tariff="consumption")], 14)
    assert story.subscribers("rival", 409) < 0.5 * baseline.subscribers("rival", 409)
    assert story.trading_times("rival") == list(range(409, 423))


# Handover and reveal


@everyone
def test_handing_over_to_manual_stops_a_brokers_trading_and_keeps_its_customers(snapshot, broker):
    story = play(
        snapshot, [*newcomers(broker), at_any_price(timeslots=6), Handover(policy="manual", at=410)], 6, broker
    )
    assert story.trading_times(broker) == [409, 410]
    assert (
        story.accounts[broker]["retail"] == play(snapshot, newcomers(broker), 6, broker).accounts[broker]["retail"] > 0
    )


def test_a_named_policy_takes_over_a_java_brokers_business(snapshot):
    story = play(snapshot, [Handover(policy="simple")], 6, "rival")
    assert 0.15 in [each.price for each in story.seen[409]["me"].tariffs if each.broker == "rival"]
    need_mwh = story.seen[413]["rival"].demand[414]
    assert story.seen[WARM]["rival"].positions[414] + story.traded_mwh("rival", 414) == approx(need_mwh, abs=0.05)
    assert need_mwh > 1


@everyone
def test_a_policy_object_plays_under_the_rules_in_force(snapshot, baseline, broker):
    seen = {}
    script = Script(
        {timeslot: [Buy(delivery=420, mwh=1)] for timeslot in range(WARM, 414)},
        lambda each: seen.update({each.timeslot: each}),
    )
    rules = [
        Alter(scale={"mwh": 3}),
        Drop(at=409),
        Delay(at=410, by=2),
        Drop(direction="to", messages="weather_report", at=410),
    ]
    story = play(snapshot, [*rules, Handover(policy=script)], 5, broker)
    assert [story.traded_mwh(broker, 420, timeslot) for timeslot in range(409, 414)] == approx([3, 0, 0, 1, 2])
    assert {each.timeslot for each in story.mail(broker, "market_tx")} == {420}
    assert [timeslot for timeslot, each in seen.items() if each.weather is None] == [411]
    assert seen[WARM].cash == baseline.seen[WARM][broker].cash


def test_every_trial_gets_a_policy_of_its_own(snapshot):
    class Once(Script):
        def act(self, observation):
            return [self.moves.pop()] if self.moves else []

    actions = {"policy": [Handover(policy=Once([Buy(delivery=410, mwh=5)]))], "move": [Buy(delivery=410, mwh=5)]}
    result = snapshot.evaluate(broker="hand", actions=actions, horizon=2, trials=2)
    assert result.actions["policy"].rewards == result.actions["move"].rewards != result.baseline.rewards


def test_reveal_lets_a_policy_copy_a_rival_for_exactly_its_span(snapshot):
    class Copycat(Script):
        def act(self, observation):
            rival = observation.rivals.get("rival")
            return [Buy(delivery=420, mwh=rival.positions[415])] if rival else []

    story = play(snapshot, [Handover(policy=Copycat({})), Reveal(at=409, timeslots=2)], 4)
    held = [story.seen[timeslot]["rival"].positions[415] for timeslot in (409, 410)]
    assert [story.traded_mwh("hand", 420, timeslot) for timeslot in range(409, 413)] == approx([0, *held, 0])
    assert story.seen[410]["hand"].rivals["rival"].messages == story.seen[410]["rival"].messages
    assert story.seen[410]["me"].rivals == {}


# Bad input, and the record


@pytest.mark.parametrize(
    ("move", "problem"),
    [
        ({"type": "drop", "messages": "ordr"}, 'did you mean "order"'),
        ({"type": "drop", "messages": "cash"}, 'needs "direction": "to"'),
        ({"type": "drop", "messages": "ts_done", "direction": "to"}, "is unknown"),
        ({"type": "delay", "by": 0}, r"\.by: "),
        ({"type": "alter"}, "needs one of set, scale and add"),
        ({"type": "alter", "messages": "order", "scale": {"kwh": 2}}, 'did you mean "mwh"'),
        ({"type": "intercept", "function": "print"}, r"\.function: "),
        ({"type": "handover", "policy": "os:system"}, r"\.policy: "),
        ({"type": "handover", "policy": "simpel"}, r"\.policy: "),
        (Intercept(function=lambda each: 7), "should return Messages"),
        (Intercept(function=lambda each: Message(cash={})), "should return Messages"),
        (Intercept(function=lambda each: Message(order={"mwh": float("inf")})), "NaN or infinity"),
    ],
)
def test_a_faulty_intervention_is_bad_input(snapshot, move, problem):
    with pytest.raises(InputError, match=problem):
        play(snapshot, [move], 1, "rival")


REPLAY = """
import sys, gridfork
with gridfork.Game.open(sys.argv[1], engine="replay") as game:
    game.run(3)
    print(game.digest, game.cash)
"""


def test_a_record_with_interventions_replays_and_plays_on_in_another_process(criu):
    calls = []

    def growing(message):
        """Gives another answer at each call, so only the record can repeat it."""
        calls.append(None)
        message.order.mwh += 0.01 * len(calls)
        return message

    def halved(message):
        message.trade.execution_price /= 2
        return message

    class Steady(Policy):
        def act(self, observation):
            return [Buy(delivery=observation.timeslot + 2, mwh=1 + len(observation.rivals))]

    moves = [
        Tariff(broker="rival", price=0.06, variable={"low": 0.02, "high": 0.1}, name="spot"),
        {"type": "rate_update", "broker": "rival", "tariff": "spot", "delivery": 369, "price": 0.1, "at": 362},
        Intercept(broker="rival", messages="order", function=growing, timeslots=4),
        Intercept(direction="to", messages="trade", function=halved, timeslots=20),
        Delay(broker="rival", direction="to", by=3, at=366, timeslots=2),
        Alter(broker=DEFAULT, scale={"mwh": 0.5}, timeslots=20),
        Drop(at=362),
        Buy(delivery=370, mwh=5, replace=True, at=364),
        Handover(broker=DEFAULT, policy=Steady(), at=363),
        Reveal(broker=DEFAULT, at=365),
    ]
    with Game.start(scenario(brokers={"me": {"policy": "simple"}, "rival": {"builtin": "reference"}})) as game:
        game.apply("me", moves)
        game.run(8)
        # The replay engine uses no snapshot, so the other process starts from the beginning.
        with game.snapshot() as end, end.branch() as onward:
            onward.run(3)
    assert calls
    again = subprocess.run([sys.executable, "-c", REPLAY, game.id], capture_output=True, text=True, check=False)
    assert again.stdout == f"{onward.digest} {onward.cash}\n", again.stderr
