"""What the server tells everyone before play."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gridfork.branching_env.powertac.observation import PAST_PRICES, Customer
from gridfork.branching_env.powertac.terms import power_name
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker.messages import TIMESLOT_MS, Letter


@dataclass(frozen=True)
class Opening:
    start_ms: int
    least_order_mwh: float
    properties: Mapping[str, str]
    customers: Mapping[str, Customer]
    rows: Mapping[int, int]
    """Each customer's place in `customers` and `history_kwh`, by id."""
    history_kwh: NDArray[np.float64]
    """Use by customer and timeslot, up to the last before play."""
    price: float
    """The mean wholesale price before play."""
    past_prices: tuple[float, ...]
    """That of each of the last 168 deliveries before play."""

    @classmethod
    def read(cls, letters: Sequence[Letter]) -> Self:
        """A state log alone has neither properties nor the time before play, whose use and prices are then zero."""
        bodies: dict[str, Any] = {"properties": pb.Properties(), "market_bootstrap_data": pb.MarketBootstrapData()}
        bodies |= {letter.type: letter.body for letter in letters}
        game, market = bodies["competition"], bodies["market_bootstrap_data"]
        usage = {
            each.body.customer_name: each.body.net_usage for each in letters if each.type == "customer_bootstrap_data"
        }
        history = np.zeros((len(game.customers), game.bootstrap_timeslot_count))
        for row, customer in zip(history, game.customers, strict=True):
            known = list(usage.get(customer.name, ()))[: len(row)]
            row[: len(known)] -= known
        customers = {
            each.name: Customer(each.name, power_name(each.power_type), each.population, tuple(row))
            for each, row in zip(game.customers, history.tolist(), strict=True)
        }
        price = -float(np.average(market.market_price, weights=market.mwh)) if market.mwh else 0.0
        prices = [-each if mwh else price for each, mwh in zip(market.market_price, market.mwh, strict=True)]
        return cls(
            game.simulation_base_time,
            game.minimum_order_quantity,
            dict(bodies["properties"].values),
            customers,
            {each.id: row for row, each in enumerate(game.customers)},
            history,
            price,
            tuple(([price] * PAST_PRICES + prices)[-PAST_PRICES:]),
        )

    def hour(self, timeslot: int) -> int:
        return (self.start_ms // TIMESLOT_MS + timeslot) % 24

    def weekday(self, timeslot: int) -> int:
        return ((self.start_ms // TIMESLOT_MS + timeslot) // 24 + 3) % 7 + 1  # 1970 began on a Thursday

    def __deepcopy__(self, memo: Any) -> Self:
        return self
