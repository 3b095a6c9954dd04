"""Frames of the shared game and of its branches, against what the live game showed."""

import dataclasses
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import homes
import numpy as np
import pandas as pd
import pytest
from games import WARM

import gridfork
from gridfork.branching_env.data.frames import NAMES
from gridfork.branching_env.powertac import rebuild
from gridfork.branching_env.powertac.session import Session
from gridfork.errors import InputError, RecordError


@pytest.fixture(scope="module")
def data(game_id):
    return gridfork.Game.open(game_id).data


@pytest.fixture
def replays(monkeypatch):
    """The timeslots that replays have started from."""
    starts, real = [], rebuild.rebuild

    def counted(stage, history, *more):
        starts.append(history.timeslot)
        return real(stage, history, *more)

    monkeypatch.setattr(rebuild, "rebuild", counted)
    return starts


def test_a_played_game_needs_no_replay_and_its_ledger_adds_up_to_its_cash(data, game_id, replays):
    summary = data.summary().set_index(["broker", "timeslot"])
    running = data.ledger().groupby(["broker", "timeslot"]).amount.sum().groupby("broker").cumsum()
    assert (running - summary.cash).abs().max() < 1e-5
    assert summary.cash.xs(data.last, level=1).to_dict() == gridfork.Game.open(game_id).cash
    assert set(summary.subscribers.groupby("timeslot").sum()) == {data.customers().population.sum()}
    assert np.allclose(summary.share.groupby("timeslot").sum(), 1)
    assert not replays


def test_tables_agree_with_each_other_and_with_the_servers_reports(data):
    usage, reports = data.usage(), data.messages("distribution_report").set_index("timeslot")
    assert np.allclose(usage.groupby("timeslot").kwh.sum(), reports.total_consumption - reports.total_production)
    users = usage.pivot_table("subscribers", "timeslot", "broker", "sum", fill_value=0)
    subscribed = data.summary().pivot_table("subscribers", "timeslot", "broker", "sum")[users.columns]
    assert users.iloc[0].sum() == data.customers().population.sum()
    assert (users.iloc[1:] == subscribed.shift().iloc[1:]).all(axis=None)

    trades, prices = data.trades(), data.prices().set_index("timeslot").dropna()
    by_delivery = trades.assign(cost=trades.mwh * trades.price).groupby("delivery").sum().loc[prices.index]
    assert np.allclose(prices.price, by_delivery.cost / by_delivery.mwh)

    fills = data.fills().query("broker == 'rival' and delivery <= @data.last")
    paid = (fills.mwh * fills.price * fills.side.map({"buy": -1, "sell": 1})).sum()
    assert data.ledger().query("broker == 'rival' and account == 'wholesale'").amount.sum() == pytest.approx(paid)

    best = data.order_books().groupby(["timeslot", "delivery", "side"]).price.agg(["min", "max"]).unstack().dropna()
    assert len(best) > 1000
    assert (best["max", "bid"] < best["min", "ask"]).all()

    assert list(pd.concat([data.boot_weather(), data.weather()]).timeslot) == list(range(24, data.last + 1))
    assert len(data.forecasts()) == 24 * len(data.weather())


def test_a_span_has_the_same_rows_as_the_whole(data):
    whole, span = data.between(last=420), data.between(400, 410)
    for name in ("summary", "ledger", "prices", "usage", "orders", "order_books", "order", "tariff_tx"):
        expected = whole.frame(name).query("400 <= timeslot <= 410").reset_index(drop=True)
        assert set(expected.timeslot) == set(range(400, 411))
        pd.testing.assert_frame_equal(span.frame(name), expected)


def test_a_branch_has_its_games_past_and_its_own_moves(snapshot, data, replays):
    with snapshot.branch() as branch:
        branch.apply("hand", [gridfork.Buy(delivery=WARM + 5, mwh=7, limit=400), gridfork.Tariff(price=0.07)])
        branch.apply("rival", [gridfork.Drop(messages="order")])
        branch.run(2)
        with branch.snapshot() as deeper, deeper.branch() as twig:
            twig.run(5)
    orders = twig.data.orders()
    assert orders.query("broker == 'hand'").drop(columns="id").to_numpy().tolist() == [
        [WARM, "hand", WARM + 5, "buy", 7, 400]
    ]
    assert twig.data.fills().query("broker == 'hand'").mwh.sum() == pytest.approx(7)
    dropped = f"broker == 'rival' and timeslot == {WARM}"
    assert orders.query(dropped).empty and not data.orders().query(dropped).empty
    [offer] = twig.data.tariffs().query("broker == 'hand'").itertuples()
    assert (offer.timeslot, offer.published, offer.price, offer.revoked) == (WARM, WARM + 1, 0.07, pd.NA)
    specs = twig.data.messages("tariff-spec").query("broker == 'hand'")
    assert list(specs.direction) == ["from", "all"]
    assert json.loads(specs.rates.iloc[0])[0]["rate"]["min_value"] == -0.07
    pd.testing.assert_frame_equal(twig.data.between(last=WARM).ledger(), data.between(last=WARM).ledger())
    assert (branch.data.last, twig.data.last, replays) == (WARM + 2, WARM + 7, [])


def test_observations_are_those_of_the_live_game_even_where_mail_was_dropped(snapshot):
    with snapshot.branch(trial=1) as branch:
        branch.apply("me", [gridfork.Drop(direction="to", messages=["trade", "market_tx"], at=WARM + 1)])
        live = {"me": [], "rival": []}
        for _ in range(4):
            branch.run(1)
            for broker, seen in live.items():
                seen.append(dataclasses.replace(branch.observe(broker), refused=()))
    span = branch.data.between(WARM + 1)
    assert live["me"][1].prices != live["rival"][1].prices
    for broker, seen in live.items():
        observations, answers = zip(*span.observations(broker), strict=True)
        assert list(observations) == seen
        numbers = [each.order.id for sent in answers for each in sent if each.HasField("order")]
        assert numbers and numbers == list(span.orders().query("broker == @broker").id)
        assert answers[-1] == ()


def test_subscribers_hear_both_directions_until_they_stop(snapshot):
    heard = []

    def listen(timeslot, message):
        kind = message.WhichOneof("body")
        heard.append((kind, timeslot, getattr(message, kind).id))
        message.Clear()  # it is the listener's own copy

    with snapshot.branch() as branch:
        stop = branch.subscribe(["order", "market-tx"], listen)
        branch.run(3)
        assert any(each.HasField("market_tx") for each in branch.observe("rival").messages)
        stop()
        branch.subscribe("cash", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            branch.run(5)
        assert branch.timeslot == WARM + 4
        with pytest.raises(InputError, match=r'types: "orders" is no message type.*"order"'):
            branch.subscribe("orders", listen)
    for kind, first in (("order", WARM), ("market_tx", WARM + 1)):
        frame = branch.data.between(first, first + 2).messages(kind)
        assert [each[1:] for each in heard if each[0] == kind] == list(zip(frame.timeslot, frame.id, strict=True))


def test_what_is_not_on_the_tape_is_replayed_once_for_all_who_ask(data, game_id, replays):
    copy = homes.copy(homes.folder(game_id), until=WARM + 3)

    def ask(_):
        return gridfork.Game.open(copy).data.between(WARM + 1).order_books()

    with ThreadPoolExecutor(3) as pool:
        for frame in pool.map(ask, range(3)):
            pd.testing.assert_frame_equal(frame, data.between(WARM + 1, WARM + 3).order_books())
    assert replays == [WARM]

    with gridfork.Game.open(copy) as game:
        game.run(2)
        replays.clear()
        assert game.data.between(WARM + 1).prices().equals(data.between(WARM + 1, WARM + 5).prices())
    assert not replays

    [tape] = homes.folder(copy).glob("tape/*.db")
    with closing(sqlite3.connect(tape)) as database, database:
        database.execute("UPDATE pages SET checksum = 0, summary = 'of another line' WHERE timeslot = ?", [WARM + 5])
    assert game.data.between(WARM + 1).summary().equals(data.between(WARM + 1, WARM + 5).summary())
    tape.write_bytes(b"damaged" * 1000)
    assert game.data.between(WARM + 1).summary().equals(data.between(WARM + 1, WARM + 5).summary())
    assert replays == [WARM + 4, WARM]


def test_loading_early_timeslots_also_replays_the_answers_to_their_last(data, game_id, replays):
    copy = homes.copy(homes.folder(game_id), until=364)
    assert gridfork.Game.open(copy).data.between(last=362).load().orders().equals(data.between(last=362).orders())
    assert replays == [360]


def test_a_replay_that_departs_from_the_record_gives_no_data(game_id):
    copy = homes.copy(homes.folder(game_id), until=WARM + 3)
    record = homes.folder(copy) / "timeslots.jsonl"
    record.write_text(record.read_text().replace(gridfork.Game.open(copy).digest, "0" * 64))
    data = gridfork.Game.open(copy).data
    with pytest.raises(RecordError, match=f"does not repeat at timeslot {WARM + 3}"):
        data.between(WARM + 1).trades()
    assert set(data.between(WARM + 1, WARM + 2).trades().timeslot) == {WARM + 1, WARM + 2}


def test_evaluation_keeps_no_messages(snapshot, monkeypatch):
    monkeypatch.delattr(Session, "page")
    result = snapshot.evaluate(broker="me", actions={"nothing": []}, horizon=1, trials=1)
    assert result.actions["nothing"].effect == 0


def test_every_table_and_type_has_its_columns_even_when_empty(data):
    span = data.between(last=361)
    for name in NAMES:
        assert list(span.frame(name)) == span.schema(name).names == list(dict.fromkeys(span.schema(name).names))


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda data: data.between(359), "first: should be a timeslot from 360 to 559, not 359"),
        (lambda data: data.between(400, 399), "last: should be a timeslot from 400 to 559, not 399"),
        (lambda data: data.between(400.5), "first: should be a whole number"),
        (lambda data: data.frame("legder"), 'name: "legder" is no table.*"ledger"'),
        (lambda data: data.messages("ledger"), 'type: "ledger" is no message type'),
        (lambda data: data.observations("nobody"), 'broker: .*"nobody"'),
        (lambda data: data.export("x", "xlsx"), 'format: "xlsx" is no format'),
    ],
)
def test_bad_input_names_its_field(data, ask, message):
    with pytest.raises(InputError, match=message):
        ask(data)
