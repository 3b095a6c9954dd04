"""Training policies for Power TAC by reinforcement."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, model_validator

from gridfork.agents.learned import Framing
from gridfork.agents.learning import loop
from gridfork.agents.learning.actor import Actor, outputs_for
from gridfork.agents.learning.settings import DDPG, METHODS, PPO, Method
from gridfork.branching_env.core.comparison import FIRST_UNSEEN_SEED
from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.core.validation import Integer, Record, named, suggestion
from gridfork.branching_env.powertac.duel import duel
from gridfork.branching_env.powertac.scenario import Scenario
from gridfork.envs import make_env
from gridfork.errors import InputError
from gridfork.spy_broker.messages import FIRST_TIMESLOT

MAX_GAMES = 1000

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
    for name in (name for name, each in known.items() if each != framing):
        raise InputError(f"{name}: was trained with {known[name]}, and this run has {framing}")
    loop.outputs_needed(settings, framing.build().action_space)  # The loop asks only once its games have started.
    about: dict[str, JsonValue] = course.model_dump(mode="json", exclude={"scenario"}) | framing.model_dump()
    if course.scenario:
        about["scenario"] = course.scenario.model_dump(mode="json", exclude={"folder"})
    return loop.train(
        functools.partial(course.environment, framing, settings.seed, engine),
        settings,
        folder,
        start=elders["start"].model if elders["start"] else None,
        teacher=elders["teacher"],
        window=framing.window,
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
    kind = named("method", method, METHODS)
    known = [*kind.model_fields, *also]
    for name in sorted(given.keys() - known):
        raise InputError(f"{name}: unknown key for {method}; {suggestion(name, known)}")
    usual = {name: value for name, value in defaults.items() if name in kind.model_fields}
    return kind(**usual | dict(given))


def _actor(policy: str | Path | Actor | None) -> Actor | None:
    return Actor.load(policy) if isinstance(policy, str | Path) else policy


def _framing(name: str, actor: Actor) -> Framing:
    try:
        return Framing.of(actor)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
