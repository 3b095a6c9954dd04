"""Trains both stock traders on 1999 to 2006, plainly and with branches, and tests them on 2007 to 2018.

python examples/stock_results.py FOLDER prints the tables of docs/stocks.md, and leaves models and a report in FOLDER.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from gridfork import stocks
from gridfork.branching_env.core.statistics import interval

RUNS = {"tdqn": ("tdqn", 1), "tdqn-branching": ("tdqn", 2), "multi": ("multi", 1), "multi-branching": ("multi", 3)}
FORMATS = {"sharpe": ".2f", "drawdown": ".1f", "turnover": ".1f", "invested": ".0f"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--steps", type=int, default=2000, help="decisions, and so updates, in each run")
parser.add_argument("--seeds", type=int, default=5)
options = parser.parse_args()
options.folder.mkdir(parents=True, exist_ok=True)

models = {}
for seed in range(options.seeds):
    for run, (agent, branches) in RUNS.items():
        print(f"Training {run}, seed {seed}", file=sys.stderr, flush=True)
        timeslots = options.steps * branches
        trained = stocks.train(agent=agent, until="2006-12-31", branches=branches, timeslots=timeslots, seed=seed)
        trained.actor.save(options.folder / f"{run}-{seed}.npz")
        models[f"{run} {seed}"] = trained.actor

backtest = stocks.backtest(models)
backtest.save(options.folder / "report.html")


def row(name, curves):
    returns = np.array([each.figures["return"] for each in curves])
    cells = [name, f"{returns.mean():+.1f}", " to ".join(f"{each:+.0f}" for each in interval(returns) or ())]
    for measure, spec in FORMATS.items():
        values = [each.figures[measure] for each in curves if each.figures[measure] is not None]
        cells.append(format(np.mean(values), spec) if values else "none")
    print(f"| {' | '.join(cells)} |")


for period in backtest.periods:
    print(f"\n{period.title}\n")
    print("| Player | Return, % | 95% interval | Sharpe | Drawdown, % | Turnover | Invested, % |\n|" + " --- |" * 7)
    baselines = [name for name in period.curves if name not in models]
    for run, (agent, branches) in RUNS.items():
        if branches == 1:
            baseline = baselines[agent == "multi"]
            row(baseline, [period.curves[baseline]])
        row(run, [period.curves[f"{run} {seed}"] for seed in range(options.seeds)])
