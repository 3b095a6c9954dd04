"""What a broker knows, and the policies that act on it."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np

from gridfork.branching_env.core.market import Refusal
from gridfork.spy_broker import keys
from gridfork.spy_broker.gridfork_pb2 import Message
from gridfork.spy_broker.messages import OPEN_TIMESLOTS

if TYPE_CHECKING:
    from gridfork.branching_env.powertac.interventions import Move

PAST_PRICES = 168


@dataclass(frozen=True, slots=True)
class Weather:
    temperature: float
    wind_speed: float
    wind_direction: float
    cloud_cover: float


@dataclass(frozen=True, slots=True)
class Customer:
    name: str
    power: str
    population: int
    history_kwh: tuple[float, ...] = field(repr=False)
    """The whole population's use in each of the 336 timeslots before play. Production is negative."""


@dataclass(frozen=True, slots=True)
class Offer:
    """A published tariff."""

    id: int
    broker: str
    power: str
    price: float
    """Per kWh, as the mean of its rates: what a consumer pays, or what a producer gets."""
    daily_fee: float
    signup_bonus: float


class Trade(NamedTuple):
    mwh: float
    price: float


@dataclass(frozen=True)
class Observation:
    """One broker's knowledge after a timeslot. Quantities read as a trader says them."""

    broker: str
    timeslot: int
    hour: int
    weekday: int
    """From 1 for Monday to 7 for Sunday."""
    cash: float
    positions: Mapping[int, float]
    """MWh bought, less MWh sold, by open delivery."""
    demand: Mapping[int, float]
    """MWh that today's customers are expected to use, by open delivery: each one's recent use at that hour."""
    prices: Mapping[int, float]
    """The mean price per MWh so far, by open delivery that has traded."""
    past_prices: tuple[float, ...] = field(repr=False)
    """The mean price of each of the last 168 deliveries, this timeslot's last."""
    clearings: Mapping[int, Trade]
    """This timeslot's auctions that traded, by delivery."""
    fills: Mapping[int, Trade]
    """Its own part in those. A sale has negative MWh."""
    usage_kwh: Mapping[str, float]
    """What its customers used in this timeslot. Production is negative."""
    imbalance_kwh: float
    """Its surplus in this timeslot; a shortfall is negative."""
    imbalance_cost: float
    """What the balancing market charged for that."""
    subscribers: Mapping[str, int]
    """How many of each customer's population it serves."""
    tariffs: tuple[Offer, ...]
    """Every broker's published tariffs, less the revoked ones."""
    weather: Weather | None
    forecast: tuple[Weather, ...]
    """For the open deliveries. Empty, as `weather` is None, where the message was dropped."""
    customers: Mapping[str, Customer] = field(repr=False)
    messages: tuple[Message, ...] = field(repr=False)
    """Its mail of this timeslot, order books included, with Power TAC's signs. Not to be changed."""
    refused: tuple[Refusal, ...] = ()
    """Those of its policy's moves that this timeslot did not carry out in full."""
    rivals: Mapping[str, Observation] = field(default_factory=dict, repr=False)
    """Under `Reveal`, what every other broker knows."""
    key: int = field(default=0, repr=False)

    @property
    def deliveries(self) -> range:
        """The timeslots that can be traded now."""
        return range(self.timeslot + 1, self.timeslot + 1 + OPEN_TIMESLOTS)

    def rng(self, *purpose: str | int) -> np.random.Generator:
        """Draws keyed by the future, broker, timeslot and this purpose, so that no action shifts them."""
        return np.random.default_rng(keys.key(self.key, self.broker, self.timeslot, *purpose))


class Policy:
    """What plays a seat. For paired and repeatable answers, take all randomness from `observation.rng`."""

    reads_messages: ClassVar[bool] = True
    """False spares evaluation the messages that only `observation.messages` shows, such as order books."""

    loaded_from: Path | None = None
    """The saved file that a scenario named. A game's record keeps a copy, since training may replace the file."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # Not inherited: a subclass may read what its parent ignored.
        cls.reads_messages = cls.__dict__.get("reads_messages", True)

    def act(self, observation: Observation) -> "Sequence[Move]":
        """This timeslot's orders and tariff moves, all in the seat's own name."""
        raise NotImplementedError

    def fork(self) -> Self:
        """The policy of a snapshot or branch. Override it to share what never changes, such as weights."""
        return copy.deepcopy(self)
