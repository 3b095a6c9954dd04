"""Any move says the same in Power TAC's terms, and after a trip through the record."""

import itertools

from hypothesis import given
from hypothesis import strategies as st

from gridfork import Buy, Drop, InputError, Rate, Revoke, Sell, Tariff
from gridfork.branching_env.core.validation import parse
from gridfork.branching_env.powertac import terms
from gridfork.branching_env.powertac.history import Entry, Inputs
from gridfork.branching_env.powertac.interventions import MOVES

prices, names = st.floats(0, 1e3), st.text(min_size=1, max_size=8)
hours, days = st.integers(0, 23), st.integers(1, 7)
TIERS = (0, 10, 25.5)
rates = st.builds(
    Rate, price=prices, hours=st.tuples(hours, hours), days=st.tuples(days, days), above_kwh=st.sampled_from(TIERS)
)
tariffs = st.builds(
    Tariff,
    power=st.sampled_from(["consumption", "solar_production", "storage"]),
    price=prices,
    rates=st.lists(rates, max_size=5),
    name=st.none() | names,
    daily_fee=prices,
)
orders = st.sampled_from([Buy, Sell]).flatmap(
    lambda kind: st.builds(kind, delivery=st.integers(361, 2000), mwh=st.floats(1e-3, 1e6), limit=st.none() | prices)
)
moves = orders | tariffs | st.builds(Revoke, tariff=names | st.integers(0, 2**62)) | st.builds(Drop, broker=names)


def within(value, first, last):
    return first <= value <= last if first <= last else not last < value < first


@given(tariffs)
def test_exactly_one_of_a_tariffs_rates_covers_each_hour_and_it_has_the_stated_price(move):
    sent = terms.rates_of(terms.tariff(move, "me", itertools.count().__next__, [], 0).tariff_spec)
    sign = 1 if move.power == "solar_production" else -1
    for above, day, hour in itertools.product({0, *(each.above_kwh for each in move.rates)}, range(1, 8), range(24)):
        stated = [
            each.price
            for each in sorted(move.rates, key=lambda each: each.above_kwh)
            if each.above_kwh <= above and within(day, *each.days) and within(hour, *each.hours)
        ]
        covering = [
            each.min_value
            for each in sent
            if abs(each.tier_threshold) == above
            and (each.weekly_begin < 0 or within(day, each.weekly_begin, each.weekly_end))
            and (each.daily_begin < 0 or within(hour, each.daily_begin, each.daily_end))
        ]
        assert covering == [sign * [move.price, *stated][-1]]


@given(orders)
def test_energy_and_money_flow_opposite_ways(move):
    order, sign = terms.order(move, "me", 1).order, 1 if move.type == "buy" else -1
    assert order.mwh == sign * move.mwh
    assert (order.limit_price if order.HasField("limit_price") else None) == (move.limit and -sign * move.limit)


@given(st.lists(st.tuples(names, moves), max_size=4), st.dictionaries(names, st.lists(moves, max_size=3).map(tuple)))
def test_a_timeslots_line_gives_back_its_moves(applied, seats):
    entry = Entry(400, Inputs(2**63 - 1, tuple(applied)), "digest", {"me": 0.1 + 0.2}, {}, seats)
    assert b"\n" not in entry.to_line()
    assert Entry.from_line(entry.to_line()) == entry


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)


@given(moves, st.data())
def test_a_move_with_any_value_in_a_field_is_sound_or_is_refused(move, data):
    fields = move.model_dump()
    fields[data.draw(st.sampled_from(sorted(fields)))] = data.draw(values)
    try:
        parsed = parse(MOVES, [fields], "moves")
    except InputError as error:
        assert str(error).startswith("moves[0]")
    else:
        entry = Entry(400, Inputs(None, (("me", parsed[0]),)), "digest", {"me": 0.0})
        assert Entry.from_line(entry.to_line()) == entry
