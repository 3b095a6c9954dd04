"""Wholesale decisions: each order that stands out, and the routine of each day between those."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gridfork.branching_env.core.words import amount
from gridfork.branching_env.powertac.interventions import Alter, Drop, Move
from gridfork.branching_env.powertac.moves import Buy, Order, Sell
from gridfork.branching_env.review.conduct import Change, Conduct, Suspect
from gridfork.spy_broker.messages import OPEN_TIMESLOTS

if TYPE_CHECKING:
    import pandas as pd

_DAY = 24
_SHORTEST_STRETCH = 4
_MOST_UNUSUAL = 20
_LEAST_MWH = 0.01
_LIMITS = {"lower": 0.8, "higher": 1.2}


class Trading:
    def __init__(self, conduct: Conduct) -> None:
        self._conduct = conduct
        data = conduct.data
        self._turns = range(data.first, data.last)
        self._orders, self._hours, ledger, fills = (
            frame[frame["broker"] == conduct.broker]
            for frame in (data.orders(), data.summary(), data.ledger(), data.fills())
        )
        self._balancing = ledger[ledger["account"] == "balancing"]
        self._price = float(np.nan_to_num(data.prices()["price"].median()))
        self._fills = fills.assign(
            timeslot=fills["timeslot"] - 1,  # that of its order
            net=fills["mwh"].where(fills["side"] == "buy", -fills["mwh"]),
            # A sale for next to nothing risks what the power would usually fetch.
            value=fills["mwh"] * fills["price"].clip(lower=self._price),
        )
        self._fills["waste"] = self._waste(self._fills)
        sums = self._fills.groupby("timeslot")[["value", "waste"]].sum().reindex(self._turns, fill_value=0.0)
        usual = sums["value"].rolling(4 * _DAY, center=True, min_periods=1).quantile(0.8, interpolation="lower")
        standing_out = (sums["value"] > 3 * usual) | (sums["waste"] > 0.75 * usual)
        self._unusual: set[int] = set(sums["waste"][standing_out].nlargest(_MOST_UNUSUAL).index)

    def _waste(self, fills: "pd.DataFrame") -> "pd.Series[float]":
        """A rough cost of each trade: its price beside the usual one, and what was traded back or left over."""
        side = np.sign(fills["net"])
        surplus = fills["delivery"].map(self._hours.set_index("timeslot")["imbalance_kwh"] / 1000).fillna(0)
        alike = fills.groupby(["delivery", "side"])["mwh"].transform("sum")
        opposite = fills.groupby("delivery")["mwh"].transform("sum") - alike
        unneeded = (((side * surplus).clip(lower=0) + opposite) / alike).clip(upper=1).fillna(0)
        premium = (fills["net"] * (fills["price"] - self._price)).clip(lower=0)
        waste: "pd.Series[float]" = premium + unneeded * fills["mwh"] * self._price / 2
        return waste

    def unusual_orders(self) -> Iterator[Suspect]:
        for timeslot in sorted(self._unusual):
            span = range(timeslot, timeslot + 1)
            fills = _within(self._fills, span)
            waste = fills.groupby("delivery")["waste"].sum()
            fills = fills[fills["delivery"].isin(waste.index[waste >= waste.max() / 4])]
            sent = [
                _order(delivery, mwh if side == "buy" else -mwh, limit=None if np.isnan(limit) else max(limit, 0))
                for delivery, side, mwh, limit in _within(self._orders, span)[
                    ["delivery", "side", "mwh", "limit"]
                ].values
                if mwh >= _LEAST_MWH
            ]
            deliveries = set(fills["delivery"])
            if changes := self._instead(span, sent, deliveries):
                first, last = min(deliveries), max(deliveries)
                when = f"at {first}" if first == last else f"from {first} to {last}"
                did = f"At timeslot {timeslot} it {_traded(fills)}, for delivery {when}"
                decision = self._conduct.decision(span, 2 * _DAY, f"orders at {timeslot}", did, changes)
                yield Suspect(fills["waste"].sum(), decision)

    def _instead(self, span: range, sent: Sequence[Buy | Sell], deliveries: set[int]) -> dict[str, Change]:
        """Alternatives to the orders for these deliveries. The timeslot's other orders stay."""
        applied = [each for each in self._conduct.applied(span) if isinstance(each, Order)]
        if suspects := [each for each in applied if each.delivery in deliveries]:
            rest = Change((), lambda move: None if move in suspects else move)
        else:
            suspects = [each for each in sent if each.delivery in deliveries]
            others = [each for each in sent if each.delivery not in deliveries]
            rest = Change([Drop(messages=("order",)), *others], _without_orders)
        them = "that order" if len(suspects) == 1 else "those orders"
        orders: dict[str, list[Buy | Sell]] = {
            f"left out {them}": [],
            "ordered half as much": [each.model_copy(update={"mwh": each.mwh / 2}) for each in suspects],
            f"set its limit at the usual price of {amount(self._price)}": [
                each.model_copy(update={"limit": round(max(self._price, 0), 2)}) for each in suspects
            ],
        }
        return {name: Change([*rest.added, *each], rest.edit) for name, each in orders.items() if suspects}

    def days(self) -> Iterator[Suspect]:
        """An unusual order cuts its day in two, so that the day's alternatives do not take the credit for it."""
        for _, run in itertools.groupby(self._turns, lambda each: each in self._unusual or str(each // _DAY)):
            timeslots = list(run)
            span = range(timeslots[0], timeslots[-1] + 1)
            if len(span) >= _SHORTEST_STRETCH and span.start not in self._unusual:
                yield from self._stretch(span)

    def _stretch(self, span: range) -> Iterator[Suspect]:
        delivered = range(span.start + 1, span.stop + 1)
        hours, fills = _within(self._hours, delivered), _within(self._fills, span)
        changes = {}
        step = float(f"{max(hours['imbalance_kwh'].abs().mean(), hours['usage_kwh'].abs().mean() / 20) / 1000:.2g}")
        for word, mwh in (("more", step), ("less", -step)) if step >= _LEAST_MWH else ():
            orders = [_order(each + 1, mwh, at=each) for each in span]
            changes[f"bought {amount(step)} MWh {word} for each hour"] = Change(orders)
        net: dict[Any, float] = fills.groupby("delivery")["net"].sum().round(3).to_dict()
        if net := {delivery: mwh for delivery, mwh in net.items() if abs(mwh) >= _LEAST_MWH}:
            drop = Drop(messages=("order",), timeslots=len(span))
            early = [_order(each, mwh, at=max(each - OPEN_TIMESLOTS, span.start)) for each, mwh in net.items()]
            late = [_order(each, mwh, at=min(each, span.stop) - 1) for each, mwh in net.items()]
            changes["traded the same amounts as early as it could"] = Change([drop, *early], _without_orders)
            changes["traded the same amounts as late as it could"] = Change([drop, *late], _without_orders)
        if _within(self._orders, span)["limit"].notna().any():
            changes |= {f"set its limits 20% {word}": _limits(span, factor) for word, factor in _LIMITS.items()}
        if changes:
            surplus = hours["imbalance_kwh"].mean() / 1000
            did = (
                f"From timeslot {span.start} to {span[-1]} it {_traded(fills)}, and ended the average hour "
                f"{amount(abs(surplus))} MWh {'over' if surplus > 0 else 'short'}"
            )
            stake = _within(self._balancing, delivered)["amount"].abs().sum() + fills["value"].sum() / 10
            # By then every delivery that it traded is settled.
            horizon = len(span) + OPEN_TIMESLOTS
            yield Suspect(stake, self._conduct.decision(span, horizon, f"trading from {span.start}", did, changes))


def _within(frame: "pd.DataFrame", span: range) -> "pd.DataFrame":
    return frame[frame["timeslot"].between(span.start, span[-1])]


def _order(delivery: int, mwh: float, limit: float | None = None, at: int | None = None) -> Buy | Sell:
    kind = Buy if mwh > 0 else Sell
    return kind(delivery=delivery, mwh=min(abs(mwh), 1e6), limit=limit and min(limit, 1e9), at=at)


def _without_orders(move: Move) -> Move | None:
    return None if isinstance(move, Order) else move


def _limits(span: range, factor: float) -> Change:
    def edit(move: Move) -> Move:
        limit = move.limit if isinstance(move, Order) else None
        return move.model_copy(update={"limit": limit * factor}) if limit else move

    return Change([Alter(messages=("order",), scale={"limit_price": factor}, timeslots=len(span))], edit)


def _traded(fills: "pd.DataFrame") -> str:
    parts = [
        f"{verb} {amount(some['mwh'].sum())} MWh at {amount(np.average(some['price'], weights=some['mwh']))}"
        for side, verb in (("buy", "bought"), ("sell", "sold"))
        if (some := fills[fills["side"] == side])["mwh"].sum() > 0
    ]
    return " and ".join(parts) or "traded nothing"
