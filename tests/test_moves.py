"""What each move does to money, energy and customers on the real server.

The shared game stands at 408, midnight on a Tuesday. Tariffs are published at 409, 415 and so on. "hand" has no
cash, customers or orders, so all that happens to it comes from the moves.
"""

import json
import re
from collections import defaultdict
from pathlib import Path

import pytest
from games import WARM
from pytest import approx
from stories import CURTAILABLE, DEFAULT, FLAT, STORAGE, VARIABLE, Script, newcomers, play

from gridfork import (
    BalancingOrder,
    Buy,
    Control,
    Expire,
    Handover,
    Intercept,
    Rate,
    RateUpdate,
    Regulation,
    Revoke,
    Sell,
    Tariff,
    Variable,
)

PUBLISHED = WARM + 1


@pytest.fixture(scope="module")
def baseline(snapshot):
    return play(snapshot, [], 14)


@pytest.fixture(scope="module")
def flat(snapshot):
    return play(snapshot, [FLAT], 14)


@pytest.fixture(scope="module")
def curtailable(snapshot):
    return play(snapshot, [CURTAILABLE], 6)


def used_kwh(story, timeslot):
    return sum(story.seen[timeslot]["hand"].usage_kwh.values())


def price_paid(story, timeslot):
    bills = [each for each in story.bills("hand", "CONSUME", timeslot) if each.kwh]
    prices = [each.charge / -each.kwh for each in bills]
    assert prices == approx([prices[0]] * len(prices))
    return prices[0]


def count(bills):
    return sum(each.customer_count for each in bills)


# Wholesale


@pytest.mark.parametrize(
    ("move", "sign", "lowest", "highest"),
    [
        (Buy(delivery=412, mwh=10), 1, 10, 100),
        (Sell(delivery=412, mwh=10), -1, 0, 100),
        (Buy(delivery=412, mwh=10, limit=45), 1, 10, 45),
        (Sell(delivery=412, mwh=2, limit=5), -1, 5, 100),
    ],
)
def test_an_order_clears_next_and_is_paid_at_delivery(snapshot, move, sign, lowest, highest):
    story = play(snapshot, [move], 4)
    [trade] = [each for each in story.mail("hand", "trade", WARM + 1) if each.timeslot == 412]
    assert lowest < trade.execution_price <= highest
    assert story.seen[WARM + 1]["hand"].positions[412] == approx(sign * move.mwh)
    assert story.seen[411]["hand"].cash == 0
    assert story.accounts["hand"]["wholesale"] == approx(-sign * move.mwh * trade.execution_price)
    assert story.seen[412]["hand"].imbalance_kwh == approx(sign * move.mwh * 1000)
    assert story.refused == ()


def test_an_order_with_at_waits(snapshot):
    story = play(snapshot, [Buy(delivery=434, mwh=3, at=410)], 4)
    assert story.trading_times("hand") == [411]
    assert story.seen[412]["hand"].positions[434] == approx(3)


@pytest.mark.parametrize("broker", ["me", "rival", DEFAULT])
def test_replace_withholds_the_brokers_own_orders_for_that_delivery_alone(snapshot, broker):
    added, replaced = (
        play(snapshot, [*newcomers(broker), Buy(delivery=413, mwh=1, replace=replace)], 6, broker)
        for replace in (False, True)
    )
    assert replaced.traded_mwh(broker, 413) == approx(1)
    assert added.traded_mwh(broker, 413) > 5
    assert replaced.traded_mwh(broker, 414) == approx(added.traded_mwh(broker, 414), rel=0.1)


# Tariffs


def test_a_flat_tariff_costs_its_fee_wins_customers_and_bills_them(snapshot, flat, baseline):
    assert flat.accounts["hand"]["tariff fees"] == flat.seen[PUBLISHED]["hand"].cash
    assert -5000 <= flat.accounts["hand"]["tariff fees"] <= -1000
    won = flat.subscribers("hand", PUBLISHED)
    lost = sum(
        baseline.subscribers(each, PUBLISHED) - flat.subscribers(each, PUBLISHED) for each in snapshot.brokers[:-1]
    )
    assert won == lost > 1000
    assert used_kwh(flat, PUBLISHED) == 0
    sold_kwh = sum(used_kwh(flat, timeslot) for timeslot in flat.seen)
    assert flat.accounts["hand"]["retail"] == approx(0.06 * sold_kwh)
    assert sold_kwh > 10_000
    assert [each.price for each in flat.seen[PUBLISHED]["rival"].tariffs if each.broker == "hand"] == [0.06]


def test_a_tariff_waits_for_the_next_publication(snapshot):
    story = play(snapshot, [Tariff(price=0.06, at=PUBLISHED)], 7)
    assert story.subscribers("hand", 414) == 0 < story.subscribers("hand", 415)


def test_a_daily_fee_is_billed_by_the_hour(snapshot):
    story = play(snapshot, [Tariff(price=0.03, daily_fee=0.48)], 2)
    fees = sum(each.charge for each in story.bills("hand", "PERIODIC"))
    assert fees == approx(0.02 * count(story.bills("hand", "CONSUME") + story.bills("hand", "PRODUCE")))
    assert fees > 20


@pytest.mark.parametrize(("power", "purpose", "sign"), [("consumption", "CONSUME", 1), ("production", "PRODUCE", -1)])
def test_tiers_price_each_customers_day(snapshot, power, purpose, sign):
    tiers = [Rate(price=0.06, above_kwh=5), Rate(price=0.08, above_kwh=12)]
    story = play(snapshot, [Tariff(power=power, price=0.04, rates=tiers)], 20)

    def cost(kwh):
        return 0.04 * kwh + 0.02 * max(kwh - 5, 0) + 0.02 * max(kwh - 12, 0)

    so_far = defaultdict(float)
    for bill in story.bills("hand", purpose):
        before = so_far[bill.customer_info]
        so_far[bill.customer_info] += abs(bill.kwh) / bill.customer_count
        assert bill.charge == approx(sign * bill.customer_count * (cost(so_far[bill.customer_info]) - cost(before)))
    assert max(so_far.values()) > 12


def test_time_of_use_follows_hours_and_days_that_wrap(snapshot):
    rates = [
        Rate(price=0.02, hours=(22, 3)),
        Rate(price=0.09, days=(6, 2), hours=(12, 12)),
        Rate(price=0.07, days=(3, 3), hours=(3, 5)),
    ]
    story = play(snapshot, [Tariff(price=0.05, rates=rates)], 37)
    tuesday = [0.02] * 2 + [0.05] * 8 + [0.09] + [0.05] * 9 + [0.02] * 2
    wednesday = [0.02] * 3 + [0.07] * 3 + [0.05] * 8
    assert [price_paid(story, timeslot) for timeslot in range(410, 446)] == approx(tuesday + wednesday)


def test_a_rate_update_prices_its_delivery_alone(snapshot):
    updates = [
        RateUpdate(tariff="variable", delivery=WARM + 2, price=0.1),
        RateUpdate(tariff="consumption", delivery=413, price=0.02, at=411),
    ]
    story = play(snapshot, [VARIABLE, *updates], 6)
    assert [price_paid(story, timeslot) for timeslot in range(410, 415)] == approx([0.1, 0.06, 0.06, 0.02, 0.06])
    assert story.refused == ()


def test_notice_sets_the_first_delivery_that_can_be_priced(snapshot):
    tariff = Tariff(price=0.06, variable=Variable(low=0.02, high=0.1, notice=3))
    updates = [RateUpdate(tariff="consumption", delivery=delivery, price=0.09) for delivery in (411, 412)]
    story = play(snapshot, [tariff, *updates], 4)
    assert [price_paid(story, 411), price_paid(story, 412)] == approx([0.06, 0.09])
    assert [(each.move, each.outcome) for each in story.refused] == [(1, "refused")]


def test_a_production_tariff_pays_producers(snapshot):
    tariff = Tariff(power="production", price=0.05, variable=Variable(low=0.04, high=0.09))
    story = play(snapshot, [tariff, RateUpdate(tariff="production", delivery=420, price=0.08)], 12)
    made_kwh = {timeslot: -used_kwh(story, timeslot) for timeslot in story.seen}
    assert made_kwh[420] > 100
    assert story.accounts["hand"]["retail"] == approx(-0.05 * sum(made_kwh.values()) - 0.03 * made_kwh[420])


def test_a_signup_bonus_is_paid_for_each_customer(snapshot):
    story = play(snapshot, [Tariff(price=0.06, signup_bonus=2)], 1)
    assert story.accounts["hand"]["retail"] == approx(-2 * story.subscribers("hand", PUBLISHED))
    assert story.subscribers("hand", PUBLISHED) > 1000


def test_a_withdrawal_fee_applies_for_the_minimum_duration(snapshot):
    binding = Tariff(price=0.06, min_duration=12, withdrawal_fee=0.01, expires=410)
    story = play(snapshot, [binding, Tariff(price=0.01, broker="me", at=410)], 13)
    early, late = story.bills("hand", "WITHDRAW", 415), story.bills("hand", "WITHDRAW", 421)
    assert sum(each.charge for each in early) == approx(0.01 * count(early))
    assert sum(each.charge for each in late) == 0
    assert min(count(early), count(late)) > 100


@pytest.mark.parametrize(
    ("moves", "last_signup"),
    [
        ([Tariff(price=0.06, expires=415)], 409),
        ([Tariff(price=0.06, expires=416)], 415),
        ([FLAT, Expire(tariff="flat", at=414)], 409),
        ([FLAT, Expire(tariff="flat", expires=416, at=410)], 415),
    ],
)
def test_an_expired_tariff_keeps_its_customers_and_takes_no_more(snapshot, flat, moves, last_signup):
    story = play(snapshot, moves, 14)
    assert max(each.posted_timeslot for each in flat.bills("hand", "SIGNUP")) == 421
    assert max(each.posted_timeslot for each in story.bills("hand", "SIGNUP")) == last_signup
    assert used_kwh(story, 422) > 1000
    assert story.refused == ()


def test_revoking_costs_one_fee_and_every_customer(snapshot, flat):
    story = play(snapshot, [FLAT, Revoke(tariff="flat", at=410), Revoke(tariff="flat", at=411)], 8)
    [bill] = story.bills("hand", "REVOKE")
    assert -500 <= bill.charge <= -100
    assert story.accounts["hand"]["tariff fees"] == approx(flat.accounts["hand"]["tariff fees"] + bill.charge)
    assert used_kwh(story, 415) == used_kwh(flat, 415)
    assert story.subscribers("hand", 415) == used_kwh(story, 416) == 0
    assert [each.move for each in story.refused] == [2]


def test_superseding_keeps_more_of_a_revoked_tariffs_customers(snapshot):
    def kept(**terms):
        story = play(snapshot, [FLAT, Tariff(price=0.145, at=410, **terms), Revoke(tariff="flat", at=410)], 8)
        assert price_paid(story, 416) == approx(0.145)
        # Other customers move in large blocks, which would drown the effect.
        return sum(story.seen[415]["hand"].subscribers[name] for name in ("BrooksideHomes", "CentervilleHomes"))

    assert kept(supersedes=["flat"]) > kept() > 0


# Curtailment and balancing


def test_a_control_curtails_its_delivery_by_its_ratio(snapshot, curtailable):
    story = play(snapshot, [CURTAILABLE, Control(tariff="curtailable", delivery=412, ratio=0.3, at=410)], 4)
    assert used_kwh(story, 411) == used_kwh(curtailable, 411)
    assert used_kwh(story, 412) == approx(0.7 * used_kwh(curtailable, 412))
    assert used_kwh(story, 412) > 100
    assert story.refused == ()


def test_a_control_is_trimmed_to_what_the_tariff_allows(snapshot, curtailable):
    story = play(snapshot, [CURTAILABLE, Control(tariff="curtailable", delivery=411, ratio=0.9)], 3)
    assert used_kwh(story, 411) == approx(0.5 * used_kwh(curtailable, 411))
    assert [(each.move, each.outcome) for each in story.refused] == [(1, "trimmed")]


def test_a_control_or_price_that_comes_before_the_customers_is_reported(snapshot, curtailable):
    story = play(snapshot, [CURTAILABLE, Control(tariff="curtailable", delivery=PUBLISHED + 1, ratio=0.3)], 2)
    assert used_kwh(story, 410) == used_kwh(curtailable, 410)
    assert [(each.move, each.reason) for each in story.refused] == [(1, "the tariff was not published by 408")]
    moves = [VARIABLE, RateUpdate(tariff="variable", delivery=411, price=0.05)]
    story = play(snapshot, [move.model_copy(update={"at": PUBLISHED}) for move in moves], 3)
    assert [(each.move, each.reason) for each in story.refused] == [(1, "the tariff was not published by 410")]


def test_the_server_cannot_apply_a_control_or_a_price_to_the_very_next_timeslot(snapshot):
    """Which is why such a move is an InputError."""

    def sooner(message):
        if message.HasField("economic_control"):
            message.economic_control.timeslot_index -= 1
        else:
            message.tariff_vru.payload.at_time -= 3_600_000
        return message

    tariff = Tariff(**{**dict(CURTAILABLE), "variable": Variable(low=0.02, high=0.1)})
    late = [
        Control(tariff=tariff.name, delivery=412, ratio=0.3),
        RateUpdate(tariff=tariff.name, delivery=412, price=0.1),
    ]
    hurry = Intercept(messages=["economic_control", "tariff_vru"], function=sooner, at=410)
    story, plain = play(snapshot, [tariff, Handover(policy=Script({410: late})), hurry], 4), play(snapshot, [tariff], 4)
    assert story.digest != plain.digest
    assert story.accounts["hand"] == plain.accounts["hand"]


def test_regulation_pays_for_storage_that_balances(snapshot):
    imbalances = [Sell(delivery=411, mwh=30), Buy(delivery=413, mwh=80)]
    story = play(snapshot, [STORAGE, *imbalances], 5)
    up = [each for each in story.bills("hand", "PRODUCE", 411) if each.regulation]
    down = [each for each in story.bills("hand", "CONSUME", 413) if each.regulation]
    for bills, timeslot, price in ((up, 411, 0.1), (down, 413, 0.02)):
        [control] = story.mail("hand", "balancing_control", timeslot)
        assert abs(control.kwh) > 10
        assert sum(each.kwh for each in bills) == approx(control.kwh)
        assert sum(each.charge for each in bills) == approx(-price * control.kwh)
    assert story.mail("hand", "balancing_control", 411)[0].payment > -sum(each.charge for each in up) > 0


def test_a_control_charges_and_discharges_storage(snapshot):
    # On these terms the balancing market leaves the batteries alone.
    batteries = Tariff(power="battery_storage", price=0.01, regulation=Regulation(up=0, down=0))
    controls = [
        Control(tariff="battery_storage", delivery=411 + hour, ratio=ratio) for hour, ratio in ((0, -1), (2, 2))
    ]
    story = play(snapshot, [batteries, *controls], 5)
    assert used_kwh(story, 410) == used_kwh(story, 412) == 0
    assert used_kwh(story, 411) > 10
    assert used_kwh(story, 413) < -10
    assert story.refused == ()


def test_a_balancing_order_sells_curtailment_when_its_price_is_met(snapshot):
    def offered(price):
        order = BalancingOrder(tariff="curtailable", price=price)
        return play(snapshot, [CURTAILABLE, order, Sell(delivery=410, mwh=30)], 2)

    cheap, dear = offered(0.01), offered(100)
    [control] = cheap.mail("hand", "balancing_control")
    # Customers with a store of their own offer that, whatever the tariff's share.
    assert 0.5 * used_kwh(dear, 410) <= control.kwh <= used_kwh(dear, 410)
    assert control.payment > 0.01 * control.kwh > 0
    assert cheap.accounts["hand"]["retail"] == approx(dear.accounts["hand"]["retail"] - 0.05 * control.kwh)
    assert cheap.accounts["hand"]["balancing"] > dear.accounts["hand"]["balancing"]
    assert dear.mail("hand", "balancing_control") == []


# The manual


def test_the_manuals_examples_are_carried_out_in_full(snapshot):
    page = (Path(__file__).parents[1] / "docs/moves.md").read_text()
    examples = [json.loads(block) for block in re.findall(r"```json\n(.*?)```", page, re.DOTALL)]
    actions = {str(number): moves for number, moves in enumerate(examples)}
    result = snapshot.evaluate(broker="me", actions=actions, horizon=14, futures="actual")
    for outcome in result.actions.values():
        assert outcome.refused == ()
        assert outcome.effect != 0
