"""A game is a function of its scenario and inputs, and a branch is that same game."""

import psutil
import pytest
from games import WARM, scenario

import gridfork
from gridfork import Buy, Game, Tariff
from gridfork.agents.simple import Simple
from gridfork.branching_env.store.cache import size_bytes
from gridfork.errors import BrokerError
from gridfork.snapshot.criu.engine import CriuEngine
from gridfork.spy_broker.client import Spy


def test_another_seed_is_another_game(played):
    recorded = played[0]._history[363]
    with Game.start(scenario(seed=8), engine="replay") as other:
        other.run_to(363)
    assert other.digest != recorded.digest
    assert other.cash != recorded.cash


def test_a_branch_and_its_own_branch_match_the_uninterrupted_game(snapshot, digests):
    with snapshot.branch() as branch:
        for _ in range(72):
            branch.run(1)
            assert branch.digest == digests[branch.timeslot]
        second = branch.snapshot()
    with second, second.branch() as grandchild:
        grandchild.run(72)
        assert grandchild.digest == digests[WARM + 144]


def test_a_fresh_game_repeats_and_its_later_snapshots_are_small_once_one_restores(digests, home, monkeypatch):
    failures = []

    def fail(engine, folder):
        failures.append(game.timeslot)
        raise BrokerError("rival", "crashed")

    def added_bytes(timeslot):
        game.run_to(timeslot)
        before = size_bytes(home / "games" / game.id)
        game.snapshot().close()
        return size_bytes(home / "games" / game.id) - before

    with Game.start(scenario(), engine="criu") as game:
        running = len(psutil.Process().children(recursive=True))
        with monkeypatch.context() as patch:
            patch.setattr(CriuEngine, "restore", fail)
            first, _ = added_bytes(WARM - 3), added_bytes(WARM - 2)
        assert set(failures) == {WARM - 2}
        assert added_bytes(WARM - 1) > first / 3 > added_bytes(WARM)
        assert len(psutil.Process().children(recursive=True)) <= running
        with game.at(WARM) as last, last.branch() as branch:
            for each in (game, branch):
                each.run(12)
                assert each.digest == digests[WARM + 12]


def test_an_empty_action_has_no_effect(snapshot):
    actions = {"nothing": [], "buy": [Buy(delivery=WARM + 3, mwh=20)]}
    result = snapshot.evaluate(broker="me", actions=actions, horizon=6, trials=2)
    assert result.actions["nothing"].effect == 0
    assert result.actions["nothing"].digests == result.baseline.digests
    assert result.actions["buy"].effect != 0


def test_moves_leave_parent_and_siblings_untouched(snapshot, digests):
    with snapshot.branch() as parent, parent.snapshot() as fork, fork.branch() as moved, fork.branch() as sibling:
        moved.apply("rival", [Buy(delivery=WARM + 3, mwh=20), Tariff(price=0.05)])
        for _ in range(12):
            for game in (moved, parent, sibling):
                game.run(1)
        assert parent.digest == sibling.digest == digests[WARM + 12] != moved.digest


def test_a_snapshot_holds_the_moves_applied_before_it(snapshot):
    with snapshot.branch() as game:
        game.apply("hand", [Buy(delivery=WARM + 5, mwh=3), Buy(delivery=WARM + 5, mwh=4, at=WARM + 2)])
        with game.snapshot() as fork, fork.branch() as branch:
            game.run(3)
            branch.run(3)
            assert branch.digest == game.digest
            assert branch.observe("hand").positions[WARM + 5] == pytest.approx(7)


def test_warm_branches_are_the_same_game_and_end_with_their_snapshot(snapshot, digests, home):
    with snapshot.branch() as game, game.snapshot() as fork:
        running = len(list(home.glob("runs/*")))
        fork.warm(2)
        with fork.branch() as branch:
            assert len(list(home.glob("runs/*"))) == running + 2
            branch.run(2)
            assert branch.digest == digests[WARM + 2]
    assert len(list(home.glob("runs/*"))) == running - 2


class Counter(gridfork.Policy):
    """Buys more each timeslot, so its memory shows in the game."""

    def __init__(self):
        self.turns = 0

    def act(self, observation):
        self.turns += 1
        return [Buy(delivery=observation.timeslot + 2, mwh=self.turns + observation.rng("size").random())]


def test_a_policy_is_part_of_the_snapshot_and_of_the_record(criu):
    policy = Counter()
    with Game.start(scenario(brokers={"me": {"policy": "manual"}}), policies={"me": policy}) as game:
        game.run(3)
        with game.snapshot() as fork:
            game.run(3)
            with fork.branch() as branch:
                branch.run(3)
                assert branch.digest == game.digest
        assert policy.turns == 6
        policy.turns = 100  # it has learned something that no replay would
        game.run(2)
    with Game.open(game.id) as recorded, recorded.at(game.timeslot).branch() as branch:
        assert branch.observe("me").positions[game.timeslot + 1] > 100


def test_a_policy_goes_on_after_an_interrupt_and_a_newcomer_stays_in_the_record(criu, monkeypatch, caplog):
    def interrupt(*_):
        raise KeyboardInterrupt

    policy, newcomer = Counter(), Counter()
    with Game.start(scenario(brokers={"me": {"policy": "manual"}}), policies={"me": policy}) as game:
        game.snapshot().close()  # so that no rebuild but the newcomer's starts the game again
        game.run(1)
        policy.turns = 50
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Spy, "advance", interrupt)
            game.run(1)
        with game.snapshot() as fork, fork.branch() as branch:
            branch.run(1)
        game.run(1)
        assert branch.digest == game.digest
        assert policy.turns == 51
        assert 51 < game.observe("me").positions[game.timeslot + 1] < 52
    newcomer.turns = 100
    with Game.open(game.id, policies={"me": newcomer}) as later:
        later.run(2)
        assert newcomer.turns == 104  # it watched two timeslots, and played two
    with Game.open(game.id) as recorded, recorded.at(later.timeslot - 1).branch() as branch:
        branch.run(1)
        assert branch.digest == later.digest
    assert 'policy of "me" does not repeat its moves at timeslot 361' in caplog.text


def test_a_subclass_gets_the_messages_that_its_parent_ignored():
    class Reader(Simple):
        pass

    assert Reader.reads_messages
    assert not Simple.reads_messages


def test_two_copies_of_a_broker_draw_differently(snapshot):
    with snapshot.branch() as branch:
        offers = branch.observe("me").tariffs
    prices = {each.broker: each.price for each in offers if each.power == "consumption"}
    assert prices["rival"] != prices["other"]


def test_a_foreign_brokers_generators_are_seeded_by_the_future(criu, quirky):
    """That they repeat in a fresh game is checked with the store, in test_failures."""

    def bids(game):
        seen = []
        game.apply("them", [gridfork.Intercept(function=lambda each: seen.append(each.order.mwh) or each)])
        game.run(1)
        return seen

    with Game.start(scenario(brokers={"them": quirky("dice")})) as game:
        assert len(set(bids(game)[2:])) == 6
        with game.snapshot() as fork, fork.branch(0) as fresh:
            fresh.run(1)
            game.run(1)
            assert all(one != other for one, other in zip(bids(fresh)[2:], bids(game)[2:], strict=True))
