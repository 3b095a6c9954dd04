"""A broker or policy that fails is named, and never becomes a reward."""

import threading

import homes
import pytest
from games import WARM, scenario

from gridfork import BrokerError, Buy, Game, Handover, InputError, Policy
from gridfork.branching_env.store import cache, catalog
from gridfork.errors import RecordError, ServerError

pytestmark = pytest.mark.usefixtures("criu", "own_home")


@pytest.mark.parametrize(("quirk", "output"), [("crash", "out of ideas"), ("hang", "thinking for ever")])
def test_a_broker_that_fails_is_named_with_its_output(quirky, quirk, output):
    with Game.start(scenario(brokers={"them": quirky(quirk, at=363, timeout_s=8)})) as game:
        game.run_to(361)
        with game.snapshot() as snapshot:
            with pytest.raises(BrokerError, match=output) as caught:
                snapshot.evaluate(broker="them", actions={"nothing": []}, horizon=4, trials=1)
            assert caught.value.broker == "them"
            assert snapshot.evaluate(broker="them", actions={"nothing": []}, horizon=1, trials=1).best is None
        if quirk == "crash":
            with pytest.raises(BrokerError, match=output):
                game.run_to(370)
            assert game.timeslot == 362
            game.apply("them", [Handover(policy="simple")])
            game.run_to(370)


class Moody(Policy):
    """Fails while `failing` is set, which no copy of it can change."""

    failing = False

    def act(self, observation):
        if Moody.failing:
            raise RuntimeError("not today")
        return []


def test_a_game_goes_on_from_its_last_whole_timeslot_after_its_policy_raised(source, monkeypatch):
    with Game.open(homes.copy(source)) as game:
        game.apply("hand", [Handover(policy=Moody())])
        game.run(2)
        game.apply("hand", [Buy(delivery=WARM + 5, mwh=3)])
        with game.snapshot() as snapshot, monkeypatch.context() as patch:
            with snapshot.branch() as undisturbed:
                undisturbed.run(2)
            patch.setattr(Moody, "failing", True)
            with pytest.raises(BrokerError, match=r"'hand' failed .* RuntimeError\('not today'\)"):
                snapshot.evaluate(broker="me", actions={"nothing": []}, horizon=2, trials=2)
            with pytest.raises(BrokerError, match="not today"):
                game.run(2)
        game.run(2)
        assert (game.timeslot, game.digest) == (WARM + 4, undisturbed.digest)


def test_a_rebuilt_branch_keeps_the_moves_that_are_not_yet_due(source):
    with Game.open(homes.copy(source, WARM + 2)) as game, game.at(WARM) as snapshot, snapshot.branch() as branch:
        game.at(WARM + 2).close()  # stored, with the digest that the branch will have there
        branch.apply("hand", [Buy(delivery=WARM + 6, mwh=3, at=WARM + 3)])
        branch.run(2)
        assert branch.digest == game.digest
        for process in homes.processes():
            if process.name() == "java":
                process.kill()
        with pytest.raises((BrokerError, ServerError)):
            branch.run(2)
        branch.run(2)
        assert branch.observe("hand").positions[WARM + 6] == pytest.approx(3)


def test_a_policy_that_cannot_be_copied_is_refused():
    policy = Moody()
    policy.lock = threading.Lock()
    with pytest.raises(InputError, match=r'policies\["me"\]: cannot be copied'):
        Game.start(scenario(), policies={"me": policy})


def test_a_closed_game_says_so_and_holds_nothing(source):
    with Game.open(homes.copy(source)) as game:
        pass
    with pytest.raises(InputError, match="is closed"):
        game.run(1)
    homes.answer("games", "delete", game.id)


def test_a_broker_that_reads_the_clock_is_served_from_its_snapshots(quirky, monkeypatch, caplog):
    monkeypatch.setenv("GRIDFORK_SNAPSHOT_GB", "0")
    brokers = {"rival": {"policy": "simple"}, "them": quirky("clock", at=364)}
    with Game.start(scenario(brokers=brokers, snapshot_every=3)) as game:
        game.run_to(367)
        cash_at_367 = game.cash
        game.run(1)
    assert catalog.show(game.id).snapshots == (363, 366)
    assert f"gridfork games check {game.id}" in caplog.text

    with Game.open(game.id) as recorded:
        for timeslot, departure in ((364, 364), (368, 367)):
            message = rf'timeslot {departure}: broker "them" answered differently.*with a snapshot: 363, 366'
            with pytest.raises(RecordError, match=message):
                recorded.at(timeslot)
        cache.evict()
        shown = catalog.show(game.id)
        assert (shown.unrepeatable, shown.spared) == (True, (363, 366))
        with recorded.at(366) as snapshot, snapshot.branch() as branch:
            branch.run(1)
            assert branch.cash == cash_at_367  # which the answers held in the snapshot decide

        homes.truncate(next(homes.folder(game.id).glob("snapshots/366-*/group/manifest.json")))
        with recorded.at(366) as snapshot, pytest.raises(RecordError, match="does not repeat at timeslot 364"):
            snapshot.branch()
        assert catalog.show(game.id).snapshots == (363, 366)


@pytest.mark.parametrize(("quirk", "repeats"), [("thread", False), ("dice", True)])
def test_a_foreign_brokers_snapshots_stay_until_it_is_seen_to_repeat(quirky, monkeypatch, quirk, repeats):
    monkeypatch.setenv("GRIDFORK_SNAPSHOT_GB", "0")
    with Game.start(scenario(brokers={"them": quirky(quirk, at=362)}, snapshot_every=3)) as game:
        game.run_to(364)
    assert not cache.evict()
    checked = homes.command("games", "check", game.id)
    assert checked.returncode == (0 if repeats else 1), checked.stderr
    assert ('does not repeat at timeslot 362: broker "them"' in checked.stderr) != repeats
    assert cache.evict() == repeats
