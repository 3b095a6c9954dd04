"""The brokers and scenarios that the operator offers by name. A request can reach no other file or code."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field

from gridfork.agents import loader
from gridfork.branching_env.core.validation import Record, parse, quoted, suggestion
from gridfork.branching_env.powertac.interventions import POLICY_NAME, Handover, Move
from gridfork.branching_env.powertac.observation import Policy
from gridfork.branching_env.powertac.scenario import MANUAL, Broker, Scenario, read_toml
from gridfork.errors import InputError
from gridfork.files import folders
from gridfork.service.answers import Registered
from gridfork.service.bodies import Player, Start


def _free_name(name: str) -> str:
    if not re.fullmatch(POLICY_NAME, name):
        raise ValueError("should have only small letters, digits, _ and -")
    if name in (*loader.BUILT_IN, MANUAL):
        raise ValueError("is taken by a built-in policy")
    return name


class _File(Record):
    brokers: dict[Annotated[str, AfterValidator(_free_name)], Broker] = Field(default_factory=dict)
    scenarios: dict[str, Path] = Field(default_factory=dict)


class Registry:
    def __init__(self) -> None:
        self._folder = folders.home()
        self._brokers: dict[str, Broker] = {}
        self._scenarios: dict[str, Scenario] = {}
        self._policies: dict[str, Policy] = {}

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads every scenario and policy now, so that the operator hears of a fault, and no client does."""
        listed, registry = parse(_File, read_toml(path, "registry"), "registry"), cls()
        registry._folder, registry._brokers = path.resolve().parent, listed.brokers
        for name, broker in listed.brokers.items():
            try:
                if broker.jar:
                    Scenario(seed=0, brokers={"any": broker}, folder=registry._folder).file("jar", broker.jar)
                elif broker.policy not in (None, MANUAL):
                    registry._policies[name] = loader.load(str(broker.policy), registry._folder)
            except InputError as error:
                raise InputError(f"brokers[{quoted(name)}]: {error}") from None
        for name, file in listed.scenarios.items():
            try:
                registry._scenarios[name] = Scenario.load(registry._folder / file.expanduser())
            except InputError as error:
                raise InputError(f"scenarios[{quoted(name)}]: {error}") from None
        return registry

    @property
    def names(self) -> Registered:
        policies = [*loader.BUILT_IN, MANUAL, *self._policies]
        return Registered(policies=policies, brokers=list(self._brokers), scenarios=list(self._scenarios))

    def scenario(self, start: Start) -> Scenario:
        fields = start.model_dump(include={"seed", "timeslots", "randomness"}, exclude_none=True)
        if start.scenario is not None:
            _check("scenario", start.scenario, self.names.scenarios)
            return parse(Scenario, dict(self._scenarios[start.scenario]) | fields, "request")
        brokers = {name: self._broker(f"brokers[{quoted(name)}]", each) for name, each in (start.brokers or {}).items()}
        return parse(Scenario, fields | {"brokers": brokers, "folder": self._folder}, "request")

    def moves(self, field: str, moves: Sequence[Move]) -> tuple[Move, ...]:
        """The moves, with registered policies in place of their names. Python's own loader would also read files."""
        resolved = list(moves)
        for index, move in enumerate(moves):
            if isinstance(move, Handover) and isinstance(move.policy, str):
                _check(f"{field}[{index}].policy", move.policy, self.names.policies)
                resolved[index] = move.model_copy(update={"policy": self._policies.get(move.policy, move.policy)})
        return tuple(resolved)

    def _broker(self, field: str, player: Player) -> Broker:
        if player.registered is not None:
            _check(f"{field}.registered", player.registered, self.names.brokers)
            return self._brokers[player.registered]
        if player.policy is not None:
            _check(f"{field}.policy", player.policy, self.names.policies)
            return self._brokers.get(player.policy) or Broker(policy=player.policy)
        return Broker(builtin=player.builtin)


def _check(field: str, name: str, known: list[str]) -> None:
    if name not in known:
        hint = suggestion(name, known) if known else "its operator has registered none"
        raise InputError(f"{field}: this service has no {quoted(name)}; {hint}")
