"""What the criu engine does beyond the contract, and how engines are chosen."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from gridfork.errors import EngineError, InputError, SetupError
from gridfork.snapshot import engines


@pytest.fixture
def criu(working):
    return working("criu")


def _page_files(frozen):
    return {path.name: path.stat().st_size for path in (frozen / "root/pages").iterdir()}


def test_only_mappable_memory_is_shared(criu, toys):
    def copy_bytes(engine, mappable):
        frozen = toys.freeze(toys.start(engine, toys.program(mappable=mappable)))
        return toys.restore(engine, frozen).private_bytes()

    assert copy_bytes(criu, "all") < 3 << 20
    for engine, mappable in ((criu, "none"), (criu, "jvm"), (type(criu)(mapped=False), "all")):
        assert copy_bytes(engine, mappable) > 8 << 20


def test_a_block_that_was_mapped_can_grow(criu, toys):
    group = toys.start(criu)
    toys.ask(group, "globals().update(block=bytearray(b'x') * (40 << 20))")
    copy = toys.restore(criu, toys.freeze(group))
    assert toys.ask(copy, "block.extend(b'y' * (90 << 20)), block.count(b'x')") == (None, 40 << 20)


def test_a_frozen_copy_stores_only_what_it_wrote(criu, toys):
    first = toys.freeze(toys.start(criu))
    copy = toys.restore(criu, first)
    toys.ask(copy, "live(1)")
    second = toys.freeze(copy)
    added = [path for path in second.rglob("*") if path.is_file() and path.stat().st_nlink == 1]
    assert sum(path.stat().st_size for path in added) < sum(_page_files(first).values()) / 3


def test_a_long_chain_stays_exact_and_small(criu, toys):
    original, group, counts = toys.start(criu), toys.start(criu), []
    for seed in range(40):
        frozen = toys.freeze(group)
        group.close()
        group = toys.restore(criu, frozen)
        counts.append(len(_page_files(frozen)))
        shutil.rmtree(frozen)
        assert toys.ask(group, f"live({seed}), state()") == toys.ask(original, f"live({seed}), state()")
    assert 10 < max(counts) < 25


def test_a_changed_file_of_the_host_is_named(criu, toys, tmp_path):
    library = tmp_path / "library"
    library.write_text("old")
    library.chmod(0o644)
    group = toys.start(criu, toys.program(reads=(library,)))
    toys.ask(group, f"os.open('{library}', os.O_RDONLY)")
    frozen = toys.freeze(group)
    library.write_text("new")
    with pytest.raises(EngineError, match="library has changed"):
        toys.restore(criu, frozen)


def test_a_failed_freeze_quotes_criu_and_harms_nothing(criu, toys, home):
    group = toys.start(criu)
    toys.ask(group, "globals().update(gone=os.open('gone', os.O_CREAT)), os.link('gone', 'kept'), os.unlink('gone')")
    with pytest.raises(EngineError, match=r"Error \(criu/"):
        group.freeze(home / "frozen")
    assert not (home / "frozen").exists()
    toys.ask(group, "os.close(gone)")
    assert toys.ask(toys.restore(criu, toys.freeze(group)), "add(1)") == 1


def test_a_failed_restore_quotes_criu(criu, toys):
    frozen = toys.freeze(toys.start(criu))
    core = max(frozen.glob("images/fdinfo-*.img"))
    core.write_bytes(bytes(core.stat().st_size))
    with pytest.raises(EngineError, match=r"Error \(criu/"):
        toys.restore(criu, frozen)


def test_auto_takes_criu_where_it_works(criu):
    assert engines.probe("criu") is None
    assert engines.choose("auto").engine.name == "criu"


def test_without_criu_auto_says_why_and_a_name_is_never_swapped(monkeypatch, tmp_path):
    monkeypatch.setenv("GRIDFORK_CACHE", str(tmp_path))
    cause = "needs" if os.geteuid() else "gridfork setup"
    choice = engines.choose("auto")
    assert choice.engine.name == "replay"
    assert cause in choice.reason
    with pytest.raises(SetupError, match=cause):
        engines.choose("criu")


def test_an_unknown_engine_is_refused():
    with pytest.raises(InputError, match="'fast'"):
        engines.choose("fast")


@pytest.mark.parametrize("action", ["dump", "restore"])
def test_a_killed_criu_is_an_error_and_leaves_nothing(criu, toys, home, action):
    before = set(psutil.Process().children())
    group = toys.start(criu, toys.program(env={"MARK": home.name}, mappable="none"))
    toys.ask(group, "globals().update(ballast=b'x' * (300 << 20))")  # keeps CRIU busy
    frozen = toys.freeze(group)
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(group.freeze, home / "new") if action == "dump" else pool.submit(toys.restore, criu, frozen)

        def kill():
            for child in set(psutil.Process().children()) - before:
                with suppress(psutil.Error):
                    if child.name() == "criu":
                        child.kill()
            return call.done()

        toys.until(kill)
    with pytest.raises(EngineError, match=f"CRIU's {action} failed"):
        call.result()
    group.close()
    assert not (home / "new").exists()
    assert not toys.marked(home.name)
    assert set(psutil.Process().children()) <= before
