"""A group with late files starts from a frozen copy of an earlier one's start-up."""

import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest

from gridfork.branching_env.store import cache
from gridfork.files import folders
from gridfork.snapshot.criu import frozen, install, starts
from gridfork.snapshot.engine import GO, WAITING, Plan, Program

SCRIPT = f"""
read -r birth </proc/sys/kernel/random/uuid
: >{WAITING}
while [ ! -e {GO} ]; do sleep 0.01; done
read -r word <word
echo "$birth $word"
"""


@pytest.fixture
def shelf(working, home, monkeypatch):
    working("criu")
    built = install.installed().parent
    monkeypatch.setenv("GRIDFORK_CACHE", str(home / "cache"))
    monkeypatch.setattr(starts, "_MAKE_ABOVE_BYTES", 0)
    monkeypatch.setattr(starts, "_KEEP_ABOVE_BYTES", 0)
    (folders.cache() / built.name).symlink_to(built)
    return folders.cache() / "starts"


@pytest.fixture
def start(working, toys, shelf):
    def start(word, engine="criu", **more):
        program = Program("a", ("sh", "-c", SCRIPT), late={GO: b"", "word": f"{word}\n".encode()}, **more)
        with closing(working(engine).start(Plan((program,)))) as group:
            toys.until(lambda: (group.folder / "a/output.log").read_text().endswith("\n"))
            birth, heard = (group.folder / "a/output.log").read_text().split()
        assert heard == word
        return birth

    return start


def test_groups_share_a_start_up_only_where_their_late_files_alone_differ(start):
    first = start("one")
    assert start("two") == first
    others = [start("one", env={"A": "b"}), start("one", files={"early": b""}), start("one", "replay")]
    assert len({first, *others}) == 4


def test_no_late_file_is_kept(start, shelf):
    start("secret")
    assert list(shelf.glob(f"*/root/group/a/{WAITING}"))
    assert not list(shelf.glob("*/root/group/a/word"))


def test_a_damaged_start_is_made_again(start, shelf):
    first = start("one")
    (pages, *_) = shelf.glob("*/images/pages-*")
    pages.write_bytes(b"")
    second = start("two")
    assert first != second == start("three")


def test_the_least_recently_used_start_goes(start, shelf, monkeypatch):
    monkeypatch.setattr(starts, "_MOST", 2)
    a, b = (start("one", env={"A": each}) for each in "ab")
    start("one", env={"A": "a"})
    start("one", env={"A": "c"})
    assert len(list(shelf.iterdir())) == 2
    assert start("one", env={"A": "a"}) == a
    assert start("one", env={"A": "b"}) != b


def test_an_earlier_boots_start_is_not_used_and_goes(start, shelf, monkeypatch):
    first = start("one")
    monkeypatch.setattr(starts, "command", SimpleNamespace(boot_id=lambda: "later"))
    assert start("one") != first
    assert len(list(shelf.iterdir())) == 1


def test_they_give_way_as_the_disk_fills(start, shelf, monkeypatch):
    first, total = start("one"), shutil.disk_usage(shelf).total
    monkeypatch.setattr(starts, "_MAKE_ABOVE_BYTES", total)
    assert start("one") == first
    assert start("one", env={"A": "b"}) != start("two", env={"A": "b"})
    monkeypatch.setattr(starts, "_KEEP_ABOVE_BYTES", total)
    assert cache.evict()
    assert not shelf.exists()


def test_a_group_starts_anew_where_memory_lacks_for_the_copy(start, monkeypatch):
    first = start("one")
    monkeypatch.setattr(frozen.Manifest, "restored_bytes", 1 << 60)
    assert start("one") != first
