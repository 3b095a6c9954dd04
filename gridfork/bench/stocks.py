"""A stock trader's training step, beside the same network and batch in a loop of Keras's `predict` and `fit`."""

import functools
import time
from typing import Any

import numpy as np

from gridfork import make_env, stocks
from gridfork.agents import stocks as agents
from gridfork.agents.networks import Network
from gridfork.bench.report import Figure, seconds

_WARM, _TIMED = 200, 1000
_KERAS_WARM, _KERAS_TIMED = 3, 20
_BATCH = 32


def training(agent: agents.Agent) -> list[Figure]:
    """A step is one decision, one day of the market, and one update. Compiling is left out on both sides."""
    reached: dict[int, float] = {}

    def clock(done: int, total: int) -> None:
        reached[done] = time.perf_counter()

    trained = stocks.train(agent=agent, timeslots=_WARM + _TIMED, progress=clock)
    ours = 1000 * (reached[_WARM + _TIMED] - reached[_WARM]) / _TIMED
    theirs = 1000 * _keras_step_s(agent, stocks.Trader.load(trained.actor))
    return [
        Figure(f"{agent}: a training step", ours, "ms", theirs, "Keras calls at every step"),
        Figure(f"{agent}: speed-up", theirs / ours, "times", target="at least 10"),
    ]


def _keras_step_s(agent: agents.Agent, trader: stocks.Trader) -> float:
    """The fewest calls that the method needs: TDQN's `fit`, or the lighter `train_on_batch` of the multi-stock DQN."""
    settings, rng = agents.SETTINGS[agent], np.random.default_rng(0)
    model = _keras(trader.actor.model.network, settings["rate"], settings["loss"])
    target = _keras(trader.actor.model.network, settings["rate"], settings["loss"]) if settings["double"] else model
    env = make_env("stocks", prices=trader.schooling.stocks, **agents.OPTIONS[agent])
    memory: list[tuple[Any, ...]] = []
    state, rows = env.reset(seed=0)[0], np.arange(_BATCH)

    def step() -> None:
        nonlocal state
        action = int(model.predict(state[None], verbose=0).argmax())
        following, reward, *_ = env.step(action)
        memory.append((state, action, reward, following))
        state = following
        drawn = [memory[each] for each in rng.integers(len(memory), size=_BATCH)]
        states, actions, rewards, later = map(np.array, zip(*drawn, strict=True))
        values, targets = target.predict(later, verbose=0), model.predict(states, verbose=0)
        best = (model.predict(later, verbose=0) if settings["double"] else values).argmax(axis=1)
        targets[rows, actions] = rewards + settings["discount"] * values[rows, best]
        if agent == "multi":
            model.train_on_batch(states, targets)
        else:
            model.fit(states, targets, verbose=0)

    return float(np.median([seconds(step) for _ in range(_KERAS_WARM + _KERAS_TIMED)][_KERAS_WARM:]))


def _keras(network: Network, rate: float, loss: str) -> Any:
    import keras

    def hidden(values: Any, layers: tuple[int, ...]) -> Any:
        for units in layers:
            values = keras.layers.Dense(units)(values)
            values = keras.layers.ReLU()(keras.layers.BatchNormalization()(values) if network.batch_norm else values)
        return values

    inputs, streams, start = keras.Input((network.inputs,)), [], 0
    for stream in network.streams:
        streams.append(hidden(inputs[:, start : start + stream.inputs], stream.layers))
        start += stream.inputs
    joined = hidden(keras.ops.concatenate(streams, axis=1), network.layers)
    model = keras.Model(inputs, keras.layers.Dense(network.outputs)(joined))
    model.compile(keras.optimizers.Adam(rate), loss)
    return model


def market() -> list[Figure]:
    env = make_env("stocks", prices="sp500", api="batch")
    env.reset(0)
    actions = np.random.default_rng(0).integers(2, size=(2000, 1))
    stepping = seconds(lambda: [env.step(each) for each in actions]) / len(actions)
    branching = seconds(lambda: [env.branch() for _ in actions]) / len(actions)
    snapshot = stocks.market("sp500").snapshot()
    ask = functools.partial(snapshot.evaluate, actions={"buy": [{"type": "buy"}]}, horizon=20, trials=100)
    ask()
    return [
        Figure("a day of the environment", 1e6 * stepping, "µs"),
        Figure("a branch of it", 1e6 * branching, "µs"),
        Figure("evaluate one action on 100 futures of 20 days", 1000 * seconds(ask), "ms"),
    ]


PARTS = [market, functools.partial(training, "tdqn"), functools.partial(training, "multi")]
