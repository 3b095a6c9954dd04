"""Net worth, for any run of trades and prices."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridfork.branching_env.powertac.valuation import Appraiser
from gridfork.branching_env.powertac.views import Ledger, Public
from gridfork.spy_broker import messages
from gridfork.spy_broker.gridfork_pb2 import Message

FIRST, LAST = 361, 372
trades = st.lists(
    st.tuples(st.integers(FIRST, LAST), st.integers(0, 23), st.floats(-200, 200), st.floats(0, 500)), max_size=12
)


@pytest.fixture(scope="module")
def books(snapshot):
    return lambda trades: books_of(snapshot._state.opening, trades)


def books_of(opening, trades):
    """After each timeslot. A trade is its timeslot, its lead, the MWh bought and the price."""
    appraiser, public, ledgers = Appraiser(opening, {}, LAST), Public(opening), {"me": Ledger(opening)}
    for timeslot in range(FIRST, LAST + 1):
        mail = []
        for _, lead, mwh, price in (each for each in trades if each[0] == timeslot):
            own = {"broker": "me", "mwh": mwh, "price": -np.sign(mwh) * price}
            cleared = {"execution_mwh": abs(mwh), "execution_price": price}
            mail.append(Message(market_tx={"timeslot": timeslot + lead, **own}))
            mail.append(Message(trade={"timeslot": timeslot + lead, **cleared}))
        public.read(timeslot, messages.read(mail))
        ledgers["me"].read(timeslot, messages.read(mail))
        appraiser.read(timeslot, ledgers)
        yield appraiser.books(timeslot, public, ledgers, ())


def worth(books, marks):
    return sum(books.worth(marks)["me"].values())


@given(trades=trades)
def test_at_the_end_worth_is_the_cash_of_the_trades_that_were_delivered(books, trades):
    *_, last = books(trades)
    paid = sum(mwh * price for timeslot, lead, mwh, price in trades if timeslot + lead <= LAST)
    assert worth(last, last) == sum(last.cash["me"].values()) == pytest.approx(-paid, abs=1e-6)


@given(
    trades=trades,
    mwh=st.floats(0.01, 200),
    lead=st.integers(0, LAST - FIRST),
    prices=st.tuples(*[st.floats(0, 500)] * 2),
)
def test_a_round_trip_is_worth_its_margin_at_once_and_for_good(books, trades, mwh, lead, prices):
    """Whatever it does to the market's prices, since they are taken from the baseline."""
    bought, sold = prices
    action = [*trades, (FIRST, lead, mwh, bought), (FIRST, lead, -mwh, sold)]
    for acted, baseline in zip(books(action), books(trades), strict=True):
        assert worth(acted, baseline) - worth(baseline, baseline) == pytest.approx(mwh * (sold - bought), abs=1e-6)
