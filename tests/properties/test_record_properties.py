"""A record that is cut anywhere keeps its whole timeslots, and goes on from them."""

import os

from hypothesis import given
from hypothesis import strategies as st

from gridfork.branching_env.store.record import Record

lines = st.lists(st.binary(max_size=30).map(lambda line: line.replace(b"\n", b"\r")), min_size=1, max_size=6)


@given(st.lists(st.tuples(lines, st.integers(0, 200)), min_size=1, max_size=4))
def test_kills_lose_only_the_line_in_progress(runs):
    record, kept = Record.create({}, {}), [b"first"]
    record.append(b"first")
    record.release()
    path = record.folder / "timeslots.jsonl"
    for added, written in runs:
        writer = Record.open(record.game)
        writer.claim(len(kept))
        before = path.stat().st_size
        for line in added:
            writer.append(line)
        writer.release()
        os.truncate(path, min(before + written, path.stat().st_size))
        for line in added:
            written -= len(line) + 1
            kept += [line] * (written >= 0)
        assert Record.open(record.game).read() == kept
    record.delete()
