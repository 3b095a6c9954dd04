"""The manual's examples run as they are written, and its links lead somewhere."""

import lzma
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tarfile
from contextlib import suppress
from pathlib import Path

import pytest
import typer
from manual import BOOT, CONFIG, LOG, PAGES, ROOT, blocks
from stock_games import SHARED

from gridfork import cli

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
RUNNER = "import manual as _manual, sys; _manual.run(_manual.Path(sys.argv[1]))"


def add_log(folder):
    (log := folder / "powertac-sim-12.state").write_bytes(lzma.decompress((SHARED / "week.state.xz").read_bytes()))
    with tarfile.open(folder / LOG, "w:gz", compresslevel=1) as archive:
        archive.add(log, f"log/{log.name}")
    shutil.copy(SHARED / "boot.xml", folder / BOOT)
    (folder / CONFIG).write_text("common.competition.simulationTimeslotSeconds = 1\n")


@each_page
def test_the_examples_run(page, criu, tmp_path):
    (tmp_path / "work").mkdir()
    if LOG in page.read_text() and SHARED.exists():
        add_log(tmp_path / "work")
    settings = {
        "GRIDFORK_HOME": str(tmp_path / "home"),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": f"{ROOT}:{ROOT / 'tests'}",
    }
    words = [sys.executable, "-c", RUNNER, page]
    with subprocess.Popen(words, cwd=tmp_path / "work", env=os.environ | settings, start_new_session=True) as reader:
        try:
            assert reader.wait() == 0, "its output is above"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(reader.pid, signal.SIGTERM)  # a page may leave its service running


@each_page
def test_the_examples_that_cannot_run_here_are_well_formed(page):
    for block in (each for each in blocks(page) if not each.runs):
        if block.language == "python":
            compile(block.text, page, "exec")
        for line in re.findall(r"(?:^|\$\(|&& )gridfork ([^|>&)\n]*)", block.text.replace("\\\n", " "), re.MULTILINE):
            command, words = typer.main.get_command(cli.app), shlex.split(line, comments=True)
            while words and words[0] in getattr(command, "commands", ()):
                command = command.commands[words.pop(0)]
            assert not hasattr(command, "commands") or not words, f"there is no command {line}"
            command.make_context("gridfork", words)


@each_page
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), f"{path} is missing"
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
