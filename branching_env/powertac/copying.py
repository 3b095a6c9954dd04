"""A new recorded game that begins as another did."""

import subprocess
import zlib
from contextlib import ExitStack, closing

from gridfork.branching_env.powertac.history import History
from gridfork.branching_env.powertac.stage import Stage
from gridfork.branching_env.store import cache
from gridfork.branching_env.store.record import Record
from gridfork.branching_env.store.tape import Tape


def copy(stage: Stage, history: History) -> str:
    """Records this history under a new id, which it returns. The two games share nothing that changes."""
    lines = dict(enumerate(history.lines(), history.first))
    shared = max(each for each in lines if history.is_recorded(each))
    stamp = stage.stamp
    record = stage.record.copy({"origin": {"game": stage.record.game, "timeslot": history.timeslot}})
    with ExitStack() as stack:
        stack.callback(record.delete)
        _copy_messages(stage.record, record, history, lines)
        usable = [each for each in cache.timeslots(stage.record, stamp) if each <= shared]
        for timeslot in {*usable[-1:], *set(cache.spared(stage.record)).intersection(usable)}:
            _link_snapshot(stage.record, record, stamp, timeslot)
        record.append(b"\n".join(lines.values()))  # last, since it is a game from then on
        stack.pop_all()
    record.release()
    return record.game


def _copy_messages(source: Record, target: Record, history: History, lines: dict[int, bytes]) -> None:
    """Pages that the source lacks are replayed when a frame needs them."""
    checksums = {timeslot: zlib.crc32(line) for timeslot, line in lines.items()}
    old = Tape(source)
    sound = {each for each, found in old.checksums().items() if checksums.get(each) == found}
    with closing(Tape(target)) as tape:
        for page in old.pages(min(sound), max(sound)) if sound else ():
            if page.timeslot in sound:
                tape.write(page, checksums[page.timeslot])
        for timeslot in lines:
            if not history.is_recorded(timeslot) and (own := history[timeslot].page):
                tape.write(own, checksums[timeslot])


def _link_snapshot(source: Record, target: Record, stamp: str, timeslot: int) -> None:
    """Its files never change, so hard links do. Where they fail, the timeslot can be replayed."""
    if lease := cache.find(source, stamp, timeslot):
        links = cache.scratch()
        # Unlike shutil, cp keeps the folders' owners.
        if subprocess.run(["cp", "-alT", lease.folder, links.folder], capture_output=True).returncode == 0:
            links = cache.keep(links, target, stamp, timeslot, proven=True)  # an unproven one's mark came along
        links.release()
        lease.release()
