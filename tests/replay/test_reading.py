"""What a stock log is read as, before any server starts."""

import bz2
import gzip
import lzma
import re

import homes
import pytest
from samples import archive
from stock_games import SHARED, needs_shared

import gridfork
from gridfork.branching_env.powertac.replaying.reading import read_log
from gridfork.branching_env.store import catalog
from gridfork.spy_broker import bootdata, logfile
from gridfork.spy_broker.gridfork_pb2 import Arrival, Failure

pytestmark = needs_shared
END = b"1:org.powertac.common.msg.SimEnd::null::new\n"


def until(text, timeslot):
    return text[: text.index(b"\n", text.index(b"TimeslotComplete::null::new::%d" % timeslot)) + 1]


@pytest.fixture(scope="module")
def late():
    return lzma.decompress((SHARED / "late.state.xz").read_bytes())


@pytest.fixture(scope="module")
def short(late):
    return until(late, 364) + END


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path, boot = tmp_path_factory.mktemp("logs") / "log", bootdata.read(SHARED / "boot.xml")

    def read(content):
        path.write_bytes(content)
        return read_log(path, boot, lambda done, total: None)

    return read


def tournament(text):
    others = {"log/init.state": b"1:x::1::new\n", "log/powertac-sim-7.trace": b"INFO\n" * 9999}
    return archive(**others, **{"log/powertac-sim-7.state": text})


def abbreviated(text):
    for long, short in (
        (b"org.powertac.common.msg.", b"cm."),
        (b"org.powertac.common.", b"c."),
        (b"org.powertac.", b""),
    ):
        text = re.sub(rb"(?m)^(\d+:)" + re.escape(long), rb"\1" + short, text)
    return text


FORMS = {
    "gzip": lambda text: gzip.compress(text, 1),
    "xz": lambda text: lzma.compress(text, preset=0),
    "bzip2": bz2.compress,
    "tar": tournament,
    "tar.gz": lambda text: gzip.compress(tournament(abbreviated(text)), 1),
    "abbreviated": abbreviated,
    "windows": lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
    "old mac": lambda text: text.replace(b"\n", b"\r"),
    "trailing spaces": lambda text: text.replace(b"\n", b" \n"),
    "no last newline": bytes.rstrip,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_log_reads_alike(read, short, form):
    plain, other = read(short), read(FORMS[form](short))
    assert (plain.last_timeslot, plain.script.truncated) == (364, False)
    assert other == plain


@pytest.mark.parametrize("form", ["abbreviated", "gzip", "tar", "tar.gz"])
def test_a_cut_log_gives_its_whole_timeslots(read, short, form):
    content = FORMS[form](short)
    whole, cut = read(short), read(content[: len(content) * 19 // 20])
    assert (cut.last_timeslot, cut.script.truncated) == (363, True)
    assert cut.balances == whole.balances[:4]
    assert list(cut.script.scenes) == list(whole.script.scenes)[:4]


def test_a_skipped_timeslot_is_not_blamed_on_the_file(read, short):
    assert read(short).shortfall is None
    assert read(until(short, 362)).shortfall.startswith("The log is cut short")
    skipping = read(until(short, 362) + short[len(until(short, 363)) :])
    assert skipping.shortfall.startswith("The server skipped a timeslot after 362")


def test_an_order_is_placed_by_what_the_auction_shows_and_not_by_its_line(read, short):
    """Each order's line is moved as far as its thread could have been ahead of the game's, or behind it."""
    lines = short.splitlines(keepends=True)
    tick = next(index for index, line in enumerate(lines) if b"setCurrentTime::2009-10-25T02" in line)
    trade = next(index for index in range(tick, len(lines)) if b"MarketTransaction" in lines[index])
    orders = [index for index, line in enumerate(lines) if re.search(rb"\.Order::\d+::-rr", line)]
    taken, missed = max(each for each in orders if each < tick), min(each for each in orders if each > trade)

    def phase(index, to):
        moved = [*lines[:index], *lines[index + 1 :]]
        moved.insert(to, lines[index])
        arrivals = read(b"".join(moved)).script.scenes[2].arrivals
        return next(each.phase for each in arrivals if each.message.order.id == int(lines[index].split(b"::")[1]))

    assert phase(taken, trade - 1) == Arrival.AUCTION
    assert phase(missed, trade - 1) == Arrival.CONTROL


def test_tariffs_that_the_server_ends_for_a_broker_that_it_cut_off_are_revoked(read, late):
    text = until(late, 385)
    asked = re.findall(rb"TariffRevoke::\d+::-rr::\d+::(\d+)", text)
    scenes = read(re.sub(rb"(?m)^.*TariffRevoke::\d+::-rr.*\n", b"", text)).script.scenes
    revoked = [each for scene in scenes for each in scene.arrivals if each.message.HasField("tariff_rev")]
    assert asked
    assert {(each.message.tariff_rev.tariff_id, each.phase) for each in revoked} == {
        (int(tariff), Arrival.TARIFFS) for tariff in asked
    }


def test_a_timeslot_in_which_the_server_failed_is_kept_as_far_as_it_got(read, short):
    start = short.rindex(b"\n", 0, re.search(rb"DistributionTransaction::\d+::new::\d+::362", short).start()) + 1
    found = read(short[:start] + short[len(until(short, 362)) :])
    assert [each.HasField("failure") for each in found.script.scenes] == [False, False, True, False, False]
    assert found.script.scenes[2].failure.before == Failure.UTILITY
    assert found.balances[2]["L1"].cash == found.balances[1]["L1"].cash


def test_a_message_that_makes_no_sense_is_left_out(read, short):
    odd = b"1:org.powertac.common.TariffSpecification::200009999::-rr::2890::null::null::0::0.0::0.0::0.0::null\n"
    assert read(until(short, 362) + odd + short[len(until(short, 362)) :]) == read(short)


BAD = {
    "is not a Power TAC state log": lambda text: b"timeslot,price\n" * 5000,
    "a line of more than 1 MB": lambda text: gzip.compress(bytes(50 << 20), 1),
    "holds no state log": lambda text: archive(**{"log/init.state": text}),
    "ends before its first whole timeslot": lambda text: text[:20_000],
    "fewer than two whole timeslots": lambda text: until(text, 360),
    "holds several games": lambda text: text + text,
    r"Power TAC 1\.8\.0.*--data-only": lambda text: text.replace(b"1.9.0", b"1.8.0"),
    "timeslot 362 that cannot be read": lambda text: re.sub(rb"(CashPosition.*::)[\d.]+(::362)", rb"\1x\2", text),
    "damaged in timeslot 363": lambda text: re.sub(rb"WeatherReport::\d+::new::363", b"Lost::1::new", text),
    "cannot be read": lambda text: lzma.compress(text, preset=0)[:9000] + bytes(range(256)) * 999,
    "boot: is not the record": lambda text: text.replace(b"BaseTime::1255132800000", b"BaseTime::1255219200000"),
}


@pytest.mark.parametrize("problem", BAD)
def test_a_bad_log_is_refused_with_its_cause(short, tmp_path, problem):
    (tmp_path / "log").write_bytes(BAD[problem](short))
    games = catalog.list_games()
    with pytest.raises(gridfork.InputError, match=problem):
        gridfork.Game.import_log(tmp_path / "log", SHARED / "boot.xml")
    assert catalog.list_games() == games


def test_the_decompressed_size_is_bounded(tmp_path):
    (tmp_path / "bomb").write_bytes(gzip.compress(b"1:a::1::new\n" * 500_000))
    with pytest.raises(gridfork.InputError, match="more than 2 MB"):
        list(logfile.LogFile("log", tmp_path / "bomb", "log", bool, 2 << 20).chunks())


@pytest.mark.parametrize(
    ("words", "problem"),
    [((), "--boot"), (("--boot", SHARED / "late.state.xz"), "boot: "), (("--boot", "nowhere.xml"), "nowhere.xml")],
)
def test_the_command_refuses_a_missing_or_wrong_boot_record(words, problem):
    done = homes.command("import", SHARED / "late.state.xz", *words)
    assert (done.returncode, done.stdout) == (2, "")
    assert problem in done.stderr
    assert "Traceback" not in done.stderr
