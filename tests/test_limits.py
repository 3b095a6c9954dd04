"""Small files that would take much time or memory are refused, and the message names the limit."""

import gzip
import json
import subprocess
import sys
import tarfile

import pytest
import samples

import gridfork
from gridfork import InputError
from gridfork.files.sheet import Sheet
from gridfork.spy_broker import boot, bootdata, weather_files
from gridfork.spy_broker.logfile import LogFile
from gridfork.spy_broker.statelog import StateLog
from gridfork.workflows import operations


def request(**fields):
    return json.dumps({"broker": "me", "actions": {"a": []}, **fields}, separators=(",", ":")).encode()


def member(kind, size=0):
    info = tarfile.TarInfo("a")
    info.type, info.size = kind, size
    return info.tobuf(tarfile.GNU_FORMAT)


def with_doctype(document, root):
    return document.replace(b"<" + root, b'<!DOCTYPE a [<!ENTITY other SYSTEM "other.txt">]><' + root, 1)


def read_request(path):
    operations.read_request(path.read_bytes())


def read_table(path):
    Sheet.read(path, "prices", ["date"])


def read_weather(path):
    weather_files.read(path.read_bytes())


def read_log(path):
    list(StateLog(path))


def check_boot(path):
    boot.check(path.read_bytes(), {})


DEEP = "nests more than 100 levels"
CASES = [
    (read_request, lambda: request() + b" " * (4 << 20), "at most 4,194,304 bytes"),
    (read_request, lambda: b"[" * 101 + b"]" * 101, DEEP),
    (read_request, lambda: request(actions={str(n): [1] * 10_000 for n in range(10)}), r"\[0\]: should be an object"),
    (read_request, lambda: request(**dict.fromkeys(map(str, range(30_000)), 0)), "has 30,... mistakes"),
    (read_request, lambda: request(actions={str(n): [] for n in range(101)}, trials=10_000), "at most 1,000,000"),
    (read_request, lambda: request(actions={"a": [{"type": "tariff", "price": 1, "name": "\ud800"}]}), "name: should"),
    (gridfork.Scenario.load, lambda: b"server" + b'.a."b"' * 100_000 + b" = 1", DEEP),
    (gridfork.Scenario.load, lambda: b"server = " + (b"{" + b"a." * 50 + b"a = ") * 50 + b"1" + b"}" * 50, DEEP),
    (read_table, lambda: b"date" + b",a" * 9_000 + b"\n1" * 9_000, "20,000,000 cells"),
    (read_table, lambda: b"date" + b"\n1" * 2_000_001, "2,000,000 lines"),
    (read_weather, lambda: b"<data>" + b"<a/>" * 2_000_000, "2,000,000 tags"),
    (read_weather, lambda: b"<a>" * 300 + b"</a>" * 300, "depth"),
    (read_weather, lambda: with_doctype(samples.xml(range(1)), b"data"), "has a DOCTYPE"),
    (check_boot, lambda: with_doctype(samples.BOOT, b"powertac"), "has a DOCTYPE"),
    (
        bootdata.read,
        lambda: with_doctype(samples.BOOT, b"powertac").replace(b"<config>", b"<config>&other;"),
        "DOCTYPE",
    ),
    (read_log, lambda: gzip.compress(b"1:a::1::new" + b"\n" * 1_100_000), "a timeslot in it does not end"),
    (read_log, lambda: gzip.compress((b"1:a::1::" + b"x" * 99_999 + b"\n") * 200), "more than 200 times its size"),
    (read_log, lambda: gzip.compress(member(tarfile.REGTYPE, 8 << 30) + bytes(1 << 20)), "more than 200 times"),
    (read_log, lambda: member(tarfile.GNUTYPE_LONGNAME, 8 << 30) + bytes(33 << 20), "headers hold more than 32 MB"),
    (read_log, lambda: member(tarfile.REGTYPE) * 10_001, "more than 10,000 files"),
    (read_log, lambda: member(tarfile.XHDTYPE) * 2_000, "cannot be read"),
]


@pytest.mark.parametrize(("read", "make", "problem"), CASES)
def test_input_past_a_limit_is_refused(read, make, problem, tmp_path):
    (tmp_path / "file").write_bytes(make())
    with pytest.raises(InputError, match=problem):
        read(tmp_path / "file")


def test_a_log_that_is_too_large_is_refused_by_its_beginning(tmp_path):
    with (tmp_path / "log").open("wb") as file:
        file.truncate(17 << 30)
    log = LogFile("log", tmp_path / "log", "log", bool)
    with pytest.raises(InputError, match="more than 16,384 MB"):
        for _ in log.chunks():
            assert log.done < 32 << 20


def test_weather_xml_takes_memory_of_the_order_of_its_size(tmp_path):
    (tmp_path / "file").write_bytes(data := samples.xml(range(2000)))
    script = """if True:
        import re, sys
        from pathlib import Path
        from gridfork.spy_broker import weather_files

        def peak():
            return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) << 10

        data, before = Path(sys.argv[1]).read_bytes(), peak()
        file = weather_files.read(data)
        file.recorded(file.start_ms, range(2000), 0)
        print(peak() - before)
    """
    assert int(subprocess.check_output([sys.executable, "-c", script, tmp_path / "file"])) < 4 * len(data)
