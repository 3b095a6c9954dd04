"""The options of Power TAC's environments."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gridfork import Game
from gridfork.agents.thesis import Thesis
from gridfork.branching_env.core.evaluate import check_broker
from gridfork.branching_env.core.validation import whole
from gridfork.branching_env.gym.live import BASELINE_SEATS, LiveWholesaleEnv, Opener
from gridfork.branching_env.gym.pricing import TariffTask
from gridfork.branching_env.gym.tariff import TariffEnv
from gridfork.branching_env.powertac.duel import duel
from gridfork.branching_env.powertac.observation import Policy
from gridfork.branching_env.powertac.scenario import MANUAL, Scenario
from gridfork.branching_env.powertac.snapshot import Snapshot
from gridfork.branching_env.wholesale.actions import Actions
from gridfork.branching_env.wholesale.follower import Forecaster
from gridfork.branching_env.wholesale.inputs import Inputs
from gridfork.branching_env.wholesale.rewards import Reward
from gridfork.branching_env.wholesale.task import Task
from gridfork.errors import InputError
from gridfork.spy_broker.messages import FIRST_TIMESLOT

_WARM_UP = 24

Scenarios = Scenario | str | Path | Sequence[Scenario | str | Path]


def wholesale(
    *,
    scenario: Scenarios | None = None,
    snapshot: Snapshot | None = None,
    broker: str | None = None,
    start: int | None = None,
    observation: str | Inputs = "normalised",
    actions: str | Actions = "continuous",
    reward: str | Reward = "cost",
    forecaster: Forecaster | None = None,
    engine: str = "auto",
) -> LiveWholesaleEnv:
    task = Task(observation, actions, reward)
    if not isinstance(broker, str | None):
        raise InputError("broker: should be one name, since the wholesale environment trades for one broker")
    games = _games(scenario, snapshot, broker, start, engine, Thesis(None), BASELINE_SEATS)
    return LiveWholesaleEnv(task, games.openers, games.brokers[0], games.timeslots, forecaster)


def tariff(
    *,
    scenario: Scenarios | None = None,
    snapshot: Snapshot | None = None,
    broker: str | Sequence[str] | None = None,
    start: int | None = None,
    actions: str = "discrete",
    engine: str = "auto",
) -> TariffEnv:
    task = TariffTask(actions)
    games = _games(scenario, snapshot, broker, start, engine, Thesis(), (MANUAL,))
    return TariffEnv(task, games.openers, games.brokers, games.timeslots.start)


class _Games(NamedTuple):
    openers: list[Opener]
    brokers: list[str]
    timeslots: range


def _games(
    scenario: Scenarios | None,
    snapshot: Snapshot | None,
    broker: str | Sequence[str] | None,
    start: int | None,
    engine: str,
    host: Policy,
    replaced: Sequence[str],
) -> _Games:
    """`host` plays the part of a broker that the learner does not, in seats whose policy is one of `replaced`."""
    wanted = [broker] if isinstance(broker, str) else None if broker is None else list(broker)
    if wanted is not None and (not wanted or len(set(wanted)) < len(wanted)):
        raise InputError("broker: should name one or more brokers, each once")
    if snapshot is not None:
        if scenario is not None or not isinstance(snapshot, Snapshot):
            raise InputError("snapshot: should be a Snapshot, given in place of a scenario")
        brokers = _brokers(wanted, snapshot.brokers[1:])
        timeslots = _timeslots(start, snapshot.timeslot, snapshot.timeslot, [snapshot.last_timeslot])
        return _Games([snapshot.unobserved.branch], brokers, timeslots)
    scenarios = _scenarios(scenario)
    brokers = _brokers(wanted, list(scenarios[0].brokers))
    openers: list[Opener] = []
    for each in scenarios:
        _brokers(brokers, list(each.brokers))
        policies = {name: host for name in brokers if each.brokers[name].policy in replaced}
        openers.append(functools.partial(_start, each.model_copy(update={"snapshot_every": None}), engine, policies))
    ends = [each.last_timeslot for each in scenarios]
    usual = min(FIRST_TIMESLOT + _WARM_UP, min(ends) - 1)
    return _Games(openers, brokers, _timeslots(start, usual, FIRST_TIMESLOT, ends))


def _start(scenario: Scenario, engine: str, policies: dict[str, Policy]) -> Game:
    return Game.start(scenario, engine, {name: policy.fork() for name, policy in policies.items()}, keep=False)


def _scenarios(given: Scenarios | None) -> list[Scenario]:
    if given is None:
        return [duel("thesis")]
    several: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    if not several or not all(isinstance(each, Scenario | str | Path) for each in several):
        raise InputError("scenario: should be a Scenario, a file's path, or a list of those")
    return [each if isinstance(each, Scenario) else Scenario.load(each) for each in several]


def _brokers(wanted: list[str] | None, present: Sequence[str]) -> list[str]:
    for name in wanted or ():
        check_broker("broker", name, present)
    return wanted or [present[0]]


def _timeslots(start: int | None, usual: int, first: int, ends: Sequence[int]) -> range:
    start = usual if start is None else whole("start", start)
    if not first <= start < min(ends):
        raise InputError(f"start: should be from {first} to {min(ends) - 1}, not {start}")
    return range(start, max(ends) + 1)
