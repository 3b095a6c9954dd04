"""Whether an effect means what it says: its noise, its interval, its valuation, and the keyed game's statistics."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import fmean
from typing import Any

import numpy as np

from gridfork import Buy, Game, Move, Scenario, Sell, Snapshot, Tariff
from gridfork.bench.report import Figure
from gridfork.branching_env.core import statistics
from gridfork.branching_env.core.executor import usable_cores

REFERENCE = {"builtin": "reference"}

_SEEDS = (101, 102, 103)
_TIMESLOTS = (420, 497, 610)
_HORIZON, _EARLY, _TRIALS = 48, 6, 8
_WHOLESALE = ("buy 20 MWh", "sell 20 MWh")
_TARIFFS = {"tariff 5% under the best": 0.95, "tariff 25% under the best": 0.75}


def _scenario(seed: int, rival: Mapping[str, Any] = REFERENCE, **more: Any) -> Scenario:
    return Scenario.model_validate({"seed": seed, "brokers": {"me": rival, "rival": rival}, **more})


@contextmanager
def _question(game: Game, timeslot: int) -> Iterator[tuple[Snapshot, dict[str, list[Move]]]]:
    game.run_to(timeslot)
    best = min(each.price for each in game.observe("me").tariffs if each.power == "consumption")
    buy, sell = _WHOLESALE
    actions: dict[str, list[Move]] = {
        buy: [Buy(delivery=timeslot + 13, mwh=20)],
        sell: [Sell(delivery=timeslot + 9, mwh=20)],
    }
    actions |= {name: [Tariff(price=share * best)] for name, share in _TARIFFS.items()}
    with game.snapshot() as snapshot:
        yield snapshot, actions


def pairing(rival: Mapping[str, Any] = REFERENCE, seeds: tuple[int, ...] = _SEEDS) -> list[Figure]:
    """The variance of paired effects against independent reruns', and how well an early effect predicts cash."""
    ratios: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
    gains: dict[str, list[float]] = defaultdict(list)
    errors: dict[str, list[float]] = defaultdict(list)
    for seed in seeds:
        with Game.start(_scenario(seed, rival)) as game:
            for timeslot in _TIMESLOTS:
                with _question(game, timeslot) as (snapshot, actions):
                    ask: dict[str, Any] = {"broker": "me", "trials": _TRIALS}
                    result = snapshot.evaluate(**ask, actions=actions, horizon=_HORIZON)
                    trades = {name: actions[name] for name in _WHOLESALE}
                    cash = snapshot.evaluate(**ask, actions=trades, horizon=_HORIZON, reward="cash")
                    served = _served(snapshot, [])
                    for name in _TARIFFS:
                        gains[name].append(_served(snapshot, actions[name]) - served)
                base = np.array(result.baseline.rewards)
                for name, outcome in result.actions.items():
                    # Trials are independent, so reruns on unrelated futures would add these two variances.
                    own, plain, paired = np.array([outcome.rewards, base, outcome.rewards - base]).std(axis=1, ddof=1)
                    ratios[name].append((own**2 + plain**2, paired**2, (own - plain) ** 2))
                for name, outcome in cash.actions.items():
                    errors["worth"].append(abs(result.actions[name].series[_EARLY - 1] - outcome.effect))
                    errors["cash"].append(abs(outcome.series[_EARLY - 1] - outcome.effect))
    figures = []
    for name, pairs in ratios.items():
        rerun, paired, least = np.array(pairs).T
        each = rerun / np.maximum(paired, 1e-12)
        target = "100" if name in _WHOLESALE else "10"
        spread = f"single cases: median {np.median(each):.3g}, least {each.min():.3g}"
        figures.append(
            Figure(f"{name}: less variance than reruns", rerun.sum() / paired.sum(), "times", None, spread, target)
        )
        if name in gains:
            # Even perfectly correlated rewards differ by the difference of their deviations.
            figures.append(Figure(f"{name}: the most that any pairing could give", rerun.sum() / least.sum(), "times"))
            figures.append(Figure(f"{name}: customers won", fmean(gains[name]), ""))
    name = f"error of the effect at horizon {_EARLY} as a forecast of cash at {_HORIZON}"
    return [*figures, Figure(name, fmean(errors["worth"]), "", fmean(errors["cash"]), "plain cash", "half")]


def _served(snapshot: Snapshot, moves: list[Move]) -> int:
    with snapshot.branch(0) as branch:
        branch.apply("me", moves)
        branch.run(_HORIZON)
        return sum(branch.observe("me").subscribers.values())


def coverage() -> list[Figure]:
    """How often the interval of 8 trials, drawn from 200, holds the mean of all 200."""
    with Game.start(_scenario(_SEEDS[0])) as game, _question(game, _TIMESLOTS[1]) as (snapshot, actions):
        result = snapshot.evaluate(broker="me", actions=actions, horizon=_HORIZON, trials=200)
    rng, figures = np.random.default_rng(0), []
    for name, outcome in result.actions.items():
        effects = np.subtract(outcome.rewards, result.baseline.rewards)
        intervals = filter(
            None, (statistics.interval(rng.choice(effects, _TRIALS, replace=False)) for _ in range(4000))
        )
        share = fmean(low - 1e-9 <= effects.mean() <= high + 1e-9 for low, high in intervals)
        figures.append(Figure(f"{name}: 95% intervals that cover", 100 * share, "%", target="90%"))
    return figures


def distributions() -> list[Figure]:
    """A week of prices, demand and customers in keyed games, against stock games of the same 20 seeds."""
    scenarios = [
        _scenario(seed, randomness=kind, timeslots=169) for kind in ("keyed", "stock") for seed in range(201, 221)
    ]
    with ThreadPoolExecutor(usable_cores()) as pool:
        keyed, stock = np.array(list(pool.map(_week, scenarios))).reshape(2, 20, -1).transpose(0, 2, 1)
    names = {"mean price": "a MWh", "mean demand": "MWh", "mean customers of one broker": ""}
    names |= {"spread of prices": "a MWh", "spread of demand": "MWh", "spread of its customers": ""}
    figures = []
    for (name, unit), ours, theirs in zip(names.items(), keyed, stock, strict=True):
        low, high = statistics.interval(ours - theirs) or (0, 0)
        note = f"stock; the difference is {low:.2g} to {high:.2g}"
        figures.append(Figure(f"keyed games' {name}", ours.mean(), unit, theirs.mean(), note, "0 in that 95% interval"))
    return figures


def _week(scenario: Scenario) -> list[float]:
    rows = []
    with Game.start(scenario) as game:
        while game.timeslot < game.last_timeslot:
            game.run(1)
            seen = game.observe("me")
            (report,) = (each.distribution_report for each in seen.messages if each.HasField("distribution_report"))
            rows.append(
                (seen.prices[game.timeslot + 1], report.total_consumption / 1000, sum(seen.subscribers.values()))
            )
    return [*np.mean(rows, axis=0), *np.std(rows, axis=0, ddof=1)]


PARTS = (pairing, coverage, distributions)
