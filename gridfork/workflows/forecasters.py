"""From games to saved and scored forecasters."""

import functools
import itertools
import os
from collections.abc import Callable, Container, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from gridfork import Game, Scenario
from gridfork.agents import extra, saved
from gridfork.agents.forecasting import scoring, training
from gridfork.agents.forecasting.inputs import Kind
from gridfork.agents.forecasting.tracks import LEAST_TIMESLOTS, Tracks
from gridfork.branching_env.core.comparison import FIRST_UNSEEN_SEED
from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.core.executor import Threads
from gridfork.branching_env.core.validation import Integer, Record
from gridfork.branching_env.powertac.duel import duel, lasting
from gridfork.errors import InputError

MAX_GAMES = 500


class Plan(Record):
    models: tuple[Kind, ...]
    out: Path
    recorded: Annotated[tuple[str, ...], Field(max_length=MAX_GAMES)]
    test: Annotated[tuple[str, ...], Field(max_length=MAX_GAMES)]
    games: Annotated[Integer, Field(ge=1, le=MAX_GAMES)]
    test_games: Annotated[Integer, Field(ge=0, le=MAX_GAMES)]
    scenario: Scenario
    epochs: Annotated[Integer, Field(ge=1, le=10_000)]
    seed: Annotated[Integer, Field(ge=0)]

    @classmethod
    def of(cls, scenario: Path | None, timeslots: int | None, **fields: Any) -> Self:
        return cls(scenario=lasting(scenario or duel("simple"), timeslots), **fields)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for game in set(self.recorded) & set(self.test):
            raise ValueError(f"test: game {game} is trained on too, which would flatter the score")
        if self.scenario.timeslots < LEAST_TIMESLOTS:
            raise ValueError(f"timeslots: should be at least {LEAST_TIMESLOTS}")
        return self


def carry_out(plan: Plan, engine: str, stage: Callable[[str], Progress]) -> dict[str, Any]:
    """Each model is saved as soon as it is trained. The games that it plays are not kept."""
    extra.require()
    recorded, test = ([Game.open(game, engine) for game in each] for each in (plan.recorded, plan.test))
    to_learn, to_score = _seeds(plan, recorded, test)
    seen, unseen = ([Tracks.of(game.data) for game in each] for each in (recorded, test))
    _make_folder(plan.out)
    seen = seen or _play(plan.scenario, to_learn, engine, stage("Playing games to learn from"))
    forecasters, files = {}, {}
    for model in plan.models:
        learned = training.train(seen, model, seed=plan.seed, epochs=plan.epochs, progress=stage(f"Training {model}"))
        learned.save(path := plan.out / f"{model}{saved.SUFFIX}")
        forecasters[str(model)], files[model] = learned, str(path)
    unseen = unseen or _play(plan.scenario, to_score, engine, stage("Playing games to score on"))
    scores = scoring.score(forecasters, unseen, stage("Scoring"))
    return {
        "files": files,
        "games": len(seen),
        "test_games": len(unseen),
        "scores": {view: {name: asdict(each) for name, each in by_name.items()} for view, by_name in scores.items()},
    }


def _seeds(plan: Plan, recorded: Sequence[Game], test: Sequence[Game]) -> tuple[list[int], list[int]]:
    """Of the games to play, for learning and for scoring. Games of one seed share their weather and customers' use."""
    # A log that was only read has no seed of its own.
    taught, tested = ({game.scenario.seed: game.id for game in each if not game.data_only} for each in (recorded, test))
    for seed in taught.keys() & tested.keys():
        raise InputError(
            f"test: game {tested[seed]} has the seed of {taught[seed]}, and so its weather and use, "
            "which would flatter the score"
        )

    def free(first: int, count: int, taken: Container[int]) -> list[int]:
        return list(itertools.islice((seed for seed in itertools.count(first) if seed not in taken), count))

    return free(0, plan.games, tested), free(FIRST_UNSEEN_SEED, plan.test_games, taught)


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"out: cannot make the folder {folder}: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"out: cannot write to {folder}")


def _play(scenario: Scenario, seeds: Sequence[int], engine: str, progress: Progress) -> list[Tracks]:
    def play(seed: int, tick: Callable[[], None]) -> Tracks:
        with Game.start(scenario.model_copy(update={"seed": seed, "snapshot_every": None}), engine, keep=False) as game:
            game.run_to(game.last_timeslot, lambda *_: tick())
            return Tracks.of(game.data)

    done, total = itertools.count(1), len(seeds) * (scenario.timeslots - 1)
    jobs = [functools.partial(play, seed) for seed in seeds]
    with closing(Threads().each(jobs, lambda: progress(next(done), total))) as played:
        return list(played)
