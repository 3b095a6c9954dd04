"""Says what works on this machine, and how to mend what does not. It installs nothing."""

import os
import subprocess
from dataclasses import dataclass

from gridfork.machine.setup import setup_command
from gridfork.snapshot import engines
from gridfork.snapshot.criu import install as criu
from gridfork.snapshot.docker import daemon
from gridfork.spy_broker import runtime

OPTIONAL = ("CRIU", "Docker")
"""The checks that may fail on a machine that can play games."""


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str
    mend: str | None = None


def diagnose() -> tuple[Check, ...]:
    """Starts Java, and has CRIU and Docker each freeze and restore a real process."""
    return (_jdk(), _maven(), _jars(), _criu(), _docker())


def _jdk() -> Check:
    jdk = runtime.find_jdk()
    if jdk is None:
        return Check("JDK", False, f"found no {runtime.JDK}", f"install {runtime.JDK}, or name its home in JAVA_HOME")
    try:
        java = subprocess.run([jdk / "bin/java", "--version"], capture_output=True, text=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        return Check("JDK", False, f"Java does not start: {error}", f"repair or remove {jdk}")
    return Check("JDK", True, f"{java.stdout.splitlines()[0]} in {jdk}")


def _maven() -> Check:
    if maven := runtime.find_maven():
        return Check("Maven", True, maven)
    if runtime.built():
        return Check("Maven", True, "missing or old, but not needed while the jars are cached")
    return Check("Maven", False, f"found no {runtime.MAVEN} on the PATH", f"install {runtime.MAVEN}")


def _jars() -> Check:
    if runtime.built():
        return Check("jars", True, "the server, the agent and the reference broker are built")
    return Check("jars", False, "not built yet", setup_command(root=False))


def _criu() -> Check:
    problem = engines.probe("criu")
    if problem is None:
        return Check("CRIU", True, f"{criu.release()} dumped and restored a process")
    if os.geteuid() != 0 or not criu.installed():
        return Check("CRIU", False, problem, setup_command(root=True))
    return Check("CRIU", False, problem, "in a container, run it with --privileged; or use --engine replay")


def _docker() -> Check:
    problem = engines.probe("docker")
    if problem is None:
        return Check("Docker", True, "checkpointed and restored a container")
    if os.geteuid() != 0 or not (criu.installed() and daemon.installed()):
        return Check("Docker", False, problem, setup_command(root=True))
    mend = "in a container, run it with --privileged and GRIDFORK_CACHE on a volume; only image brokers need Docker"
    return Check("Docker", False, problem, mend)
