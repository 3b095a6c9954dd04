"""The manual's examples run as they are written, and its links lead somewhere."""

import lzma
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
from contextlib import suppress
from pathlib import Path

import pytest
from manual import BOOT, CONFIG, LOG, PAGES, ROOT, blocks, marks
from stock_games import SHARED

from gridfork.snapshot import runs

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
RUNNER = f"import sys; sys.path[0] = {str(ROOT / 'tests')!r}; __import__('readers').main()"
# Ray's daemons end with this namespace, and `--ray auto` sees no other cluster. Bash reaps the orphans.
OWN_PROCESSES = ["unshare", "--pid", "--kill-child", "--mount-proc", "bash", "-c", '"$@"; exit', "bash"]


def add_log(folder):
    (log := folder / "powertac-sim-12.state").write_bytes(lzma.decompress((SHARED / "week.state.xz").read_bytes()))
    with tarfile.open(folder / LOG, "w:gz", compresslevel=1) as archive:
        archive.add(log, f"log/{log.name}")
    shutil.copy(SHARED / "boot.xml", folder / BOOT)
    (folder / CONFIG).write_text("common.competition.simulationTimeslotSeconds = 1\n")


def read(page, folder, python, *stage):
    apart = OWN_PROCESSES if "networked" in marks(page) and not stage else []
    words = [*apart, python, "-c", RUNNER, page, *stage]
    with subprocess.Popen(words, cwd=folder, start_new_session=True) as reader:
        try:
            assert reader.wait() == 0, "its output is above"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(reader.pid, signal.SIGKILL if apart else signal.SIGTERM)  # a page may leave a service running


def install(page, folder, patch):
    """Follows the page in a copy of the checkout. Its other commands then find only what it has installed."""
    checkout, env, pins = folder / "checkout", folder / "env", folder / "pins.txt"
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        if (ROOT / name).exists():
            (checkout / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, checkout / name, follow_symlinks=False)
    (checkout / "scripts/test").write_text("#!/bin/sh\necho asked >>tests.log\n")  # the real one is running now

    # uv fills in the base dependencies many times faster than pip, which is left with Gridfork and its extras.
    uv = (sys.executable, "-m", "uv", "--quiet")
    # But it ignores a library's limit on Python's version, so pip does all of the base install on the latest.
    latest = page.name == "first.md"
    subprocess.run([*uv, "venv", "--seed", "--python", "3.15" if latest else sys.executable, env], check=True)
    locked = re.findall(r"(?m)^\w[^\\]*", (ROOT / "requirements-dev.lock").read_text())
    pins.write_text(
        "\n".join(each for each in locked if not (latest and each.startswith("numpy")))
    )  # held back for TensorFlow
    if not latest:
        subprocess.run([*uv, "pip", "install", "--python", env, "-c", pins, "-r", ROOT / "pyproject.toml"], check=True)

    others = [each for each in os.get_exec_path() if not Path(each, "gridfork").exists()]
    patch.setenv("PATH", os.pathsep.join([str(env / "bin"), *others]))
    patch.setenv("PIP_CONSTRAINT", str(pins))
    for name in ("PYTHONPATH", "VIRTUAL_ENV", "PYTHONDONTWRITEBYTECODE"):
        patch.delenv(name, raising=False)
    read(page, checkout, sys.executable, "install")


@each_page
@pytest.mark.timeout(1200)
def test_the_examples_run(page, criu, tmp_path, monkeypatch, capfd):
    text, work = page.read_text(), tmp_path / "work"
    if "npm ci" in text and not shutil.which("npm"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Node and npm are missing")
    shutil.copytree(ROOT / "examples", work / "examples", ignore=shutil.ignore_patterns("node_modules"))
    if LOG in text and SHARED.exists():
        add_log(work)
    monkeypatch.setenv("GRIDFORK_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))

    if "install" in marks(page):
        install(page, tmp_path, monkeypatch)
    if page.name in ("README.md", "first.md"):
        demo = capfd.readouterr().err
        assert "on the criu engine" in demo and re.search(r"cheap tariff\W+[+-][1-9]", demo), demo
    if page.name == "README.md":
        subprocess.run(["bash", ".ci/run"], cwd=tmp_path / "checkout", check=True)
        assert (tmp_path / "checkout/tests.log").read_text() == 2 * "asked\n", "CI should run the README's command"
        monkeypatch.setenv("PATH", str(tmp_path / "checkout/.venv/bin"), prepend=os.pathsep)
    try:
        read(page, work, "python")
    finally:
        runs.sweep()
    if "logged" in marks(page) and not SHARED.exists():
        pytest.skip(f"the examples that import a log were left out, since {SHARED} is absent")


def test_every_example_is_run_but_that_for_kubernetes():
    left = [(page.name, block) for page in PAGES for block in blocks(page) if block.is_example and not block.can_run]
    assert [(name, block.text.split()[:2]) for name, block in left] == [("cluster.md", ["docker", "build"])]


@each_page
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), f"{path} is missing"
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
