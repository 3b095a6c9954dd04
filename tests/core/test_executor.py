import itertools
import signal
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import pytest
from core import toy_market
from core.toy_market import Crash, Earn, Origin, ask

from gridfork.branching_env.core.executor import usable_cores
from gridfork.errors import BrokerError, CapacityError

several_cores = pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")


def slow_origin(played):
    def play(moves):
        played.append(moves)
        time.sleep(0.005)

    return Origin(on_timeslot=play)


@several_cores
def test_branches_run_side_by_side():
    both = threading.Barrier(2, timeout=30)
    origin = Origin(on_timeslot=lambda moves: both.wait())
    ask({"a": []}, origin, trials=1)
    assert origin.most_open == 2


def test_the_last_branch_is_not_left_to_run_alone():
    together = threading.Barrier(usable_cores() + 1, timeout=30)
    origin = Origin(on_timeslot=lambda moves: together.wait())
    ask({str(mean): [Earn(mean=mean)] for mean in range(usable_cores())}, origin, trials=1)
    assert origin.most_open == usable_cores() + 1


def test_memory_for_one_branch_a_core_is_enough():
    refused, room = threading.Event(), threading.Semaphore(usable_cores())

    class Tight(Origin):
        @contextmanager
        def branch(self, trial=None):
            if not room.acquire(blocking=False):
                refused.set()
                raise CapacityError("not enough memory")
            with super().branch(trial) as market:
                yield market
            room.release()

    actions = {str(mean): [Earn(mean=mean)] for mean in range(usable_cores())}
    assert ask(actions, Tight(on_timeslot=lambda moves: refused.wait(30)), trials=1) == ask(actions, trials=1)
    assert refused.is_set()


@several_cores
@pytest.mark.parametrize("refusals", [1, 10**6])
def test_a_first_branch_that_is_refused_is_tried_again_until_it_is_alone(refusals):
    tries = itertools.count()

    class Tight(Origin):
        def branch(self, trial=None):
            if next(tries) < refusals:
                raise CapacityError("not enough memory")
            return super().branch(trial)

    actions = {"a": [Earn(spread=1)]}
    with pytest.raises(CapacityError) if refusals > 1 else nullcontext():
        assert ask(actions, Tight(), trials=5) == ask(actions, trials=5)
    assert next(tries) <= 11 + 2 * usable_cores()


@several_cores
def test_a_crash_stops_the_baseline_midway_and_closes_every_branch():
    played = []
    origin = slow_origin(played)
    with pytest.raises(BrokerError, match="'rival' crashed"):
        ask({"a": [Crash()]}, origin, horizon=900, workers=2)
    assert (origin.open, len(origin.trials)) == (0, 2)
    assert len(played) < 900


def test_ctrl_c_closes_every_branch():
    played = []
    origin = slow_origin(played)

    def interrupt(done, total):
        if done == 3:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        ask({"a": []}, origin, horizon=900, progress=interrupt)
    assert origin.open == 0
    assert len(played) < 900


def test_requests_at_once_share_the_cores_and_get_the_answer_that_one_gets():
    origin, actions = slow_origin([]), {"a": [Earn(spread=1)]}
    with ThreadPoolExecutor(6) as clients:
        results = list(clients.map(lambda _: ask(actions, origin, trials=3), range(6)))
    assert origin.most_open <= usable_cores() + 1
    assert results == [ask(actions, trials=3, workers=1)] * 6


@pytest.mark.timeout(60)
def test_a_branch_may_itself_evaluate():
    inner = []
    ask({"a": []}, Origin(on_timeslot=lambda moves: inner.append(ask({"b": [Earn(mean=1)]}).best)))
    assert inner == ["b"] * 16


def test_books_are_let_go_as_trials_finish(monkeypatch):
    alive, counts = weakref.WeakValueDictionary(), []

    class Watched(toy_market.Books):
        def __init__(self, *fields):
            super().__init__(*fields)
            alive[id(self)] = self

    monkeypatch.setattr(toy_market, "Books", Watched)
    ask({"a": [Earn()]}, trials=100, horizon=4, workers=1, progress=lambda *_: counts.append(len(alive)))
    assert 5 <= max(counts) <= 40
