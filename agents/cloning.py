"""Cloning a broker's wholesale trading from what the spy recorded of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridfork.agents.networks import Array
from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.data.frames import Data
from gridfork.branching_env.wholesale import relative
from gridfork.branching_env.wholesale.blotter import LANES, Blotter, Orders
from gridfork.branching_env.wholesale.follower import Follower
from gridfork.branching_env.wholesale.task import Task
from gridfork.spy_broker.gridfork_pb2 import Message


class Examples(NamedTuple):
    """A row for each timeslot and open delivery."""

    observations: Array
    choices: NDArray[Any]
    orders: int
    """How many of the rows had one."""


def examples(data: Data, broker: str, task: Task, discrete: bool, progress: Progress | None = None) -> Examples:
    """What a student would have seen in the broker's place, and the actions nearest to what the broker did."""
    follower, observations, choices, count = Follower(), [], [], 0
    for observation, sent in data.observations(broker):
        follower.read(observation)
        orders = net_orders(follower.blotter, sent)
        actions = relative.encode(follower.blotter, orders)
        observations.append(task.observe(follower.blotter))
        choices.append(relative.to_grid(actions) if discrete else actions)
        count += int(np.count_nonzero(orders.mwh))
        if progress:
            progress(len(choices), data.last - data.first + 1)
    # The record ends before the broker's last answer.
    return Examples(np.concatenate(observations)[:-LANES], np.concatenate(choices)[:-LANES], count)


def net_orders(blotter: Blotter, sent: Sequence[Message]) -> Orders:
    """One order a delivery: the balance of its orders, at the mean limit of the larger side."""
    mwh, money = np.zeros((2, 2, LANES))
    for order in (each.order for each in sent if each.WhichOneof("body") == "order"):
        if 0 < order.timeslot - blotter.timeslot <= LANES and np.isfinite(order.mwh):
            at = int(order.mwh < 0), order.timeslot % LANES
            mwh[at] += order.mwh
            # Power TAC's price is negative for a bid, and its MWh for an ask.
            money[at] -= abs(order.mwh) * (order.limit_price if order.HasField("limit_price") else np.nan)
    net = mwh.sum(axis=0)
    side = (net < 0).astype(int), np.arange(LANES)
    return Orders(net, np.maximum(money[side] / np.where(mwh[side] == 0, 1, mwh[side]), 0))
