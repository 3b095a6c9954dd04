"""The front door to playing for real."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gridfork.agents import loader
from gridfork.branching_env.powertac.observation import Policy
from gridfork.branching_env.powertac.tournament import series
from gridfork.branching_env.powertac.tournament.entry import Entry
from gridfork.branching_env.powertac.tournament.match import Played, Progress
from gridfork.errors import InputError


def compete(
    policy: Policy | str, *, config: str | Path | None = None, progress: Progress | None = None, **settings: Any
) -> list[Played]:
    """Plays as an ordinary broker on an unpatched server, by the wall clock. Each game gets a fork of the policy.

    `settings` are the fields of `Entry`, such as `name`, `url` and `games`. They override `config`, a
    broker.properties file. Raises ServerError if no game began.
    """
    return list(games(policy, config, settings, progress))


def games(
    policy: Policy | str, config: str | Path | None, settings: dict[str, Any], progress: Progress | None
) -> Iterator[Played]:
    entry = Entry.read(config, settings)
    if isinstance(policy, str):
        try:
            policy = loader.load(policy, Path.cwd())
        except InputError as error:
            raise InputError(f"policy: {error}") from error
    return series.play(entry, policy, progress)
