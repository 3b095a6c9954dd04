"""Comparing policies and Java brokers in one place of a scenario."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gridfork.agents.thesis import Thesis
from gridfork.branching_env.core import comparison
from gridfork.branching_env.core.comparison import FIRST_UNSEEN_SEED, Comparison, Seeds
from gridfork.branching_env.core.evaluate import Progress, check_broker
from gridfork.branching_env.core.validation import parse, quoted
from gridfork.branching_env.powertac.arena import Place
from gridfork.branching_env.powertac.duel import duel, lasting
from gridfork.branching_env.powertac.observation import Policy
from gridfork.branching_env.powertac.scenario import MANUAL, Broker, Scenario
from gridfork.branching_env.powertac.stage import fork_policy
from gridfork.errors import InputError

Contestant = str | Path | Policy | Mapping[str, Any]
"""A policy or its name or path, "reference", a jar's path, or what a scenario says of a broker."""

_TWO_WEEKS = 336


def compare(
    contestants: Sequence[Contestant] | Mapping[str, Contestant],
    scenario: Scenario | str | Path | None = None,
    *,
    broker: str | None = None,
    games: int = 8,
    first_seed: int = FIRST_UNSEEN_SEED,
    timeslots: int | None = None,
    thesis_tariff: bool = False,
    engine: str = "auto",
    workers: int | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Plays each contestant in one broker's place, on the same seeds, and pairs each with the first.

    The scenario is by default two weeks against one reference broker, and the place is by default its first.
    No game is kept. Each game gets its own fork of a policy, so the caller's does not change.
    With `thesis_tariff`, programs only trade, and "thesis" sets their tariffs.
    """
    from gridfork import Game

    seeds = Seeds(games=games, first_seed=first_seed).all
    setting = lasting(lasting(duel(MANUAL), _TWO_WEEKS) if scenario is None else scenario, timeslots)
    broker = next(iter(setting.brokers)) if broker is None else broker
    check_broker("broker", broker, list(setting.brokers))
    entries: dict[str, Policy | Broker] = {}
    for name, contestant in by_name(contestants).items():
        field = f"contestants[{quoted(name)}]"
        if isinstance(contestant, Policy):
            entries[name] = fork_policy(field, contestant)
            continue
        try:
            entry = _entry(contestant)
            entries[name] = entry if entry.policy in (None, MANUAL) else Game.load_policy(str(entry.policy), Path.cwd())
        except InputError as error:
            raise InputError(f"{field}: {error}") from error
    place = Place(Game, setting, broker, entries, engine, Thesis(trader=None) if thesis_tariff else None)
    return comparison.compare(place, seeds, progress=progress, workers=workers)


def by_name[T](contestants: Sequence[T] | Mapping[str, T]) -> dict[str, T]:
    if isinstance(contestants, Mapping):
        return {str(name): each for name, each in contestants.items()}
    if isinstance(contestants, str) or not isinstance(contestants, Sequence):
        raise InputError("contestants: should be a list, or a dict by name")
    named: dict[str, T] = {}
    for each in contestants:
        name = str(each) if isinstance(each, str | Path) else type(each).__name__
        if name in named:
            raise InputError(f"contestants: {quoted(name)} is there twice; in Python, a dict can name them apart")
        named[name] = each
    return named


def _entry(contestant: str | Path | Mapping[str, Any]) -> Broker:
    if isinstance(contestant, str | Path):
        text = os.fspath(contestant)
        if isinstance(contestant, Path) and "/" not in text:  # pathlib drops the "./" that tells it from a name
            text = f"./{text}"
        contestant = {"builtin" if text == "reference" else "jar" if text.lower().endswith(".jar") else "policy": text}
    elif not isinstance(contestant, Mapping):
        raise InputError(f"should be a name, a path or an instance of gridfork.Policy, not {contestant!r}")
    entry = parse(Broker, contestant, "broker")
    if entry.jar:  # from the working folder, and not the scenario's
        return entry.model_copy(update={"jar": duel(MANUAL).file("jar", entry.jar)})
    return entry
