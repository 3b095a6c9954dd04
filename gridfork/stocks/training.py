"""Training the stock traders, with the loop that trains brokers."""

import functools
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gridfork.agents import stocks as agents
from gridfork.agents.learning import loop
from gridfork.agents.learning.actor import Actor, outputs_for
from gridfork.agents.learning.settings import DQN, Settings, network_for
from gridfork.agents.networks import Model
from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.core.validation import named, parse, quoted
from gridfork.branching_env.gym.stocks import Options, StocksEnv
from gridfork.branching_env.markets.stocks import reading
from gridfork.branching_env.markets.stocks.account import Terms
from gridfork.errors import InputError
from gridfork.workflows.training import settings_of

_TRAINING_SHARE = 0.8
_SAMPLE = 2000
_OPTIONS = [each for each in Options.model_fields if each not in ("days", "futures")]


def train(
    folder: str | Path | None = None,
    *,
    agent: agents.Agent = "tdqn",
    prices: reading.Source = None,
    start: str | Path | Actor | None = None,
    resume: bool = False,
    keep_every: int | None = None,
    ray: str | None = None,
    progress: Progress | None = None,
    **given: Any,
) -> loop.Trained:
    """Trains on the days `until` a date, by default the first four fifths. `given` holds options and settings.

    `start` is a model to go on from, such as one that was trained on another stock.
    """
    usual: Mapping[str, Any] = named("agent", agent, {str(name): each for name, each in agents.OPTIONS.items()})
    chosen = {name: given.pop(name) for name in _OPTIONS if name in given}
    options = parse(Options, {**usual, **chosen, "futures": "actual"}, "options")
    market = reading.read(reading.BUILT_IN[0] if prices is None and agent != "multi" else prices)
    if agent != "multi" and len(market.names) > 1:
        raise InputError(
            f'prices: hold {len(market.names)} stocks, and {quoted(agent)} trades one; "multi" trades more'
        )
    days = market.days(options.since, options.until)
    if options.until is None:
        days = days[: max(1, int(_TRAINING_SHARE * len(days)))]
    market, task = market.through(days[-1]), options.task(len(market.names))
    defaults = {"episode": len(days), "network": agents.network(agent, task), **agents.SETTINGS[agent]}
    settings = settings_of(given, defaults, _OPTIONS)
    make_env = functools.partial(StocksEnv, market, options.model_copy(update={"days": settings.episode}))

    elder = None if start is None else agents.Trader.load(start)
    if elder and elder.schooling.framing != task:
        raise InputError(f"start: was trained with {elder.schooling.framing}, and this run has {task}")
    until = market.date(days[-1])
    schooling = agents.Schooling(
        agent=agent,
        stocks=market.names,
        until=max(until, elder.schooling.until) if elder else until,
        prices=hashlib.sha256(market.bars.tobytes()).hexdigest()[:16],
        framing=task,
        terms=Terms(cash=options.cash, cost=options.cost),
        options=options.model_dump(mode="json", include={"since", "lanes", "reward", "augment"}),
    )
    return loop.train(
        make_env,
        settings,
        folder,
        start=elder.actor.model if elder else untrained(make_env(), settings),
        about=schooling.model_dump(mode="json"),
        resume=resume,
        keep_every=keep_every,
        ray=ray,
        progress=progress,
    )


def untrained(env: StocksEnv, settings: Settings) -> Model:
    """Its inputs are standardised by what random trading meets on the training days. That scale then stays fixed."""
    env.action_space.seed(settings.seed)
    rows = [env.reset(settings.seed)]
    while len(rows) * env.lanes < _SAMPLE or not env.over:
        rows.append(env.reset() if env.over else env.step([env.action_space.sample() for _ in rows[0]]).observations)
    outputs = outputs_for(env.action_space, isinstance(settings, DQN) and settings.sized)[0]
    network = network_for(settings.network, rows[0].shape[1], outputs)
    if network.inputs != rows[0].shape[1]:
        raise InputError(f"network: has {network.inputs} inputs, but this task needs {rows[0].shape[1]}")
    return Model.new(network, np.random.default_rng(settings.seed), np.concatenate(rows), output_gain=0.01)
