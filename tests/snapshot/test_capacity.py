"""Admission inside a memory cap, as in a container."""

import subprocess
import sys
from contextlib import closing

import pytest

from gridfork.snapshot import cgroups
from gridfork.snapshot.runs import Run

ASK = """
import os, pathlib, sys
pathlib.Path(sys.argv[1]).write_text(str(os.getpid()))
from gridfork.snapshot import capacity
with capacity.admitted(int(sys.argv[2]) << 20):
    pass
"""


@pytest.mark.parametrize(("asked_mb", "admitted"), [(100, True), (2000, False)])
def test_a_cap_above_the_controller_counts(working, asked_mb, admitted):
    working("criu")
    with closing(Run()) as run:
        members = cgroups.create(run.path, {"controller": 2 << 30})["controller"]
        asked = subprocess.run([sys.executable, "-c", ASK, members, str(asked_mb)], capture_output=True, text=True)
    assert (asked.returncode == 0) == admitted
    assert ("not enough memory" in asked.stderr) != admitted
