"""Installs what this machine lacks for playing and branching games."""

import logging
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gridfork.errors import SetupError
from gridfork.snapshot import engines
from gridfork.snapshot.criu import install as criu
from gridfork.snapshot.docker import daemon
from gridfork.spy_broker import runtime

_log = logging.getLogger("gridfork")


@dataclass(frozen=True)
class Step:
    name: str
    status: Literal["done", "present", "skipped"]
    reason: str | None = None
    """Why it was skipped."""
    command: str | None = None
    """What adds it, if it was skipped."""


@dataclass(frozen=True)
class SetupResult:
    steps: tuple[Step, ...]


def setup() -> SetupResult:
    """Installs the jars, CRIU and Docker, and announces each slow step in the log.

    What needs root, a JDK or Maven is skipped without it. So are a CRIU and a Docker that fail, since games can be
    replayed instead. Any other failure raises SetupError.
    """
    jdk = _tool("JDK", runtime.find_jdk(), runtime.JDK)
    maven = _tool("Maven", runtime.built() or runtime.find_maven(), runtime.MAVEN)
    return SetupResult((jdk, maven, _jars((jdk, maven)), _criu(), _docker()))


def setup_command(*, root: bool) -> str:
    """`gridfork setup` as a user types it: sudo's search path holds no virtual environment.

    What only `root` can install, only root can use, so that command alone would change nothing for another user.
    """
    if not root or os.geteuid() == 0:
        return "gridfork setup"
    sudo = shlex.join(["sudo", str(Path(sys.executable).with_name("gridfork"))])
    return f"{sudo} setup, and run the other commands with sudo too"


def _tool(name: str, found: object, needed: str) -> Step:
    return Step(name, "present") if found else Step(name, "skipped", f"found no {needed}", f"install {needed}")


def _jars(tools: Sequence[Step]) -> Step:
    if runtime.built():
        return Step("jars", "present")
    if missing := [tool.name for tool in tools if tool.status == "skipped"]:
        return Step("jars", "skipped", f"building them needs {' and '.join(missing)}", setup_command(root=False))
    runtime.runtime()
    return Step("jars", "done")


def _criu() -> Step:
    if criu.installed():
        return Step("CRIU", "present")
    if os.geteuid() != 0:
        reason = "only root can use it; without it branches are replayed, which is slower"
        return Step("CRIU", "skipped", reason, setup_command(root=True))
    try:
        if shutil.which("apt-get"):
            _log.info("Installing the packages that CRIU is built with")
            _apt(criu.PACKAGES)
        _log.info("Building CRIU %s", criu.VERSION)
        criu.install()
    except SetupError as error:
        return Step("CRIU", "skipped", str(error), setup_command(root=True))
    return Step("CRIU", "done")


def _docker() -> Step:
    if os.geteuid() != 0 or not criu.installed():
        reason = "its checkpoints need root and CRIU; without them no broker can be an image"
        return Step("Docker", "skipped", reason, setup_command(root=True))
    if not (present := daemon.installed()):
        if not shutil.which("apt-get"):
            return Step("Docker", "skipped", "this machine has no apt: use its own package manager", "install Docker")
        _log.info("Installing Docker")
        try:
            _apt([daemon.PACKAGE])
        except SetupError as error:
            return Step("Docker", "skipped", str(error), setup_command(root=True))
    if problem := engines.probe("docker", cached=True):  # which builds the base image
        return Step("Docker", "skipped", problem, "gridfork doctor")
    return Step("Docker", "present" if present else "done")


def _apt(packages: Sequence[str]) -> None:
    # One unreachable source fails the update, yet the others may hold all that is needed.
    _apt_get("update")
    result = _apt_get("satisfy", "--no-install-recommends", *packages)
    if result.returncode != 0:
        raise SetupError(f"apt could not install {', '.join(packages)}:\n{result.stderr.strip()[-1500:]}")


def _apt_get(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["apt-get", "--yes", "-oDPkg::Lock::Timeout=300", *arguments],
        env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
