"""Net worth on the real server."""

import numpy as np
import pytest
from games import WARM, scenario

from gridfork import Buy, Game, Sell, Tariff
from gridfork.agents.simple import Simple

ASSESSMENT = 528


class Offers(Simple):
    """Adds a storage tariff, so that the balancing market pays this broker for control."""

    def act(self, observation):
        storage = Tariff(power="storage", price=0.08, regulation={"up": 0.05, "down": 0.04})
        return super().act(observation) + [storage] * (observation.timeslot == 360)


def test_the_ledger_equals_the_servers_cash_throughout_a_full_game(criu):
    payments = []
    brokers = {"me": {"policy": "simple"}, "rival": {"builtin": "reference"}}
    with Game.start(scenario(seed=3, timeslots=1440, brokers=brokers), policies={"me": Offers()}) as game:
        while game.timeslot < game.last_timeslot:
            game.run(1)
            ledger = {broker: sum(accounts.values()) for broker, accounts in game.books.cash.items()}
            assert ledger == pytest.approx(game.cash, rel=1e-9, abs=1e-6)
            if game.timeslot < 500:
                payments += [each.balancing_control.payment for each in game.observe("me").messages]
        assert any(payments)
        assert game.books.cash["rival"]["capacity"] < 0
        assert game.worth == pytest.approx(game.cash, rel=1e-9, abs=1e-6)


def test_the_accrued_capacity_fee_is_what_the_server_then_charges(snapshot):
    with snapshot.branch() as branch:
        branch.run_to(ASSESSMENT - 1)
        before = branch.books
        branch.run(1)
        for broker in ("me", "rival", "other"):
            assert before.cash[broker]["capacity"] == 0
            accrued = before.worth(before)[broker]["capacity"]
            assert accrued == pytest.approx(branch.books.cash[broker]["capacity"], rel=1e-9)
            assert accrued < 0


def test_an_early_effect_foretells_the_cash_of_a_later_delivery(snapshot):
    actions = {"buy": [Buy(delivery=WARM + 13, mwh=20)], "sell": [Sell(delivery=WARM + 9, mwh=20)]}
    ask = {"broker": "rival", "actions": actions, "trials": 2}
    early, cash = snapshot.evaluate(**ask, horizon=6), snapshot.evaluate(**ask, horizon=24, reward="cash")
    final = np.array([cash.actions[name].effect for name in actions])
    worth_error = np.abs([early.actions[name].effect for name in actions] - final).sum()
    cash_error = np.abs([cash.actions[name].series[5] for name in actions] - final).sum()
    assert worth_error < cash_error / 2


def test_a_short_sale_that_nobody_buys_back_is_valued_at_the_balancing_price(snapshot):
    result = snapshot.evaluate(
        broker="hand", actions={"sell": [Sell(delivery=WARM + 13, mwh=20)]}, horizon=14, trials=2
    )
    series = result.actions["sell"].series
    assert series[5] == pytest.approx(series[-1], rel=0.5)


def test_the_capacity_fee_accrues_with_the_week(snapshot):
    with snapshot.branch() as branch:
        branch.run_to(ASSESSMENT - 1 - 42)
        early = branch.books.worth(branch.books)["me"]["capacity"]
        branch.run_to(ASSESSMENT)
        assert 0.3 < early / branch.books.cash["me"]["capacity"] < 0.85


def test_buying_up_the_market_does_not_raise_the_worth_of_a_position(snapshot):
    result = snapshot.evaluate(broker="me", actions={"corner": [Buy(delivery=WARM + 20, mwh=150)]}, horizon=1, trials=1)
    corner = result.actions["corner"]
    assert corner.effect < -1000
    assert sum(corner.breakdown.values()) == pytest.approx(corner.effect)
    assert corner.breakdown["wholesale"] < 0 < corner.breakdown["positions"]


def test_playing_to_the_end_says_who_would_have_won(played):
    game = played[0]
    with Game.open(game.id) as recorded, recorded.at(WARM) as start:
        ruin = [Tariff(price=0.001)]
        result = start.evaluate(broker="me", actions={"ruin": ruin}, horizon="end", futures="actual")
    assert list(result.baseline.standings) == [pytest.approx(game.cash)]
    assert result.baseline.win_rate == (max(game.cash, key=game.cash.get) == "me")
    assert result.actions["ruin"].win_rate == 0
    final = result.actions["ruin"].standings[0]
    assert result.actions["ruin"].effect == pytest.approx(final["me"] - game.cash["me"])
    assert result.actions["ruin"].rivals["rival"] == pytest.approx(final["rival"] - game.cash["rival"])


def test_a_budget_finds_the_best_action(snapshot):
    actions = {f"{mwh} MWh": [Buy(delivery=WARM + 3, mwh=mwh)] for mwh in (10, 40, 80, 120)}
    result = snapshot.evaluate(broker="hand", actions=actions, horizon=3, budget=30)
    assert [name for name, each in result.actions.items() if not each.dropped] == [
        max(result.actions, key=lambda name: result.actions[name].effect)
    ]
    assert result.branches <= 30
