"""A trader's place in a recording: the thesis's model of fills, balancing and forecasts."""

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from gridfork.branching_env.core.validation import Integer, Number, Record, whole
from gridfork.branching_env.gym.batch import Mask
from gridfork.branching_env.markets.offline.recording import Recording
from gridfork.branching_env.powertac.observation import PAST_PRICES
from gridfork.branching_env.wholesale import rules
from gridfork.branching_env.wholesale.blotter import LANES, LEAST_MWH, Blotter, Floats, News, Orders
from gridfork.branching_env.wholesale.rewards import Outcome
from gridfork.spy_broker import keys


class Model(Record):
    """The defaults are the thesis's."""

    forecast_error: Annotated[Number, Field(ge=0, le=1)] = 0.02
    """The most by which each further hour of lead can change a forecast, as a share of it."""
    customers: Annotated[Integer, Field(ge=1)] | None = 30
    """How many are drawn for each game. None takes them all."""
    share: Annotated[Number, Field(gt=0, le=1000)] = 0.1
    """How much of their use the trader serves."""
    shortfall: Annotated[Number, Field(ge=0, le=1000)] = 5.0
    """What balancing charges for a shortfall, as a multiple of the delivery's mean price."""
    surplus: Annotated[Number, Field(ge=-1000, le=1000)] = 0.5
    """What it pays for a surplus, likewise."""


class Floor:
    """A timeslot only replaces its blotter, so a shallow copy is a branch."""

    def __init__(self, recording: Recording, model: Model, rng: np.random.Generator) -> None:
        self.recording, self.model = recording, model
        customers = rng.permutation(recording.use_mwh.shape[1])[: model.customers]
        self._use: Floats = recording.use_mwh[:, customers].sum(axis=1) * model.share
        key = int(rng.integers(2**62))
        forecast = self._forecast(0, _draws(key, recording.first)[1])
        self.blotter = Blotter.open(recording.first, recording.hour, recording.prices[:PAST_PRICES], forecast, key)

    @property
    def last_timeslot(self) -> int:
        return self.recording.last

    def trade(self, orders: Orders, where: Mask | None) -> Outcome:
        return self.play([rules.or_baseline(self.blotter, orders, where)])[0]

    def play(self, layers: Sequence[Orders]) -> tuple[Outcome, list[Floats]]:
        """One timeslot with several orders a lane, the trader's own first. Also gives what each layer got."""
        before, recording = self.blotter, self.recording
        row = before.timeslot + 1 - recording.first
        luck, noise = _draws(before.key, before.timeslot + 1)
        volume, price = recording.cleared_mwh[row], recording.cleared_price[row]
        fills: list[Floats] = []
        taken = np.zeros(LANES)
        for orders in layers:
            fills.append(np.where(luck < _chance(orders, taken, volume, price), orders.mwh, 0))
            taken = taken + np.abs(fills[-1])
        filled = functools.reduce(np.add, fills)
        past_prices = recording.prices[row : row + PAST_PRICES]
        lane, used = (before.timeslot + 1) % LANES, float(self._use[row])
        imbalance = float(before.held[lane] + filled[lane]) - used
        rate = (self.model.surplus if imbalance > 0 else self.model.shortfall) * float(past_prices[-1])
        forecast = self._forecast(row, noise)
        news = News(volume, price, filled, used, imbalance, 0 - imbalance * rate, past_prices, forecast, before.key)
        self.blotter, settlement, paid = before.after(news)
        return Outcome(before, layers[0], paid, settlement, self.blotter), fills

    def branch(self, trial: int | None) -> Self:
        twin, blotter = copy.copy(self), self.blotter
        if trial is not None:
            twin.blotter = replace(blotter, key=keys.key(blotter.key, "trial", blotter.timeslot, whole("trial", trial)))
        return twin

    def freeze(self) -> Callable[[int | None], Self]:
        return copy.copy(self).branch

    def close(self) -> None:
        """It owns nothing."""

    def _forecast(self, row: int, noise: Floats) -> Floats:
        return self._use[row + 1 : row + 1 + LANES] * np.cumprod(1 + self.model.forecast_error * (2 * noise - 1))


def _draws(key: int, timeslot: int) -> Floats:
    """For fills by lane and for forecasts by lead. They do not depend on the orders, so that branches are paired."""
    return keys.uniforms(2 * LANES, key, timeslot).reshape(2, LANES)


def _chance(orders: Orders, taken: Floats, volume: Floats, price: Floats) -> Floats:
    """An order fills whole or not at all: the likelier, the smaller it is and the further its limit beats the price."""
    size = np.abs(orders.mwh)
    room = 1 - (taken + size) / np.maximum(volume, 1e-9)
    # fmin ignores the NaN of a market order.
    edge = np.fmin(np.sign(orders.mwh) * (orders.limit - price) / np.maximum(np.abs(price), 1e-9), 1)
    chance: Floats = np.maximum(room, 0) * edge * (size >= LEAST_MWH)
    return chance
