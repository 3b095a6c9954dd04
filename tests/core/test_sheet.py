import itertools

import numpy as np
import pytest

from gridfork.errors import InputError
from gridfork.files.sheet import Sheet

CLEAN = "date,close,volume\n2024-01-12,1234.5,1000\n2024-01-13,-0.25,20\n"


def read(text, **options):
    return Sheet.read(text if isinstance(text, bytes) else text.encode(), "prices", ["date", "close"], **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("\n", ",\n\n"),
        "Prices, daily\nsource;exchange\n,,\n" + CLEAN + ",,\n",
        CLEAN.replace("volume\n", "volume\n,[€],-\n"),
        f"```csv\n{CLEAN}```\n",
        CLEAN + "Total:,1234.25,1020\n",
        "sep=;\n Date ;CLOSE (€);Volume\n12.01.2024;1.234,5;1.000\n13.01.2024;\N{MINUS SIGN}0,25;20\n",
        "date;close;volume\n12/01/2024;1\xa0234,5;1000\n13/01/2024;-,25;20\n",
        'Date,Close,Volume\n1/12/24,"1,234.50","1,000"\n1/13/24,-2.5E-1,20\n',
        'volume,,date,close\n1000,,"Jan 12, 2024",1234.5\n20,,13 Jan 2024,-0.25\n',
        "date,close,volume\n2024-01-12 00:00:00-05:00,1234.5,1000\ndate,close,volume\n2024-01-13T00:00Z,-0.25,20",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    sheet = read(text)
    assert sheet.numbers("close").tolist() == [1234.5, -0.25]
    assert sheet.numbers("volume").tolist() == [1000, 20]
    assert sheet.times("date").astype(str).tolist() == ["2024-01-12T00:00:00", "2024-01-13T00:00:00"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("day,last\n1,2", "has no header with a column such as 'date'"),
        ("date,close\n", "has no rows of data"),
        ("date,open\n2024-01-12,1", "has no column 'close'; its columns are 'date', 'open'"),
        ("date,close,Close\n2024-01-12,1,2", "has 2 columns named 'close'"),
        ("date,close\n\n2024-01-12,1,5", "line 3 has 3 cells for 2 columns"),
        ("date,close\n2024-01-12", "line 2: the empty cell under 'close' should be a number"),
        ("date,close\n2024-01-12,inf", "'inf' under 'close' should be a number"),
        ("date,close\n2024-01-12,1e999", "is too large"),
        ("date;close\n2024-01-12;1,234", "line 2: '1,234' under 'close' may have decimals or thousands"),
        ("date;close\n2024-01-12;1,5\n2024-01-13;1.5", "line 3: '1.5' .* with ',' as its decimal mark"),
        ("date,close\n01/01/2024,1\n01/02/2024,1", "line 3: '01/02/2024' .* its day or its month first"),
        ("date,close\n13/01/2024,1\n01/14/2024,1", "line 3: .* should be a date"),
        ("date,close\n2024-01-12 07:00 CET+1,1", "line 2: .* should have a UTC offset such as"),
        ("date,close\n2024-01-12 20:00-21:00,1", "line 2: .* should have a UTC offset such as"),
        ("date,close\n45303,1", "'45303' under 'date' may be a spreadsheet's count of days"),
        ("date,close\nTotal,1\n2024-01-12,1", "line 2: 'Total' under 'date' should be a date"),
        ("date,close\n2024-01-12,1\n2024-01-13,(2)", r"line 3: '\(2\)' under 'close' may or may not be negative"),
        ("date;close\n2024-01-12;22,-", "line 2: '22,-' under 'close' may or may not be negative"),
        (CLEAN.encode("utf-16"), "line 1 is not text in UTF-8"),
    ],
)
def test_a_wrong_or_ambiguous_table_is_refused_with_the_cause(text, message):
    with pytest.raises(InputError, match=f"^prices: .*{message}"):
        sheet = read(text)
        sheet.numbers("close"), sheet.times("date")


def test_blanks_offsets_clocks_and_bare_tables():
    sheet = read("date,hour,close\n2024-01-12,7,N/A\n2024-01-12,8:30 PM,2\n")
    assert np.array_equal(sheet.numbers("close", blanks=True), [np.nan, 2], equal_nan=True)
    assert sheet.times("date", "hour").astype(str).tolist() == ["2024-01-12T07:00:00", "2024-01-12T20:30:00"]
    zoned = read("date\n2024-01-12T07:00-03:30\n2024-01-12T07:00+0100\n2024-01-12")
    assert zoned.utc_offsets("date").astype(int).tolist() == [-210, 60, 0]
    assert Sheet.read_bare(b"1;2,5\n3;4\n", "demand", ["slot", "kwh"]).numbers("kwh").tolist() == [2.5, 4]


@pytest.mark.parametrize(
    ("cell", "minutes"),
    [
        ("2024-01-12 07:00 GMT+2", 120),
        ("2024-01-12 07:00 UTC+2", 120),
        ("2024-01-12 07:00 (utc -3:30)", -210),
        ("2024-01-12 07 GMT+10", 600),
        ("2024-01-12 07:00 +2", 120),
        ("2024-01-12T07-05:00", -300),
        ("2024-01-12T07:00:00.000Z", 0),
        ("20240112T070000+0200", 120),
        ("Jan 12, 2024 7:00 AM -05:00", -300),
        ("Fri Jan 12 07:00:00 GMT+02:00 2024", 120),
        ("Fri Jan 12 2024 07:00:00 GMT+0100 (Central European Standard Time)", 60),
        ("12-JAN-2024 07:00", 0),
    ],
)
def test_a_time_is_read_as_written_whatever_the_form_of_its_offset(cell, minutes):
    sheet = read(f'date\n"{cell}"')
    assert (str(sheet.times("date")[0]), sheet.utc_offsets("date").astype(int)[0]) == ("2024-01-12T07:00:00", minutes)


def test_an_hour_may_have_a_point_and_a_wrong_one_is_named():
    assert str(read("date,hour\n2024-01-12,7.0").times("date", "hour")[0]) == "2024-01-12T07:00:00"
    with pytest.raises(InputError, match=r"line 2: '25' under 'hour' should be .* an hour from 0 to 23"):
        read("date,hour\n2024-01-12,25").times("date", "hour")


def test_a_day_may_end_at_24_00_but_hours_counted_from_1_are_ambiguous():
    times = ["2024-01-31T23:00:00", "2024-02-01T00:00:00"]
    assert read("date,hour\n31.01.2024,23:00\n31.01.2024,24:00").times("date", "hour").astype(str).tolist() == times
    assert read("date\n2024-01-31T23:00Z\n2024-01-31T24:00:00+02:00").times("date").astype(str).tolist() == times
    with pytest.raises(InputError, match="line 3: '24' under 'hour' means that hour 1 may be 00:00 or 01:00"):
        read("date,hour\n2024-01-31,23\n2024-01-31,24").times("date", "hour")


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_last_total_is_left_out_without_a_time_and_refused_with_one_in_any_order_of_columns(order):
    def names(time):
        rows = [("date", "name", "kwh"), ("400", "Village 1", "2"), ("400", "Village 2", "3"), (time, "Total", "5")]
        return read("\n".join(",".join(row[each] for each in order) for row in rows)).labels(
            "name", "date", summed=True
        )

    assert names("") == ["Village 1", "Village 2"]
    with pytest.raises(InputError, match="line 4: 'Total' under 'name' may sum up other rows"):
        names("400")


def test_a_name_spelt_in_two_ways_is_refused_unless_both_share_a_date():
    text = "name,date\nBCPC,1\nBCpC,1\nTotal,1\nBCPC,2\nTotal,2\n"
    assert read(text).labels("name", "date") == ["BCPC", "BCpC", "Total", "BCPC", "Total"]
    with pytest.raises(InputError, match="line 3: 'BCpC' under 'name' may be 'BCPC' of line 2; spell it one way"):
        read(text.replace("BCpC,1", "BCpC,3")).labels("name", "date")


def test_a_file_past_the_limit_is_refused(tmp_path):
    with pytest.raises(InputError, match="prices: is larger than 1 MB"):
        read(CLEAN + "\n" * 2**20, max_bytes=2**20)
    with pytest.raises(InputError, match=r"cannot open .*absent\.csv"):
        Sheet.read(tmp_path / "absent.csv", "prices", ["date"])
