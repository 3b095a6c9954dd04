"""Stock trading: prices, what-ifs, training, backtests and daily signals."""

from gridfork.agents.stocks import Trader
from gridfork.branching_env.markets.stocks.account import Account
from gridfork.branching_env.markets.stocks.market import Move
from gridfork.branching_env.markets.stocks.prices import Prices
from gridfork.branching_env.markets.stocks.reading import read
from gridfork.stocks.daily import signals
from gridfork.stocks.playing import backtest, compare, evaluate, market
from gridfork.stocks.training import train

__all__ = [
    "Account",
    "Move",
    "Prices",
    "Trader",
    "backtest",
    "compare",
    "evaluate",
    "market",
    "read",
    "signals",
    "train",
]
