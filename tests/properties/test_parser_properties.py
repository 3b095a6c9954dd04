"""Any bytes give a result or an InputError. Most are a sound file with a few edits, which reach further than noise."""

import bz2
import gzip
import json
import lzma
import re
from contextlib import suppress

import pytest
import samples
from hypothesis import given, settings
from hypothesis import strategies as st

import gridfork
from gridfork import InputError
from gridfork.branching_env.data.logs import import_data
from gridfork.branching_env.store import catalog
from gridfork.files.sheet import Sheet
from gridfork.spy_broker import boot, bootdata, properties, statelog, weather_files
from gridfork.workflows import operations

FEW = settings(max_examples=100)
WORDS = st.sampled_from(
    [
        *b"0 -1 0.5 24 359 361 1400 1e308 -1e308 1e999 nan NaN inf null true 2147483648 9223372036854775808".split(),
        *rb"""" ' , ; : :: . = [ ] { } [] {} < > & &x; % ~ \ \u0000 \ud800 0001-01-01 9999-12-31 +99:99""".split(),
        *(b"", b" ", b"\n", b"\r", b"\t", b"\0", b"\xff", "\ufeff".encode(), "٣²".encode(), b"9" * 400, b"9" * 5000),
    ]
)


@st.composite
def edited(draw, sound):
    parts = re.findall(rb"[\w.-]+|[^\w.-]", sound)
    words = [place for place, part in enumerate(parts) if re.match(rb"[\w.-]", part)]
    for _ in range(draw(st.integers(1, 3))):
        place = draw(st.sampled_from(words) | st.integers(0, len(parts) - 1))
        parts[place] = draw(WORDS | WORDS | st.sampled_from(parts) | st.binary(max_size=4))
    return b"".join(parts)


def damaged(*sound):
    cut = st.sampled_from(sound).flatmap(lambda data: st.integers(0, len(data)).map(lambda end: data[:end]))
    edits = st.one_of(*map(edited, sound))
    return st.sampled_from([*[edits] * 8, cut, st.binary()]).flatmap(lambda kind: kind)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("inputs") / "file"

    def save(data):
        path.write_bytes(data)
        return path

    return save


def read_request(data, _):
    json.loads(operations.read_request(data).model_dump_json())


def read_scenario(data, saved):
    scenario = gridfork.Scenario.load(saved(data))
    json.dumps(scenario.model_dump(mode="json"))
    if scenario.weather:
        scenario.read("weather", scenario.weather)


def read_properties(data, saved):
    properties.read(saved(data), "server")


def read_sheet(data, _):
    sheet = Sheet.read(data, "prices", ["date", "close"])
    sheet.numbers("close", blanks=True), sheet.times("date"), sheet.utc_offsets("date"), sheet.unit("close")


def read_weather(data, _):
    file = weather_files.read(data)
    outlooks = file.recorded(file.start_ms or samples.START_MS, range(1), 0).outlooks
    assert (abs(outlooks) <= 360).all()


def read_boot(data, saved):
    boot.check(data, {"common.competition.simulationBaseTime": "2020-01-01"})
    bootdata.read(saved(data))


def read_archive(data, saved):
    list(statelog.StateLog(saved(data)))


def read_log(data, saved):
    catalog.delete(import_data(saved(data)))


LOG = samples.old_log().encode()
ARCHIVE = samples.archive(**{"log/init.state": b"", f"log/{'é' * 60}.state": LOG})
READERS = {
    read_request: [samples.REQUEST],
    read_scenario: [samples.SCENARIO],
    read_properties: [b"# fees\na.fee = -5\na.list: 1,\\\n  2\na.name=\\u00e9\n"],
    read_sheet: [
        b'Prices\nDate;Close\n;EUR\n31/01/2024 13:00+01:00;"1.234,5"\n1 Feb 2024;N/A\n',
        b"date,close\n20240131,1e3",
    ],
    read_weather: [samples.table(range(25)), samples.epw(range(25)), samples.xml(range(1))],
    read_boot: [samples.BOOT],
    read_archive: [ARCHIVE, gzip.compress(ARCHIVE, mtime=0), lzma.compress(LOG), bz2.compress(LOG)],
    read_log: [LOG],
}


@pytest.mark.parametrize("read", READERS)
def test_any_bytes_give_a_result_or_an_input_error(read, saved):
    for sound in READERS[read]:
        read(sound, saved)

    @FEW
    @given(damaged(*READERS[read]))
    def check(data):
        with suppress(InputError):
            read(data, saved)

    check()
