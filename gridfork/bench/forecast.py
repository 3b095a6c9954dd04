"""How long a forecaster takes over a timeslot, for 200 customers."""

import functools
import statistics
from dataclasses import replace

import numpy as np

from gridfork import Game, Observation, Scenario
from gridfork.agents import forecasting
from gridfork.agents.forecasting import inputs
from gridfork.agents.forecasting.forecaster import Settings
from gridfork.agents.networks import Model
from gridfork.bench.report import Figure, seconds
from gridfork.spy_broker.messages import DEFAULT_BROKER

_CUSTOMERS = 200
_TIMESLOTS = 100
_THESIS_MS = 800


def _crowded(observation: Observation) -> Observation:
    """The game has fewer customers, so some of those served count twice."""
    served = list(observation.subscribers)
    sources = {
        name + " again" * (at // len(served)): name for at in range(_CUSTOMERS) for name in [served[at % len(served)]]
    }
    return replace(
        observation,
        customers={name: replace(observation.customers[source], name=name) for name, source in sources.items()},
        subscribers={name: observation.subscribers[source] for name, source in sources.items()},
        usage_kwh={name: observation.usage_kwh.get(source, 0.0) for name, source in sources.items()},
    )


def forecasts() -> list[Figure]:
    lone = {"seed": 501, "timeslots": _TIMESLOTS, "brokers": {"idle": {"policy": "manual"}}}
    with Game.start(Scenario.model_validate(lone)) as game:
        game.run_to(game.last_timeslot)  # With no rival, the default broker serves everyone.
        observations = [_crowded(observation) for observation, _ in game.data.observations(DEFAULT_BROKER)]
    learned = forecasting.load()
    forecasters = {"the shipped model": learned, "same-hour-yesterday": forecasting.Yesterday()}
    for kind in ("dense", "lstm"):  # Their time does not depend on their weights.
        model = Model.new(inputs.NETWORKS[kind], np.random.default_rng(0))
        forecasters[f"the thesis's {kind} network"] = forecasting.Learned(Settings(model=kind, known={}), model)
    figures = []
    for name, forecaster in forecasters.items():
        times = [1000 * seconds(functools.partial(forecaster, each)) for each in observations][1:]
        title, target = f"forecast {_CUSTOMERS} customers and learn, {name}", "at most 20 ms" * (forecaster is learned)
        figures.append(
            Figure(f"{title}: mean", statistics.mean(times), "ms", _THESIS_MS, "the thesis's figure", target)
        )
        if forecaster is learned:
            figures.append(Figure(f"{title}: 95th percentile", float(np.percentile(times, 95)), "ms", target=target))
    forks = statistics.median(seconds(learned.fork) for _ in range(1000))
    return [*figures, Figure("fork the shipped model in mid-game", 1e6 * forks, "µs")]


PARTS = [forecasts]
