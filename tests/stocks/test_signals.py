"""Daily signals, their history and its page, and the commands around them."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import tickers
from browsers import browser  # noqa: F401
from services import serving
from typer.testing import CliRunner

from gridfork import GridforkError, InputError, stocks
from gridfork.cli import app
from gridfork.stocks import history

PRICES = tickers.walk(200, 3)
NAME = "<img src=x onerror=alert(1)>"


def gridfork(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prices")
    for stock, name in enumerate(PRICES.names):
        (folder / f"{name}.csv").write_text(tickers.csv(PRICES, stock))
    return [word for name in PRICES.names for word in ("--prices", folder / f"{name}.csv")]


@pytest.fixture(scope="module")
def model(tmp_path_factory, files):
    """Its weights are then set so that it trades often: it buys A and B when it has the cash, and else sells A."""
    folder = tmp_path_factory.mktemp("models") / NAME
    gridfork("train", "stocks", folder, "--agent", "multi", "--until", "2001-06-01", "--timeslots", 8, *files)
    actor = stocks.Trader.load(folder).actor
    weights = actor.model.weights
    for name in ("input.mean", "shared.0.kernel", "output.kernel"):
        weights[name][:] = 0
    weights["shared.0.kernel"][-1, 0], weights["input.mean"][-1] = 1000, 1000
    weights["output.kernel"][0, int("221", 3)], weights["output.bias"][int("011", 3)] = 1, 1
    actor.save(folder / "policy.npz")
    return folder


@pytest.fixture(autouse=True)
def empty_history(tmp_path, monkeypatch):
    monkeypatch.setenv("GRIDFORK_HOME", str(tmp_path))


def stored():
    with history.opened() as past:
        return [each for track in past.tracks() for each in past.latest(track, 1000)][::-1]


def test_the_paper_account_follows_the_backtest(model):
    for day in range(150, 171):
        stocks.signals([model], PRICES.through(day))
    span = {"same days": (PRICES.date(151), PRICES.date(170))}
    curve = stocks.backtest([model], PRICES, periods=span).periods[0].curves[str(model)]
    assert [each.worth for each in stored()] == pytest.approx(curve.worth)
    assert {advice.action for each in stored() for advice in each.stocks} == {"buy", "hold", "sell"}


def test_a_day_is_kept_once_however_often_it_runs(model):
    stocks.signals([model], PRICES.through(150))
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: stocks.signals([model / "policy.npz"], PRICES.through(151))[0], range(4)))
    assert sorted(each.status for each in runs) == ["new", "repeated", "repeated", "repeated"]
    assert stored()[1:] == [runs[0].signal]
    changed = tickers.changed_after(PRICES, 149)
    assert stocks.signals([model], changed.through(150))[0].signal == stored()[0]
    assert stocks.signals([model], tickers.changed_after(PRICES, 150).through(151))[0].status == "revised"
    with pytest.raises(InputError, match="has a signal from 2001-07-31 already"):
        stocks.signals([model], PRICES.through(140))
    assert len(stored()) == 2


def test_a_split_and_missed_days_leave_the_account_whole(model):
    for day in range(150, 155):
        stocks.signals([model], PRICES.through(day))
    before = stocks.signals([model], PRICES.through(160))[0].signal
    halved = stocks.Prices(PRICES.names, PRICES.dates, PRICES.bars * [0.5, 0.5, 0.5, 0.5, 2])
    after = stocks.signals([model], halved.through(160))[0].signal
    assert sum(each.held for each in before.stocks) > 0
    np.testing.assert_allclose([each.held for each in after.stocks], [2 * each.held for each in before.stocks], atol=4)
    assert after.worth == pytest.approx(before.worth, rel=1e-3)


@pytest.mark.parametrize(("days", "factor"), [(slice(154, None), 0.97), (slice(None), 1 - 1e-7)])
def test_a_run_before_the_close_or_a_rounded_download_is_no_dividend(model, days, factor):
    def last_signal(bars):
        history.path().unlink(missing_ok=True)
        for day in range(150, 156):
            prices = stocks.Prices(PRICES.names, PRICES.dates, bars if day == 154 else PRICES.bars)
            stocks.signals([model], prices.through(day))
        return stored()[-1]

    bars = PRICES.bars.copy()
    bars[days, :, 3] *= factor
    assert last_signal(bars) == last_signal(PRICES.bars)


def test_a_model_loses_no_day_to_the_holidays_of_stocks_that_it_does_not_trade(model, tmp_path):
    days = np.delete(np.arange(190), 180)
    abroad = stocks.Prices(("Z",), PRICES.dates[days], PRICES.bars[days, :1])
    (tmp_path / "Z.csv").write_text(tickers.csv(abroad))
    other = tmp_path / "other"
    gridfork("train", "stocks", other, "--until", "2001-06-01", "--timeslots", 8, "--prices", tmp_path / "Z.csv")
    together = [each.signal for each in stocks.signals([model, other], [PRICES, abroad])]
    assert [each.date for each in together] == [PRICES.date(199), PRICES.date(189)]
    history.path().unlink()
    assert together == [stocks.signals([model], PRICES)[0].signal, stocks.signals([other], abroad)[0].signal]
    with pytest.raises(InputError, match='two stocks are called "Z"'):
        stocks.signals([model], [abroad] * 3)


@pytest.mark.parametrize("days", [np.arange(10), np.delete(np.arange(190), [160, 180])], ids=["short", "gappy"])
def test_a_stock_that_nobody_trades_changes_no_result(model, days):
    request = {"date": PRICES.date(150), "horizon": 20, "futures": "actual", "actions": {"hold": []}}

    def results(prices):
        compared = stocks.compare({"one": model, "two": model}, prices, games=2)
        return stocks.backtest([model], prices), compared.to_dict(), stocks.evaluate(model, request, prices).baseline

    assert results([PRICES, stocks.Prices(("Z",), PRICES.dates[days], PRICES.bars[days, :1])]) == results(PRICES)


def test_an_earlier_history_or_another_name_for_the_model_revises_nothing(model):
    stocks.signals([model], PRICES.through(150))
    with closing(sqlite3.connect(history.path())) as connection, connection:
        connection.execute("UPDATE signals SET signal = json_remove(signal, '$.closes_before')")
    assert stocks.signals([model], PRICES.through(151))[0].status == "new"
    assert stocks.signals({"renamed": model}, PRICES.through(151))[0].status == "repeated"
    assert [each.model for each in stored()] == [NAME, "renamed"]


def test_a_history_of_another_format_or_a_damaged_one_is_left_alone(model):
    stocks.signals([model], PRICES)
    with closing(sqlite3.connect(history.path())) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(GridforkError, match="has format 2, and this Gridfork reads format 1"):
        stocks.signals([model], PRICES)
    history.path().write_text("my notes " * 100)
    with pytest.raises(GridforkError, match="cannot use the signal history"):
        stocks.signals([model], PRICES)
    assert history.path().read_text() == "my notes " * 100


def test_evaluate_and_compare_serve_stocks(model, files, tmp_path):
    request = {"horizon": 5, "actions": {"buy": [{"type": "buy", "stock": "A"}]}}
    (tmp_path / "request.json").write_text(json.dumps(request))
    answer = gridfork("evaluate", model, tmp_path / "request.json", "--json", *files)
    assert json.loads(answer) == stocks.evaluate(model, request, PRICES).to_dict()
    answer = gridfork("compare", "buy-and-hold", model, "--games", 3, "--json", *files)
    assert json.loads(answer) == stocks.compare(["buy-and-hold", model], PRICES, games=3).to_dict()


def test_the_page_and_the_report_show_it_all_as_text(model, files, tmp_path, browser):  # noqa: F811
    stocks.signals([model], PRICES.through(198))
    (signal,) = json.loads(gridfork("signals", model, "--json", *files))["signals"]
    assert "repeated" in gridfork("signals", model, *files)
    assert "Sharpe" in gridfork("backtest", model, "--html", tmp_path / "report.html", *files)
    faults = []
    with serving() as service, browser.new_page() as page:
        page.set_default_timeout(240_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: faults.append(line.text))
        page.goto(f"{service.url}/#/signals")
        page.wait_for_selector(".scatterlayer .trace")
        latest = page.locator("tbody tr").first.inner_text()
        assert f"{NAME} on A, B, C" in latest
        assert signal["date"] in latest
        assert f"{signal['worth']:,.2f}" in latest
        assert page.locator("tbody tr").count() == 3
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("#period3 .scatterlayer .trace")
        assert page.locator(".scatterlayer .trace").count() == 8
        assert page.locator("td", has_text=NAME).count() == 4
    assert faults == []
