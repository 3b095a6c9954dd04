"""The offline market's sources: recorded or imported games, or the thesis's CSV files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from gridfork import Game
from gridfork.branching_env.core.validation import parse
from gridfork.branching_env.gym.offline import OfflineEnv
from gridfork.branching_env.markets.offline.floor import Model
from gridfork.branching_env.markets.offline.recording import Recording
from gridfork.branching_env.wholesale.actions import Actions
from gridfork.branching_env.wholesale.inputs import Inputs
from gridfork.branching_env.wholesale.rewards import Reward
from gridfork.branching_env.wholesale.task import Task


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | Path) else value


class _Options(Model):
    games: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    prices: Annotated[tuple[Path, ...], BeforeValidator(_listed)] = ()
    usage: Annotated[tuple[Path, ...], BeforeValidator(_listed)] = ()
    broker: str | None = None

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        if len(self.prices) != len(self.usage):
            raise ValueError("prices and usage: should name as many files as each other, in the same order")
        if not (self.games or self.prices):
            raise ValueError("games: should name recorded games, unless prices and usage name CSV files")
        if self.broker is not None and self.prices:
            raise ValueError("broker: needs recorded games, since the CSV files name no brokers")
        return self

    def read(self) -> tuple[Sequence[Recording], Model]:
        recordings = [Recording.of_game(Game.open(each).data, self.broker) for each in self.games]
        recordings += map(Recording.of_files, self.prices, self.usage, strict=True)
        whole_portfolio = {} if self.broker is None else {"customers": None, "share": 1}
        given = self.model_dump(include=self.model_fields_set & Model.model_fields.keys())
        return recordings, Model.model_validate(whole_portfolio | given)


def offline(
    *,
    observation: str | Inputs = "normalised",
    actions: str | Actions = "continuous",
    reward: str | Reward = "cost",
    **options: Any,
) -> OfflineEnv:
    task = Task(observation, actions, reward)
    return OfflineEnv(task, *parse(_Options, options, "options").read())
