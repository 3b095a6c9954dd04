"""Price files, as their sources write them."""

import numpy as np
import pandas as pd
import pytest

from gridfork import InputError, stocks

DATES = pd.bdate_range("2024-01-02", periods=40)
BARS = np.array([[1000.25 + day, 1010.5 + day, 990.75 + day, 1005.5 + day, 2000 + 100 * day] for day in range(40)])


def table(header, row, newest_first=False):
    rows = [
        row.format(d=date, o=bar[0], h=bar[1], l=bar[2], c=bar[3], v=int(bar[4]), k=bar[4] / 1000)
        for date, bar in zip(DATES, BARS, strict=True)
    ]
    return "\n".join([header, *(rows[::-1] if newest_first else rows)]) + "\n"


PLAIN = table("Date,Open,High,Low,Close,Volume", "{d:%F},{o},{h},{l},{c},{v}")
YAHOO = table("Date,Open,High,Low,Close,Adj Close,Volume", "{d:%F},{o},{h},{l},{c},{c},{v}")
FILES = {
    "stooq": PLAIN,
    "yahoo": YAHOO + "2024-03-01,null,null,null,null,null,null\n",
    "yahoo's page": table(
        "Date\tOpen\tHigh\tLow\tClose*\tAdj Close**\tVolume\nMar 1, 2024\t0.24 Dividend",
        "{d:%b %-d, %Y}\t{o:,}\t{h:,}\t{l:,}\t{c:,}\t{c:,}\t{v:,}",
        newest_first=True,
    ),
    "yfinance": table(
        "Price,Close,High,Low,Open,Volume\nTicker,X,X,X,X,X\nDate,,,,,", "{d:%F} 00:00:00-05:00,{c},{h},{l},{o},{v}"
    ),
    "yfinance, rearranged": table(
        "Close,High,Low,Open,Volume,Price,Remarks,\nX,X,X,X,X,Ticker,seen,\n,,,,,Date,,",
        "{c},{h},{l},{o},{v},{d:%F},seen,",
    ),
    "nasdaq": table("Date,Close/Last,Volume,Open,High,Low", "{d:%m/%d/%Y},${c},{v},${o},${h},${l}", newest_first=True),
    "stooq in polish": PLAIN.replace(
        "Date,Open,High,Low,Close,Volume", "Data,Otwarcie,Najwyzszy,Najnizszy,Zamkniecie,Wolumen"
    ),
    "stooq in bulk": table(
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>", "X,D,{d:%Y%m%d},000000,{o},{h},{l},{c},{v}"
    ),
    "decimal commas": table(
        "sep=;\nDate;Opening price;High price;Low price;Closing price;Total volume",
        "{d:%d/%m/%Y};{o} €;{h} €;{l} €;{c} €;{v}",
    ).replace(".", ","),
    "short volumes": table("Date,Price,Open,High,Low,Vol.", '{d:%m/%d/%Y},"{c:,}","{o:,}","{h:,}","{l:,}",{k:.2f}K'),
    "weekdays": table("Date,Open,High,Low,Close,Volume", "{d:%a %d/%m/%Y},{o},{h},{l},{c},{v}"),
    "short years": table("Date,Open,High,Low,Close,Volume", "{d:%-d-%b-%y},{o},{h},{l},{c},{v}", newest_first=True),
    "days' ends": table("Date,Open,High,Low,Close,Volume", "{d:%F} 24:00,{o},{h},{l},{c},{v}"),
    "overlapping downloads": PLAIN + PLAIN,
}


@pytest.fixture
def read(tmp_path):
    def reading(*texts):
        for name, text in zip("XYZ", texts, strict=False):
            (tmp_path / f"{name}.csv").write_text(text)
        return stocks.read([tmp_path / f"{name}.csv" for name in "XYZ"[: len(texts)]])

    return reading


@pytest.mark.parametrize("source", FILES)
def test_each_source_gives_the_same_prices(read, source):
    prices = read(FILES[source])
    assert prices.names == ("X",)
    assert (prices.dates == DATES.to_numpy()).all()
    np.testing.assert_allclose(prices.bars[:, 0], BARS)


def test_an_adjusted_close_adjusts_the_whole_bar(read):
    prices = read(YAHOO.replace("1005.5,1005.5", "1005.5,804.4"))
    np.testing.assert_allclose(prices.bars[0, 0], [*0.8 * BARS[0, :4], 2000])


def test_several_stocks_come_from_files_columns_rows_or_a_frame(read, tmp_path, caplog):
    holiday = "".join(line for line in PLAIN.splitlines(True) if "01-15" not in line)
    joined = read(PLAIN, holiday, FILES["nasdaq"])
    assert joined.names == ("X", "Y", "Z")
    np.testing.assert_allclose(joined.bars[:, 1], np.delete(BARS, 9, axis=0))
    assert "left out 1 days that some stock lacks, the last on 2024-01-15" in caplog.text
    assert stocks.read([f"first={tmp_path}/X.csv", tmp_path / "Y.csv"]).names == ("first", "Y")

    frame = pd.DataFrame({"A": BARS[:, 0], "B": BARS[:, 1], "C": BARS[:, 2]}, DATES)
    long = table("date,symbol,close", "{d:%F},A,{o}\n{d:%F},B,{h}\n{d:%F},C,{l}")
    wide = table("Date,A,B,C,Remarks", "{d:%F},{o},{h},{l},seen").replace("seen", "2:1 split", 1)
    for prices in (read(wide), read(long), stocks.read(frame)):
        assert prices.names == ("A", "B", "C")
        np.testing.assert_allclose(prices.bars[..., 3], BARS[:, :3])
        np.testing.assert_allclose(prices.bars[1:, :, 0], BARS[:-1, :3])


def test_a_stock_that_shortens_the_others_is_pointed_out(read, caplog):
    header, *rows = PLAIN.splitlines(True)
    assert len(read(PLAIN, "".join([header, *rows[3:]])).dates) == 37
    assert "left out 3 days that some stock lacks, the last on 2024-01-04" in caplog.text
    with pytest.raises(InputError, match=r"cover 2 days, .*\(2 of Y from 2024-01-02 to 2024-01-03; 40 of X"):
        read(PLAIN, "".join([header, *rows[:2]]))


def test_one_stock_settles_the_decimal_mark_for_the_others(read):
    for text in (
        table("Date;A;LOW", "{d:%F};{c};{k:.3f}"),
        table("Date;Symbol;Close", "{d:%F};A;{c}\n{d:%F};LOW;{k:.3f}"),
    ):
        for mark in ".,":
            prices = read(text.replace(".", mark))
            assert prices.names == ("A", "LOW")
            np.testing.assert_allclose(prices.bars[..., 3], BARS[:, 3:] / [1, 1000])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Date,Close\n01/02/2024,5.5\n01/03/2024,5.5\n", "line 2: '01/02/2024' under 'Date' may have its day or its"),
        (PLAIN + "2024-01-02,1.5,2,1,2,3\n", "line 42: '2024-01-02' under 'Date' is also on line 2, with other prices"),
        (PLAIN.replace("1006.5", "-3"), "line 3: '-3' under 'Close' should be a price above 0"),
        (PLAIN.replace("1006.5", "soon"), "line 3: 'soon' under 'Close' should be a number"),
        (PLAIN.replace("1006.5", "$1006.5").replace("1007.5", "€1007.5"), "use one currency"),
        (PLAIN.replace("Close", "Schluss"), "has no column 'close'.*its columns are 'Date', 'Open'"),
        ("".join(PLAIN.splitlines(True)[::5]), "mostly 7 days apart; download daily prices"),
        ("".join(PLAIN.splitlines(True)[:20]), "cover 19 days, and at least 31 are needed"),
        (table("Date,Symbol,Close", "{d:%F},AB,{c}").replace("AB", "ab", 1), "line 2: 'ab' under 'Symbol' may be 'AB'"),
        (table("Date,AAPL,Nestle", "{d:%F},{o},CHF {c}"), "nor columns that are all tickers in capitals"),
        ("<html>Too many requests</html>", "has no header"),
        (PLAIN.replace("Close", "Adj Close"), "has 'Adj Close' but no plain close, so 'Open' cannot be adjusted"),
        (
            table("Date,gold,silver", "{d:%F},{o},{c}"),
            "has no column 'close', nor columns that are all tickers in capitals",
        ),
    ],
    ids=range(13),
)
def test_what_is_wrong_or_ambiguous_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("row", "warning"),
    [
        ("2024-02-27,500.5,510.5,490.5,505.5,100", "'505.5' under 'Close' is far from the day before"),
        ("2024-02-27,10.45,1050,1040,1045.5,100", "'10.45' under 'Open' is far from that day's close"),
        ("2042-02-27,1045,1050,1040,1045.5,100", "'2042-02-27' under 'Date' comes 6576 days after the day before"),
    ],
)
def test_a_split_or_a_slip_is_pointed_out(read, caplog, row, warning):
    read(PLAIN + row)
    assert len(caplog.messages) == 1
    assert f"line 42: {warning}" in caplog.text


def test_a_wrong_source_is_named():
    with pytest.raises(InputError, match=r"cannot open ~\$prices\.csv"):
        stocks.read("~$prices.csv")
    with pytest.raises(InputError, match="cover 10 days"):
        stocks.market(stocks.read("sp500").through(9))


def test_the_default_is_two_real_series_from_100():
    prices = stocks.read()
    assert prices.span == "sp500, nasdaq from 1999-01-04 to 2018-12-31"
    np.testing.assert_allclose(prices.bars[[0, -1], :, 3], [[100, 100], [204.12, 300.50]], atol=0.01)
