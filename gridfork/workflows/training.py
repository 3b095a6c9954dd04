"""Training policies for Power TAC: by reinforcement, and by cloning a recorded broker."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

from gridfork.agents import cloning, extra
from gridfork.agents.learned import Framing
from gridfork.agents.learning import journal, loop
from gridfork.agents.learning.actor import FILE, Actor, outputs_for
from gridfork.agents.learning.settings import DDPG, DQN, METHODS, PPO, Method, Preset, network_for
from gridfork.agents.networks import Model
from gridfork.branching_env.core.comparison import FIRST_UNSEEN_SEED
from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.core.validation import Integer, Record, quoted, suggestion
from gridfork.branching_env.powertac.duel import duel
from gridfork.branching_env.powertac.scenario import Scenario
from gridfork.branching_env.wholesale import relative
from gridfork.branching_env.wholesale.task import Task
from gridfork.envs import make_env
from gridfork.errors import InputError
from gridfork.spy_broker.messages import FIRST_TIMESLOT

MAX_GAMES = 1000

_WINDOWS = {"history": relative.WINDOW, "raw": (9, 24), "normalised": (9, 24)}
TRADING = {"branches": 2, "steps": 24, "episode": 336, "rate": 0.003, "anneal": True, "trace": 0.8}
_ACTIONS = {"ddpg": "relative", "dqn": "grid"}
_TARIFFS = {"branches": 2, "steps": 4, "episode": 12, "discount": 0.9, "batch": 16, "rate": 0.003}
"""A step is a day."""


class Course(Record):
    """Where a policy trains, and how it sees and acts there."""

    task: Literal["wholesale", "offline", "tariff"] = "wholesale"
    scenario: Scenario | None = None
    """By default, "thesis" against one reference broker."""
    broker: str | None = None
    """Whose place the student takes. By default the scenario's first."""
    games: Annotated[Integer, Field(ge=1, le=MAX_GAMES)] = 2
    """How many games of the scenario it plays. Their seeds follow from the run's, and every reset has a new future."""
    recorded: tuple[str, ...] = ()
    """The games that the offline market is made of."""
    observation: str | None = None
    actions: str | None = None
    reward: str | None = None

    @model_validator(mode="after")
    def _check_task(self) -> Self:
        if (self.task == "offline") != bool(self.recorded):
            raise ValueError("recorded: should name games for the offline task, and for no other")
        unused = {"offline": ["scenario"], "tariff": ["observation", "reward"]}.get(self.task, [])
        for name in (each for each in unused if getattr(self, each) is not None):
            raise ValueError(f"{name}: is no option of the {self.task} task")
        return self

    def framing(self, method: str, network: object) -> Framing:
        if self.task == "tariff":
            return Framing(task="tariff", actions=self.actions or "discrete")
        return Framing(
            observation=self.observation or ("history" if network == "lstm" else "informed"),
            actions=self.actions or _ACTIONS.get(method, "covered"),
        )

    def environment(self, framing: Framing, seed: int, engine: str = "auto", api: str = "batch") -> Any:
        options: dict[str, Any] = {"api": api, "actions": framing.actions, "broker": self.broker}
        if self.task != "tariff":
            options |= {"observation": framing.observation, "reward": self.reward or "saving"}
        if self.task == "offline":
            return make_env("offline", games=self.recorded, **options)
        scenario = self.scenario or duel("thesis")
        seeds = ((seed * MAX_GAMES + number) % FIRST_UNSEEN_SEED for number in range(self.games))
        games = [scenario.model_copy(update={"seed": each}) for each in seeds]
        return make_env(self.task, scenario=games, start=FIRST_TIMESLOT, engine=engine, **options)


def train(
    folder: str | Path | None = None,
    *,
    start: str | Path | Actor | None = None,
    teacher: str | Path | Actor | None = None,
    resume: bool = False,
    keep_every: int | None = None,
    engine: str = "auto",
    ray: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> loop.Trained:
    """Trains a policy by reinforcement. `options` are the fields of `Course` and of the method's settings.

    `start` is a policy to go on from, and `teacher` one to be pulled toward. The student sees and acts as they do.
    """
    elders = {"start": _actor(start), "teacher": _actor(teacher)}
    fields = {name: options.pop(name) for name in Course.model_fields.keys() & options.keys()}
    if isinstance(fields.get("scenario"), str | Path):
        fields["scenario"] = Scenario.load(fields["scenario"])
    known = {name: _framing(name, each) for name, each in elders.items() if each}
    for each in known.values():
        fields = each.model_dump(exclude={"observation"} if each.task == "tariff" else {"task"}) | fields
    course = Course(**fields)
    defaults = _TARIFFS if course.task == "tariff" else {**TRADING, "method": _trading_method(course, options)}
    settings = settings_of(options, defaults, Course.model_fields)
    framing = course.framing(settings.method, settings.network)
    space = framing.build().action_space
    for name in (name for name, each in known.items() if each != framing):
        raise InputError(f"{name}: was trained with {known[name]}, and this run has {framing}")
    if isinstance(settings, DQN) and outputs_for(space)[1] is not None:
        raise InputError(f"method: DQN needs discrete actions, and {quoted(framing.actions)} are continuous")
    if isinstance(settings, DDPG) and outputs_for(space)[1] is None:
        raise InputError(f"method: DDPG needs continuous actions, and {quoted(framing.actions)} are discrete")
    about: dict[str, JsonValue] = course.model_dump(mode="json", exclude={"scenario"}) | framing.model_dump()
    if course.scenario:
        about["scenario"] = course.scenario.model_dump(mode="json", exclude={"folder"})
    return loop.train(
        functools.partial(course.environment, framing, settings.seed, engine),
        settings,
        folder,
        start=elders["start"].model if elders["start"] else None,
        teacher=elders["teacher"],
        window=_WINDOWS.get(framing.observation),
        about=about,
        resume=resume,
        keep_every=keep_every,
        ray=ray,
        progress=progress,
    )


def _trading_method(course: Course, options: Mapping[str, Any]) -> str:
    """DDPG learns fastest. PPO is for discrete actions, and for whoever gives a setting of PPO's own."""
    discrete = outputs_for(course.framing("ddpg", None).build().action_space)[1] is None
    return "ppo" if discrete or options.keys() & (PPO.model_fields.keys() - DDPG.model_fields.keys()) else "ddpg"


def settings_of(given: Mapping[str, Any], defaults: Mapping[str, Any], also: Iterable[str] = ()) -> Method:
    """A method's settings, by default PPO's. `also` names the caller's own options, in case one is misspelt."""
    method = given.get("method", defaults.get("method", "ppo"))
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(f"method: {quoted(method)} is unknown; {suggestion(method, list(METHODS))}")
    known = [*METHODS[method].model_fields, *also]
    for name in sorted(given.keys() - known):
        raise InputError(f"{name}: unknown key for {method}; {suggestion(name, known)}")
    usual = {name: value for name, value in defaults.items() if name in METHODS[method].model_fields}
    return METHODS[method](**usual | dict(given))


class _Copying(Record):
    games: Annotated[tuple[str, ...], Field(min_length=1, max_length=MAX_GAMES)]
    broker: str
    network: Preset
    discrete: bool
    epochs: Annotated[Integer, Field(ge=1, le=100_000)]
    seed: Annotated[Integer, Field(ge=0)]


@dataclass(frozen=True)
class Cloned:
    actor: Actor
    examples: int
    error: float
    """On the last fifth of the examples, which it did not learn from: as `imitation.disagreement` measures."""
    untrained_error: float


def clone(
    games: str | Sequence[str],
    broker: str,
    folder: str | Path | None = None,
    *,
    network: Preset = "dense",
    discrete: bool = False,
    epochs: int = 100,
    seed: int = 0,
    reading: Progress | None = None,
    progress: Progress | None = None,
) -> Cloned:
    """Learns to trade as a broker did in recorded or imported games. DQN needs a `discrete` clone."""
    from gridfork import Game

    listed = [games] if isinstance(games, str) else games
    asked = _Copying(games=listed, broker=broker, network=network, discrete=discrete, epochs=epochs, seed=seed)
    extra.require()
    framing = Course(actions="grid" if discrete else "relative").framing("ppo", network)
    task = Task(framing.observation, framing.actions)
    records = [Game.open(each).data for each in asked.games]
    parts = [cloning.examples(each, broker, task, discrete, reading) for each in records]
    if not any(each.orders for each in parts):
        raise InputError(f"broker: {quoted(broker)} placed no orders to learn from")
    if folder is not None:
        journal.claim(Path(folder))
    from gridfork.agents.learning.imitation import disagreement, imitate

    observations = np.concatenate([each.observations for each in parts])
    choices, split = np.concatenate([each.choices for each in parts]), len(observations) * 4 // 5
    rng, (outputs, bounds) = np.random.default_rng(seed), outputs_for(task.action_space)
    layout = network_for(network, observations.shape[1], outputs, _WINDOWS.get(framing.observation))
    blank = Actor(Model.new(layout, rng, output_gain=0.01), bounds, framing.model_dump())
    actor = imitate(blank, observations[:split], choices[:split], rng, epochs, progress)
    if folder is not None:
        actor.save(Path(folder) / FILE)
    errors = (disagreement(each, observations[split:], choices[split:]) for each in (actor, blank))
    return Cloned(actor, len(choices), *errors)


def _actor(policy: str | Path | Actor | None) -> Actor | None:
    return Actor.load(policy) if isinstance(policy, str | Path) else policy


def _framing(name: str, actor: Actor) -> Framing:
    try:
        return Framing.of(actor)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
