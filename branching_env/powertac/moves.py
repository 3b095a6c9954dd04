"""The messages that a broker can send, as a trader says them: every quantity and price is positive."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from gridfork.branching_env.core.validation import Integer, Number, Record

Power = Literal[
    "consumption",
    "production",
    "storage",
    "interruptible_consumption",
    "thermal_storage_consumption",
    "solar_production",
    "wind_production",
    "run_of_river_production",
    "pumped_storage_production",
    "chp_production",
    "fossil_production",
    "battery_storage",
    "electric_vehicle",
]
CURTAILABLE = ("interruptible_consumption", "thermal_storage_consumption", "battery_storage", "electric_vehicle")
_PURE_STORAGE = ("storage", "battery_storage", "pumped_storage_production")
_STORAGE = (*_PURE_STORAGE, "thermal_storage_consumption", "electric_vehicle")
FAMILIES = {
    "consumption": ("consumption", "interruptible_consumption", "thermal_storage_consumption", "electric_vehicle"),
    "production": tuple(each for each in get_args(Power) if each.endswith("production") and each not in _STORAGE),
    "storage": _STORAGE,
    "interruptible_consumption": CURTAILABLE,
}
"""The customers that can take a tariff of each general power. Any other is for its own kind alone."""

_LEAST_MWH = 0.05
_USUAL_PRICE = 45.0

Timeslot = Annotated[Integer, Field(ge=0, le=1_000_000)]
Money = Annotated[Number, Field(ge=-1e9, le=1e9)]
Price = Annotated[Number, Field(ge=0, le=1e9)]
Share = Annotated[Number, Field(ge=0, le=1)]
Hour = Annotated[Integer, Field(ge=0, le=23)]
Day = Annotated[Integer, Field(ge=1, le=7)]
TariffName = Annotated[Integer, Field(ge=0, lt=2**63)] | str
"""One of the broker's tariffs: its id, the name that its move gave it, or a power type for the newest such."""


class Scheduled(Record):
    broker: str | None = None
    """Whom the move is for. By default, the broker whose action it is."""
    at: Timeslot | None = None
    """The timeslot after which it is made. By default, now."""


class Order(Scheduled):
    delivery: Timeslot
    mwh: Annotated[Number, Field(gt=0, le=1e6)]
    limit: Price | None = None
    """Per MWh: the most to pay, or the least to get. Without it, a market order."""
    replace: bool = False
    """Withholds the broker's own orders for that delivery, from now until it closes."""


class Buy(Order):
    type: Literal["buy"] = "buy"


class Sell(Order):
    type: Literal["sell"] = "sell"


class Rate(Record):
    """A price for some hours, days or use, in place of the tariff's own. Later rates override earlier ones."""

    price: Money
    hours: tuple[Hour, Hour] = (0, 23)
    """The first and the last. They may wrap past midnight."""
    days: tuple[Day, Day] = (1, 7)
    """The first and the last, where Monday is 1."""
    above_kwh: Price = 0
    """Applies to a customer's use beyond this much in a day."""


class Variable(Record):
    """Lets `RateUpdate` set each hour's price. The tariff's own price is the expected one."""

    low: Price
    high: Price
    notice: Timeslot = 0
    """How many timeslots ahead a price must be announced."""


class Regulation(Record):
    """Per kWh, when the balancing market uses a customer's storage."""

    up: Price
    """What the customer gets for giving energy."""
    down: Price
    """What the customer pays for taking it."""


class Tariff(Scheduled):
    type: Literal["tariff"] = "tariff"
    power: Power = "consumption"
    price: Money
    """Per kWh: what a consumer pays, or what a producer gets."""
    name: str | None = None
    """Lets later moves refer to it."""
    rates: Annotated[tuple[Rate, ...], Field(max_length=200)] = ()
    variable: Variable | None = None
    curtail: Share = 0
    """The share of use that the broker may switch off."""
    regulation: Regulation | None = None
    daily_fee: Money = 0
    signup_bonus: Money = 0
    withdrawal_fee: Price = 0
    min_duration: Timeslot = 0
    """For how many timeslots the withdrawal fee applies."""
    expires: Timeslot | None = None
    """From this timeslot on it takes no new customers."""
    supersedes: Annotated[tuple[TariffName, ...], Field(max_length=200)] = ()

    @model_validator(mode="after")
    def _check_terms(self) -> Self:
        if self.variable and self.rates:
            raise ValueError("has both variable and rates; a variable tariff has one rate")
        if self.variable and not self.variable.low <= self.price <= self.variable.high:
            raise ValueError("has a price outside its variable low and high")
        # For these the server checks the bounds with one sign, and each update with the other.
        if self.variable and self.power in _PURE_STORAGE:
            raise ValueError(f"has variable, which the server cannot apply to {self.power}")
        if self.curtail and self.power not in CURTAILABLE:
            raise ValueError(f"has curtail, which needs one of these as its power: {', '.join(CURTAILABLE)}")
        if self.regulation and self.power not in (*CURTAILABLE, *_STORAGE):
            raise ValueError("has regulation, which needs a storage or interruptible power")
        if self.withdrawal_fee and not self.min_duration:
            raise ValueError("has a withdrawal_fee, which needs a min_duration")
        return self


class TariffChange(Scheduled):
    tariff: TariffName


class Revoke(TariffChange):
    """Ends a tariff at the next publication. Its customers choose anew, and favour one that supersedes it."""

    type: Literal["revoke"] = "revoke"


class Expire(TariffChange):
    """Closes a tariff to new customers."""

    type: Literal["expire"] = "expire"
    expires: Timeslot | None = None
    """By default, at once."""


class RateUpdate(TariffChange):
    """Sets one timeslot's price on a variable tariff."""

    type: Literal["rate_update"] = "rate_update"
    delivery: Timeslot
    price: Price


class Control(TariffChange):
    """Curtails a tariff's customers in one timeslot."""

    type: Literal["control"] = "control"
    delivery: Timeslot
    ratio: Annotated[Number, Field(ge=-1, le=2)]
    """From 0 to 1 curtails. With regulation, more than 1 discharges storage and less than 0 charges it."""


class BalancingOrder(TariffChange):
    """Offers all that a tariff may curtail to the balancing market. The server has no way to offer a part."""

    type: Literal["balancing_order"] = "balancing_order"
    price: Money
    """The least to get for each kWh curtailed."""


Sending = Buy | Sell | Tariff | Revoke | Expire | RateUpdate | Control | BalancingOrder
"""The moves that send a message."""


def orders_to_cover(short_mwh: Mapping[int, float], prices: Mapping[int, float], now: int) -> list[Buy | Sell]:
    """Orders near each delivery's price so far, and at almost any price in its last round. A surplus is negative."""
    orders: list[Buy | Sell] = []
    for delivery, short in short_mwh.items():
        price, last_chance = max(prices.get(delivery, _USUAL_PRICE), 0), delivery == now + 1
        if short >= _LEAST_MWH:
            orders.append(Buy(delivery=delivery, mwh=short, limit=None if last_chance else 1.2 * price))
        elif short <= -_LEAST_MWH:
            orders.append(Sell(delivery=delivery, mwh=-short, limit=(0.1 if last_chance else 0.8) * price))
    return orders
