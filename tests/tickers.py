"""Made-up stocks, whose best trading is known."""

import numpy as np

from gridfork.stocks import Prices


def prices(closes, names="ABCDEFGHIJ", gaps=0.0):
    """A column of closes for each stock, on weekdays. Each opens at the close before, times exp(gaps)."""
    closes = np.asarray(closes, float).reshape(len(closes), -1)
    opens = np.concatenate([closes[:1], closes[:-1]]) * np.exp(gaps)
    volumes = np.random.default_rng(0).integers(1000, 2000, closes.shape)
    bars = np.stack([opens, np.maximum(opens, closes), np.minimum(opens, closes), closes, volumes], axis=2)
    return Prices(tuple(names[: closes.shape[1]]), np.busday_offset("2001-01-01", np.arange(len(closes))), bars)


def walk(days, stocks=1, seed=0):
    """Prices whose expected change is 0, by day and by night."""
    rng = np.random.default_rng(seed)
    nights, moves = (rng.normal(-(spread**2) / 2, spread, (days, stocks)) for spread in (0.003, 0.008))
    return prices(50 * np.exp(np.cumsum(nights + moves, axis=0)), gaps=nights)


def changed_after(original, day):
    bars = original.bars.copy()
    bars[day + 1 :] = 1.3 * walk(len(bars), len(original.names), seed=99).bars[day + 1 :]
    bars[day + 1 :, :, 4] *= 7
    return Prices(original.names, original.dates, bars)


def csv(market, stock=0):
    rows = (
        f"{date},{','.join(map(repr, bar.tolist()))}\n"
        for date, bar in zip(market.dates, market.bars[:, stock], strict=True)
    )
    return "Date,Open,High,Low,Close,Volume\n" + "".join(rows)
