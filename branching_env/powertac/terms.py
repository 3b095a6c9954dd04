"""Moves as Power TAC's messages, and its tariffs as offers: the one place that knows Power TAC's signs."""

import itertools
from collections.abc import Callable, Iterator
from statistics import fmean
from typing import Any

from gridfork.branching_env.powertac import moves
from gridfork.branching_env.powertac.observation import Offer
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker.messages import TIMESLOT_MS

_ALWAYS = (-1, -1)
_WEEK, _DAY = range(1, 8), range(24)


def power_name(power: int) -> str:
    return pb.PowerType.Name(power).lower()


def rates_of(spec: pb.TariffSpecification) -> list[pb.Rate]:
    return [each.rate for each in spec.rates if each.HasField("rate")]


def is_regulated(spec: pb.TariffSpecification) -> bool:
    return any(each.HasField("regulation_rate") for each in spec.rates)


def curtailment(spec: pb.TariffSpecification) -> float:
    """The largest share of use that the tariff lets its broker switch off."""
    curtailable = power_name(spec.power_type) in moves.CURTAILABLE
    return max((rate.max_curtailment for rate in rates_of(spec) if curtailable), default=0.0)


def variable_rate(spec: pb.TariffSpecification) -> pb.Rate | None:
    return next((rate for rate in rates_of(spec) if not rate.fixed), None)


def offer(spec: pb.TariffSpecification) -> Offer:
    rates = rates_of(spec)
    mean = fmean(rate.min_value if rate.fixed else rate.expected_mean for rate in rates) if rates else 0.0
    power = power_name(spec.power_type)
    return Offer(spec.id, spec.broker, power, _sign(power) * mean, 0 - spec.periodic_payment, spec.signup_payment)


def order(move: moves.Order, broker: str, number: int) -> pb.Message:
    sign = 1 if isinstance(move, moves.Buy) else -1
    message = pb.Message()
    body = message.order
    body.id, body.broker, body.timeslot, body.mwh = number, broker, move.delivery, sign * move.mwh
    if move.limit is not None:
        body.limit_price = -sign * move.limit
    return message


def tariff(
    move: moves.Tariff, broker: str, new_id: Callable[[], int], superseded: list[int], start_ms: int
) -> pb.Message:
    spec = pb.TariffSpecification(
        id=new_id(),
        broker=broker,
        power_type=move.power.upper(),
        expiration=0 if move.expires is None else start_ms + move.expires * TIMESLOT_MS,
        min_duration=move.min_duration * TIMESLOT_MS,
        signup_payment=move.signup_bonus,
        early_withdraw_payment=0 - move.withdrawal_fee,
        periodic_payment=0 - move.daily_fee,
        supersedes=superseded,
    )
    for rate in _rates(move):
        rate.id, rate.tariff_id, rate.max_curtailment = new_id(), spec.id, move.curtail
        spec.rates.add(rate=rate)
    if move.regulation:
        up, down = move.regulation.up, -move.regulation.down
        terms = pb.RegulationRate(
            id=new_id(), tariff_id=spec.id, up_regulation_payment=up, down_regulation_payment=down
        )
        spec.rates.add(regulation_rate=terms)
    return pb.Message(tariff_spec=spec)


def as_move(spec: pb.TariffSpecification) -> moves.Tariff:
    """A move with the same terms, but no expiry. Raises InputError for terms that no move can state."""
    power, variable = power_name(spec.power_type), variable_rate(spec)
    sign = _sign(power)
    fields: dict[str, Any] = {
        "power": power,
        "price": offer(spec).price,
        "curtail": curtailment(spec),
        "daily_fee": 0 - spec.periodic_payment,
        "signup_bonus": spec.signup_payment,
        "min_duration": spec.min_duration // TIMESLOT_MS,
        "withdrawal_fee": 0 - spec.early_withdraw_payment if spec.min_duration >= TIMESLOT_MS else 0,
    }
    for each in (each.regulation_rate for each in spec.rates if each.HasField("regulation_rate")):
        fields["regulation"] = {"up": each.up_regulation_payment, "down": 0 - each.down_regulation_payment}
    if variable:
        low, high = sign * variable.min_value, sign * variable.max_value
        fields["variable"] = {"low": low, "high": high, "notice": variable.notice_interval}
    elif len(rates := rates_of(spec)) > 1:
        # On the server a rate overrides those that begin earlier in the week, and ousts one that begins with it.
        starts = {(abs(r.tier_threshold), max(r.weekly_begin, 0), max(r.daily_begin, 0)): r for r in rates}
        fields["rates"] = [
            {"price": sign * rate.min_value, "above_kwh": abs(rate.tier_threshold)}
            | ({"hours": (rate.daily_begin, rate.daily_end)} if rate.daily_begin >= 0 else {})
            | ({"days": (rate.weekly_begin, rate.weekly_end)} if rate.weekly_begin >= 0 else {})
            for rate in map(starts.__getitem__, sorted(starts))
        ]
    return moves.Tariff(**fields)


def change(
    move: moves.TariffChange, spec: pb.TariffSpecification, new_id: Callable[[], int], now: int, start_ms: int
) -> pb.Message:
    """The move must be one that `checks.obstacle` lets through."""
    message = pb.Message()
    match move:
        case moves.Expire():
            expires = now if move.expires is None else move.expires
            message.tariff_exp.new_expiration = start_ms + expires * TIMESLOT_MS
        case moves.RateUpdate():
            rate = variable_rate(spec)
            assert rate
            message.tariff_vru.rate_id = rate.id
            charge = message.tariff_vru.payload
            charge.id, charge.rate_id, charge.at_time = new_id(), -1, start_ms + move.delivery * TIMESLOT_MS
            charge.value = _sign(power_name(spec.power_type)) * move.price
        case moves.Control():
            # The server posts a control after its timeslot's use, so it takes hold in the next.
            message.economic_control.timeslot_index = move.delivery - 1
            message.economic_control.curtailment_ratio = move.ratio
        case moves.BalancingOrder():
            message.balancing_order.exercise_ratio, message.balancing_order.price = 1, move.price
        case _:
            message.tariff_rev.SetInParent()
    body = getattr(message, message.WhichOneof("body") or "")
    body.id, body.broker, body.tariff_id = new_id(), spec.broker, spec.id
    return message


def delivery(update: pb.VariableRateUpdate | pb.EconomicControlEvent, start_ms: int) -> int:
    """The timeslot in which it takes hold."""
    if isinstance(update, pb.EconomicControlEvent):
        return update.timeslot_index + 1
    return (update.payload.at_time - start_ms) // TIMESLOT_MS


def _sign(power: str) -> int:
    """Tariff terms take the customer's view."""
    return 1 if power in moves.FAMILIES["production"] else -1


def _rates(move: moves.Tariff) -> Iterator[pb.Rate]:
    """Rates that never overlap, since the server silently loses one of two that begin together."""
    sign = _sign(move.power)
    if move.variable:
        rate = _rate(sign * move.variable.low, _ALWAYS, _ALWAYS, 0)
        rate.fixed, rate.notice_interval = False, move.variable.notice
        rate.max_value, rate.expected_mean = sign * move.variable.high, sign * move.price
        yield rate
        return
    tiers = _tiers(move)
    weekly = any(week[day] != week[1] for week in tiers.values() for day in _WEEK)
    for above, week in tiers.items():
        for day in _WEEK if weekly else [1]:
            for price, run in itertools.groupby(_DAY, week[day].__getitem__):
                hours = list(run)
                window = _ALWAYS if len(hours) == len(_DAY) else (hours[0], hours[-1])
                yield _rate(sign * price, (day, day) if weekly else _ALWAYS, window, 0 - sign * above)


def _tiers(move: moves.Tariff) -> dict[float, dict[int, list[float]]]:
    """Prices by tier, day and hour. A tier starts from the prices of the one below."""
    tiers = {}
    week = {day: [move.price] * len(_DAY) for day in _WEEK}
    for above in sorted({0, *(rate.above_kwh for rate in move.rates)}):
        tiers[above] = week = {day: list(prices) for day, prices in week.items()}
        for rate in (each for each in move.rates if each.above_kwh == above):
            for day, hour in itertools.product(_within(_WEEK, *rate.days), _within(_DAY, *rate.hours)):
                week[day][hour] = rate.price
    return tiers


def _within(values: range, first: int, last: int) -> list[int]:
    return [each for each in values if (each - first) % len(values) <= (last - first) % len(values)]


def _rate(value: float, days: tuple[int, int], hours: tuple[int, int], threshold: float) -> pb.Rate:
    return pb.Rate(
        fixed=True,
        min_value=value,
        weekly_begin=days[0],
        weekly_end=days[1],
        daily_begin=hours[0],
        daily_end=hours[1],
        tier_threshold=threshold,
    )
