"""No move fails in silence: it is bad input, or the result says what became of it."""

import re

import pytest
from games import WARM
from stories import CURTAILABLE, DEFAULT, FLAT, STORAGE, VARIABLE, Script, play

from gridfork import (
    BalancingOrder,
    BrokerError,
    Buy,
    Control,
    Expire,
    Handover,
    InputError,
    RateUpdate,
    Revoke,
    Sell,
    Tariff,
)

FALLBACK = {"broker": DEFAULT, "tariff": "consumption"}
PRICED = RateUpdate(tariff="variable", delivery=412, price=0.05)
REFUSALS = {
    "the least order is 0.01 MWh": ("refused", [Buy(delivery=412, mwh=0.009)]),
    r"the position limit allowed 197\.\d\d of 500 MWh": ("trimmed", [Buy(delivery=412, mwh=500)]),
    r"the auction filled [1-9].* of 5000.00 MWh": ("partial", [Sell(delivery=412, mwh=5000, limit=10)]),
    "the auction filled 0.00 of 5.00 MWh": ("unfilled", [Buy(delivery=412, mwh=5, limit=0.5)]),
    "the auction filled 0.00 of 6.00 MWh": ("unfilled", [Sell(delivery=412, mwh=6, limit=900, broker="rival", at=410)]),
    '"hand" has no tariff "flta"': ("refused", [FLAT, Revoke(tariff="flta")]),
    '"me" has no tariff "flat"': ("refused", [FLAT, Tariff(price=0.1, supersedes=["flat"], broker="me")]),
    "or it is revoked": ("refused", [FLAT, Revoke(tariff="flat"), Expire(tariff="flat", at=409)]),
    "being revoked already": ("refused", [FLAT, Revoke(tariff="flat"), Revoke(tariff="flat")]),
    "revoked before 412": ("refused", [VARIABLE, Revoke(tariff="variable"), PRICED]),
    "revoked before 410": (
        "refused",
        [CURTAILABLE, Revoke(tariff="curtailable"), Control(tariff="curtailable", delivery=410, ratio=0.1)],
    ),
    "a default tariff must stay open": ("refused", [Revoke(**FALLBACK)]),
    "customers fall back on it": ("refused", [Expire(**FALLBACK)]),
    "cannot supersede one for consumption": ("refused", [FLAT, Tariff(power="storage", price=1, supersedes=["flat"])]),
    "no variable rate": ("refused", [FLAT, RateUpdate(tariff="flat", delivery=412, price=0.05)]),
    "must be from 0.02 to 0.1": ("refused", [VARIABLE, RateUpdate(tariff="variable", delivery=412, price=0.11)]),
    "announced already": ("refused", [VARIABLE, PRICED, PRICED.model_copy(update={"at": 409})]),
    "allows no curtailment": ("refused", [FLAT, Control(tariff="flat", delivery=412, ratio=0.5)]),
    "no curtailment": ("refused", [FLAT, BalancingOrder(tariff="flat", price=0.1)]),
    "needs a tariff with regulation": ("refused", [CURTAILABLE, Control(tariff="curtailable", delivery=412, ratio=2)]),
    "offered for balancing already": ("refused", [STORAGE, BalancingOrder(tariff="storage", price=0.1)]),
}


@pytest.fixture(scope="module")
def refusals(snapshot):
    """Each faulty move comes last but one, between two that succeed."""
    sound = Buy(delivery=420, mwh=1)
    actions = {reason: [sound, *moves, sound] for reason, (_, moves) in REFUSALS.items()}
    return snapshot.evaluate(broker="hand", actions=actions, horizon=3, futures="actual")


@pytest.mark.parametrize("reason", REFUSALS)
def test_a_refusal_names_its_move_in_the_result(refusals, reason):
    outcome, moves = REFUSALS[reason]
    [refusal] = refusals.actions[reason].refused
    assert (refusal.move, refusal.outcome, refusal.timeslot) == (len(moves), outcome, moves[-1].at or WARM)
    assert re.search(reason, refusal.reason)


def test_what_the_server_refuses_is_reported(snapshot):
    withheld = {"type": "delay", "messages": "tariff_spec", "by": 2}
    spoilt = {"type": "alter", "messages": "tariff_spec", "set": {"max_curtailment": 7}, "at": 409}
    script = Script({WARM: [FLAT], 409: [VARIABLE]})
    story = play(snapshot, [Handover(policy=script), withheld, spoilt, Revoke(tariff="variable", at=409)], 2)
    assert [each.reason for each in story.seen[410]["hand"].refused] == ["the server says: spec fails validity test"]
    assert [(each.move, each.reason) for each in story.refused] == [(3, "the server says: no such tariff")]


def test_a_policy_hears_of_its_own_refusals_and_the_result_does_not(snapshot):
    script = Script({WARM: [Buy(delivery=412, mwh=1), Buy(delivery=412, mwh=1, limit=0.5)]})
    story = play(snapshot, [Handover(policy=script)], 1)
    assert [(each.move, each.outcome) for each in story.seen[409]["hand"].refused] == [(1, "unfilled")]
    assert story.refused == ()


@pytest.mark.parametrize(
    ("move", "problem"),
    [
        ({"type": "buy", "delivery": WARM, "mwh": 1}, r"\.delivery: 408 is closed"),
        ({"type": "sell", "delivery": WARM + 25, "mwh": 1}, r"\.delivery: .* 409 to 432 can be traded"),
        ({"type": "buy", "delivery": 412, "mwh": 1, "limit": -45}, r"\.limit: "),
        ({"type": "buy", "delivery": 412, "mwh": float("nan")}, r"\.mwh: "),
        ({"type": "buy", "delivery": 412, "mwh": 1, "at": WARM - 1}, r"\.at: "),
        ({"type": "buy", "delivery": 412, "mwh": 1, "broker": "rivla"}, r'\.broker: .* did you mean "rival"'),
        ({"type": "control", "tariff": 1, "delivery": WARM + 1, "ratio": 1}, r"\.delivery: should be 410"),
        ({"type": "rate_update", "tariff": 1, "delivery": WARM + 1, "price": 1}, r"\.delivery: should be 410"),
        ({"type": "expire", "tariff": 1, "expires": WARM - 1}, r"\.expires: "),
        ({"type": "tariff", "price": 1, "curtail": 0.5}, ": has curtail"),
        ({"type": "tariff", "price": 1, "regulation": {"up": 1, "down": 1}}, ": has regulation"),
        ({"type": "tariff", "price": 1, "withdrawal_fee": 1}, ": has a withdrawal_fee"),
        ({"type": "tariff", "price": 3, "variable": {"low": 1, "high": 2}}, ": has a price outside"),
        ({"type": "tariff", "power": "storage", "price": 1, "variable": {"low": 1, "high": 2}}, ": has variable"),
    ],
)
def test_a_move_that_can_never_work_is_bad_input(snapshot, move, problem):
    with pytest.raises(InputError, match=rf'actions\["a"\]\[1\]{problem}'):
        snapshot.evaluate(broker="hand", actions={"a": [FLAT, move]}, horizon=4)


def test_a_policy_cannot_replace_its_own_orders(snapshot):
    with pytest.raises(BrokerError, match=r"\[0\]\.replace"):
        play(snapshot, [Handover(policy=Script({WARM: [Buy(delivery=412, mwh=1, replace=True)]}))], 1)
