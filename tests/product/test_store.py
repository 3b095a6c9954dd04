"""Records survive whatever happens, and snapshots are a cache."""

import json
import multiprocessing
import shutil
import signal
import subprocess

import homes
import pytest
from games import WARM, scenario

from gridfork import Game, InputError
from gridfork.branching_env.core.executor import usable_cores
from gridfork.branching_env.store import cache, catalog
from gridfork.branching_env.store.record import Record
from gridfork.errors import CapacityError, RecordError, UnknownGameError

pytestmark = pytest.mark.usefixtures("criu", "own_home")


def snapshots(game):
    return catalog.show(game).snapshots


def digest_after(game, timeslot):
    with Game.open(game) as recorded, recorded.at(timeslot) as snapshot, snapshot.branch() as branch:
        branch.run(1)
        return branch.digest


def test_a_killed_game_resumes_to_the_same_digest(source, digests):
    game = homes.copy(source)
    with subprocess.Popen([*homes.GRIDFORK, "play", "--resume", game]) as player:
        homes.until(lambda: catalog.show(game).timeslot > WARM + 2)
        for attempt in (lambda: Game.open(game).run(1), lambda: catalog.delete(game)):
            with pytest.raises(InputError, match="is being played"):
                attempt()
        seen = catalog.show(game).timeslot
        player.kill()
    homes.until(lambda: not homes.processes())
    with (homes.folder(game) / "timeslots.jsonl").open("ab") as record:
        record.write(b'{"timeslot": 4')  # as if the kill had come within the write
    stopped = catalog.show(game).timeslot
    assert stopped >= seen
    assert homes.answer("play", "--resume", game, "--to", stopped + 2)["digest"] == digests[stopped + 2]
    assert catalog.show(game).timeslot == stopped + 2


def test_a_game_killed_before_its_first_timeslot_is_cleared_away(own_home, tmp_path):
    (file := tmp_path / "scenario.toml").write_text('seed = 1\n[brokers.me]\npolicy = "manual"\n')
    with subprocess.Popen([*homes.GRIDFORK, "play", file]) as player:
        homes.until(lambda: list(own_home.glob("games/*")) and homes.processes())
        assert catalog.list_games() == []
        assert list(own_home.glob("games/*"))
        player.kill()
    homes.until(lambda: not homes.processes())
    assert homes.answer("games") == {"games": []}
    assert not list(own_home.glob("games/*"))


def test_an_interrupt_just_after_a_write_does_not_double_the_timeslot(source, digests, monkeypatch):
    append = Record.append

    def interrupted(record, line):
        append(record, line)
        raise KeyboardInterrupt

    with Game.open(homes.copy(source)) as game:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Record, "append", interrupted)
            game.run(1)
        game.run(2)
    with Game.open(game.id) as recorded:
        assert (recorded.timeslot, recorded.digest) == (WARM + 2, digests[WARM + 2])


def test_a_game_that_was_played_on_elsewhere_must_be_opened_again(source):
    game = homes.copy(source)
    with Game.open(game) as late:
        with Game.open(game) as early:
            early.run(1)
        with pytest.raises(InputError, match="open it again"):
            late.run(1)


def test_a_forked_worker_does_not_keep_a_closed_game_locked():
    record = Record.create({}, {})
    record.append(b"{}")
    worker = multiprocessing.get_context("fork").Process(target=signal.pause)
    worker.start()
    try:
        record.release()
        catalog.delete(record.game)
    finally:
        worker.kill()
        worker.join()
    assert not record.folder.exists()


def test_eviction_takes_the_least_recently_used_and_spares_those_in_use_or_pinned(source, digests, monkeypatch):
    with Game.open(homes.copy(source, snapshot_every=2)) as game:
        game.run_to(WARM + 5)
    assert snapshots(game.id) == (WARM, WARM + 2, WARM + 4)
    game.at(WARM).close()
    monkeypatch.setenv("GRIDFORK_SNAPSHOT_GB", str((catalog.show(game.id).size_bytes - 5e6) / 1e9))
    cache.evict()
    assert snapshots(game.id) == (WARM, WARM + 4)

    monkeypatch.setenv("GRIDFORK_SNAPSHOT_GB", "0")
    catalog.pin(game.id)
    assert not cache.evict()
    catalog.pin(game.id, pinned=False)
    with game.at(WARM):
        assert digest_after(game.id, WARM + 2) == digests[WARM + 3]  # a new snapshot makes room for itself
        assert snapshots(game.id) == (WARM, WARM + 2)

    monkeypatch.setenv("GRIDFORK_SNAPSHOT_GB", "lots")
    with pytest.raises(InputError, match="GRIDFORK_SNAPSHOT_GB"):
        Game.start(scenario())


@pytest.mark.parametrize("part", ["state.pickle", "group/images/pstree.img", "group/root/pages/*", "stamp", "swap"])
def test_a_stale_or_damaged_snapshot_is_made_again(source, digests, part):
    game = homes.copy(source, WARM + 2)
    with Game.open(game) as recorded:
        recorded.at(WARM + 1).close()
    earlier, folder = sorted(homes.folder(game).glob("snapshots/*"))
    if part == "stamp":
        folder.rename(folder.with_name(f"{WARM + 1}-otherkernel"))
    elif part == "swap":
        shutil.rmtree(folder / "group")
        subprocess.run(["cp", "-al", earlier / "group", folder], check=True)
    else:
        homes.truncate(max(folder.glob(part), key=lambda each: each.stat().st_size))
    assert digest_after(game, WARM + 1) == digests[WARM + 2]
    made = folder.stat().st_ino, (folder / "state.pickle").stat().st_mtime_ns
    assert digest_after(game, WARM + 1) == digests[WARM + 2]
    assert (folder.stat().st_ino, (folder / "state.pickle").stat().st_mtime_ns) == made


def test_processes_share_a_store(source, digests, tmp_path, monkeypatch):
    game = homes.copy(source, WARM + 3)
    monkeypatch.setenv("GRIDFORK_SNAPSHOT_GB", "0")
    timeslots, askers = (WARM + 1, WARM + 1, WARM + 2), []
    with Game.open(game) as recorded, recorded.at(WARM):
        for number, timeslot in enumerate(timeslots):
            fields = {"timeslot": timeslot, "broker": "me", "horizon": 2, "futures": "actual", "actions": {"a": []}}
            (file := tmp_path / f"{number}.json").write_text(json.dumps(fields))
            askers.append(subprocess.Popen([*homes.GRIDFORK, "evaluate", game, file, "--json"], stdout=subprocess.PIPE))
        answers = [json.loads(asker.communicate()[0])["baseline"]["digests"] for asker in askers]
    assert answers == [[digests[timeslot + 2]] for timeslot in timeslots]


def test_a_deleted_games_branches_go_on_and_new_ones_are_refused(source, digests):
    with Game.open(homes.copy(source)) as game, game.at(WARM) as snapshot, snapshot.branch() as branch:
        catalog.delete(game.id)
        branch.run(1)
        assert branch.digest == digests[WARM + 1]
        for attempt in (snapshot.branch, lambda: game.run(1)):
            with pytest.raises(UnknownGameError, match="has been deleted"):
                attempt()


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("game.json", '"format": 1', '"format": 2', "has record format 2: upgrade"),
        ("game.json", '"randomness": 2', '"randomness": 0', "rules that this release lacks"),
        ("game.json", '"scenario"', '"scenery"', "damaged header: 'scenario' is missing"),
        ("game.json", "{", "", "damaged game.json"),
        ("timeslots.jsonl", f'"timeslot": {WARM + 1}', f'"timeslot": {WARM}', f"timeslot {WARM + 1} is damaged"),
    ],
)
def test_a_damaged_record_is_named_and_can_be_deleted(source, name, old, new, message):
    game, sound = homes.copy(source, WARM + 2), homes.copy(source)
    path = homes.folder(game) / name
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(RecordError, match=message):
        digest_after(game, WARM + 2)
    assert sound in [each.game for each in catalog.list_games()]
    catalog.delete(game)


def test_ten_thousand_branches_wait_their_turn(own_home, snapshot):
    running = []

    def progress(done, total):
        assert total == 20_000
        running.append(len(list(own_home.glob("runs/*"))))
        if done == 12:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        snapshot.evaluate(broker="me", actions={"a": []}, horizon=1, trials=10_000, progress=progress)
    assert 0 < max(running) <= usable_cores()


def test_a_full_disk_is_named_and_leaves_nothing_half_written(source, digests, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    homes.on_small_disk(1500, disk, with_a_full_disk, str(source), digests)


def with_a_full_disk(source, digests):
    game = homes.copy(source)
    catalog.pin(game)
    with Game.open(game) as live:
        live.run(1)
        filler = homes.fill_disk(leave_bytes=30 << 20)
        with pytest.raises(CapacityError):
            live.snapshot()
        homes.fill_disk()
        for attempt in (lambda: live.run(30), lambda: Game.start(scenario()), lambda: digest_after(game, WARM)):
            with pytest.raises(CapacityError, match="is full"):
                attempt()
        assert [(each.timeslot, each.snapshots) for each in catalog.list_games()] == [(live.timeslot, (WARM,))]
        assert len(list(homes.folder(game).parent.iterdir())) == 1
        homes.assert_nothing_left()
        filler.unlink()
        live.run(2)
    assert catalog.show(game).digest == digests[live.timeslot]
    homes.fill_disk()
    homes.answer("games", "delete", game)
    homes.assert_nothing_left()
