"""What a training run is told. A step is one call of the environment, in which every lane decides once."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from gridfork.agents.networks import Network, Stream
from gridfork.branching_env.core.validation import Integer, Number, Record

Count = Annotated[Integer, Field(ge=1, le=1_000_000_000)]
Share = Annotated[Number, Field(ge=0, le=1)]
Weight = Annotated[Number, Field(ge=0, le=1e6)]
Spread = Annotated[Number, Field(gt=0, le=10)]
"""The deviation with which continuous actions are tried, whose bounds are -1 and 1."""
Preset = Literal["dense", "batchnorm", "lstm"]

MAX_ROUND = 1_000_000
"""The most steps, over all branches and workers, that are held for one update."""


class Settings(Record):
    """What all methods share."""

    seed: Annotated[Integer, Field(ge=0, lt=2**63)] = 0
    timeslots: Count = 3000
    """When to stop. Those of every branch and worker count."""
    steps: Count = 48
    """In a round: each branch plays so many between two updates."""
    episode: Count = 192
    """Steps between two resets, rounded up to whole rounds. A run can be resumed from each reset."""
    branches: Annotated[Integer, Field(ge=1, le=256)] = 1
    """How many actions are tried from one state, on one future. With 1, training is linear."""
    horizon: Count | None = None
    """Steps until the first branch is branched anew, and its siblings end. By default, at the next reset."""
    effect: bool = False
    """One more branch is played by the environment's own rule, and its rewards are subtracted from the others'."""
    workers: Annotated[Integer, Field(ge=1, le=1000)] = 1
    """Environments side by side."""
    network: Preset | Network = "dense"
    rate: Annotated[Number, Field(gt=0, le=1)] = 1e-3
    anneal: bool = False
    """The rate falls to 0 over the run."""
    discount: Share = 1.0
    rewards: Literal["scaled", "raw", "sign"] = "scaled"
    """Divided by the size of the first that are seen, left alone, or clipped to -1, 0 and 1."""
    batch: Annotated[Integer, Field(ge=1, le=1_000_000)] = 256
    pull: Weight = 1.0
    """The first weight of the distance from a teacher, where there is one."""
    fade: Annotated[Number, Field(gt=0, le=1)] = 0.5
    """The share of the run over which the pull falls to 0."""

    @model_validator(mode="after")
    def _check_round(self) -> Self:
        if self.steps * self.branches * self.workers > MAX_ROUND:
            raise ValueError(f"steps: times branches and workers, should be at most {MAX_ROUND:,}")
        return self


class PolicyGradient(Settings):
    """One step up the gradient for each round, with a critic."""

    method: Literal["pg"] = "pg"
    trace: Share = 0.95
    """The lambda of generalised advantage estimation."""
    spread: Spread = 0.3
    """At first: it is learned."""
    entropy: Weight = 0.0
    epochs: Annotated[Integer, Field(ge=1, le=1000)] = 10
    """Passes over a round's experience: of the critic, and in PPO of the policy too."""


class PPO(PolicyGradient):
    method: Literal["ppo"] = "ppo"  # type: ignore[assignment]
    clip: Annotated[Number, Field(gt=0, le=1)] = 0.2


class Replaying(Settings):
    """What the methods share that learn from all their past."""

    updates: Annotated[Integer, Field(ge=1, le=100_000)] = 4
    """After each round."""
    capacity: Annotated[Integer, Field(ge=1, le=10_000_000)] = 50_000
    """Of the replay buffer, in decisions. A decision and its siblings are kept and drawn as one."""
    priority: Share = 0.0
    """Decisions are drawn by their last error to this power. With 0, evenly."""


class DDPG(Replaying):
    """A critic of continuous actions, and an actor that climbs it."""

    method: Literal["ddpg"] = "ddpg"
    batch: Annotated[Integer, Field(ge=1, le=1_000_000)] = 128
    updates: Annotated[Integer, Field(ge=1, le=100_000)] = 100
    capacity: Annotated[Integer, Field(ge=1, le=10_000_000)] = 500_000
    spread: Spread = 0.2
    smoothing: Share = 0.1
    """The actor climbs the critic blurred by this deviation, which keeps it away from cliffs."""
    contrast: Weight = 5.0
    """How many times as much the critic heeds the differences between siblings as their mean."""
    width: Annotated[Integer, Field(ge=1, le=4096)] = 128
    """Of the critic's two layers."""


class DQN(Replaying):
    method: Literal["dqn"] = "dqn"
    steps: Count = 4
    batch: Annotated[Integer, Field(ge=1, le=1_000_000)] = 64
    target_every: Count = 200
    """Updates between two copies to the target network. With 1, it is the network itself."""
    double: bool = True
    loss: Literal["huber", "mse"] = "huber"
    epsilon: Share = 1.0
    least_epsilon: Share = 0.05
    exploration: Annotated[Number, Field(gt=0, le=1)] = 0.5
    """The share of the run over which epsilon falls to its least."""
    decay: Annotated[Number, Field(gt=0, le=1)] | None = None
    """In place of that even fall, epsilon is multiplied by this after each update."""
    sized: bool = False
    """For an action from -1 to 1: only its sign is chosen, and the logistic of the state's value is its size."""


Method = PolicyGradient | DDPG | DQN
METHODS: dict[str, type[Method]] = {"ddpg": DDPG, "ppo": PPO, "pg": PolicyGradient, "dqn": DQN}


def network_for(choice: Preset | Network, inputs: int, outputs: int, window: tuple[int, int] | None = None) -> Network:
    """The LSTM reads the first inputs as a `window` of so many rows and columns, or else all of them one by one."""
    if isinstance(choice, Network):
        return choice
    if choice == "batchnorm":
        return Network(streams=(Stream(inputs=inputs),), layers=(64, 64), outputs=outputs, batch_norm=True)
    streams = [Stream(inputs=inputs)]
    if choice == "lstm":
        rows, columns = window or (inputs, 1)
        streams = [Stream(inputs=rows * columns, steps=rows, lstm=(32,))]
        if rest := inputs - rows * columns:
            streams.append(Stream(inputs=rest))
    return Network(streams=tuple(streams), layers=(32, 32), outputs=outputs, activation="tanh")
