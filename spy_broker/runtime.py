"""The Java side of a game: a JDK, and the jars that are built on first need and then cached."""

import hashlib
import logging
import os
import pwd
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from gridfork.errors import SetupError
from gridfork.files import folders

_JAVA = 25  # and no later one, since the agent edits the JDK's own classes
_MAVEN = (3, 10)
JDK, MAVEN = f"JDK {_JAVA}", "Maven {}.{} or later".format(*_MAVEN)

_SOURCES = Path(str(resources.files("gridfork"))) / "server-patch"
_SYSTEM_JDKS = Path("/usr/lib/jvm")
_BUILD_TIMEOUT_S = 1800


@dataclass(frozen=True)
class Runtime:
    """What the JVMs of a game run, and all that they need to read outside /usr."""

    java: Path
    java_reads: tuple[Path, ...]
    """The JDK's home, and the folders that its links point into."""
    folder: Path
    """Holds every jar, and `proto`. Any user can read them, since sandboxed programs run as other users."""
    agent: Path
    server_classpath: tuple[Path, ...]
    reference_classpath: tuple[Path, ...]
    bridge_classpath: tuple[Path, ...]
    fingerprint: str
    """Changes with any jar, and with the JDK's release."""


def runtime() -> Runtime:
    """Builds the jars unless they are cached, which takes a minute or so. Raises SetupError."""
    jdk = find_jdk()
    if jdk is None:
        raise SetupError(f"Gridfork needs {JDK} and found none: install it, or name its home in JAVA_HOME")
    sources = _sources()
    folder = _folder(sources)
    if {":", "="} & set(str(folder)):  # They end a path in -cp and in -javaagent, and cannot be quoted.
        raise SetupError(f"Java cannot load jars from {folders.cache()}: set GRIDFORK_CACHE to a path without : or =")
    if not folder.exists():
        _build(jdk, sources, folder)
    identity = (folder / "digest").read_bytes() + (jdk / "release").read_bytes()
    agent, reference = folder / "gridfork-agent.jar", sorted(folder.glob("reference/*.jar"))
    libraries = (jar for jar in reference if not jar.name.startswith("gridfork-"))
    return Runtime(
        java=(jdk / "bin/java").resolve(),
        java_reads=_reads(jdk),
        folder=folder,
        agent=agent,
        server_classpath=tuple(sorted(folder.glob("server/*.jar"))),
        reference_classpath=tuple(reference),
        bridge_classpath=(folder / "gridfork-bridge.jar", agent, *libraries),
        fingerprint=hashlib.sha256(identity).hexdigest()[:16],
    )


def built() -> bool:
    """Whether the jars of today's sources are cached."""
    return _folder(_sources()).exists()


def find_jdk() -> Path | None:
    """The home of the first JDK that will do: JAVA_HOME, that of `javac`, or one of the system's."""
    homes = [Path(home)] if (home := os.environ.get("JAVA_HOME")) else []
    if compiler := shutil.which("javac"):
        homes.append(Path(compiler).resolve().parent.parent)
    homes += sorted(_SYSTEM_JDKS.glob("*"))
    return next((home.resolve() for home in homes if _version(home) == _JAVA), None)


def find_maven() -> str | None:
    """`mvn`, unless it says that it is too old, as Debian's is."""
    if maven := shutil.which("mvn"):
        said = subprocess.run([maven, "--batch-mode", "--version"], capture_output=True, check=False).stdout
        if (found := re.search(rb"Maven (\d+)\.(\d+)", said)) and tuple(map(int, found.groups())) < _MAVEN:
            return None
    return maven


def _version(home: Path) -> int:
    """The JDK's major version, or 0 where this is no JDK."""
    if not ((home / "bin/javac").is_file() and (home / "release").is_file()):
        return 0
    match = re.search(rb'^JAVA_VERSION="(\d+)', (home / "release").read_bytes(), re.MULTILINE)
    return int(match[1]) if match else 0


def _reads(jdk: Path) -> tuple[Path, ...]:
    """Debian keeps a JDK's settings and certificates under /etc, behind links."""
    needed = {jdk}
    for link in (path for part in ("conf", "lib") for path in (jdk / part).rglob("*")):
        if link.is_symlink() and link.exists():
            for target in (Path(os.path.normpath(link.parent / link.readlink())), link.resolve()):
                needed.add(target if target.is_dir() else target.parent)
    return tuple(sorted(path for path in needed if needed.isdisjoint(path.parents)))


def _sources() -> dict[str, bytes]:
    """What the jars are made from, by relative name. Tests and earlier builds are no part of it."""
    patterns = ("pom.xml", "*/pom.xml", "*/src/main/**/*", "proto/*")
    paths = sorted(path for pattern in patterns for path in _SOURCES.glob(pattern) if path.is_file())
    return {str(path.relative_to(_SOURCES)): path.read_bytes() for path in paths}


def _digest(files: dict[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name, content in files.items():
        digest.update(f"{name}\0{len(content)}\0".encode() + content)
    return digest.hexdigest()[:16]


def _folder(sources: dict[str, bytes]) -> Path:
    return folders.cache() / "jars" / _digest(sources)


def _build(jdk: Path, sources: dict[str, bytes], folder: Path) -> None:
    from filelock import FileLock

    folder.parent.mkdir(exist_ok=True)
    with FileLock(folder.parent / "lock"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        if folder.exists():
            return
        # The package's own folder may be read-only, so Maven works on a copy.
        project, result = Path(scratch, "project"), Path(scratch, "result")
        for name, content in sources.items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_bytes(content)
        _run_maven(jdk, project, log=folder.parent / "build.log")
        _gather(project, result)
        result.rename(folder)


def _run_maven(jdk: Path, project: Path, log: Path) -> None:
    maven = find_maven()
    if maven is None:
        raise SetupError(f"Gridfork needs {MAVEN} and found none on the PATH")
    logging.getLogger("gridfork").info("Fetching Power TAC and building the agent and the reference broker, once")
    with log.open("wb") as output:
        try:
            subprocess.run(
                [maven, "--batch-mode", "--no-transfer-progress", "-Dmaven.test.skip", "package"],
                cwd=project,
                env=_maven_environment(jdk),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                timeout=_BUILD_TIMEOUT_S,
                check=True,
            )
        except subprocess.SubprocessError as error:
            lines = log.read_text(errors="replace").replace("\x1b[0m", "").splitlines()  # sent even in batch mode
            causes = [line for line in lines if "[ERROR]" in line or "[FATAL]" in line][:5] or lines[-5:]
            raise SetupError(
                "Maven could not build the jars. The first build needs Maven Central: check the network and "
                f"~/.m2/settings.xml, then run `gridfork setup`. From {log}:\n" + "\n".join(causes)
            ) from error


def _maven_environment(jdk: Path) -> dict[str, str]:
    environment = os.environ | {"JAVA_HOME": str(jdk), "LC_ALL": "C.UTF-8"}  # Java reads paths by the locale.
    with suppress(KeyError):
        if os.access(pwd.getpwuid(os.geteuid()).pw_dir, os.W_OK):
            return environment
    # Java looks for ~/.m2 in the account's home and not in HOME, and a container's user often has none.
    home = os.environ.get("HOME", folders.cache())
    return environment | {"JAVA_TOOL_OPTIONS": f'"-Duser.home={home}" {os.environ.get("JAVA_TOOL_OPTIONS", "")}'}


def _gather(project: Path, result: Path) -> None:
    shutil.copytree(project / "server/target/lib", result / "server")
    shutil.copytree(project / "reference/target/lib", result / "reference")
    shutil.copy(project / "reference/target/gridfork-reference.jar", result / "reference")
    shutil.copy(project / "agent/target/gridfork-agent.jar", result)
    shutil.copy(project / "bridge/target/gridfork-bridge.jar", result)
    shutil.copytree(project / "proto", result / "proto")
    jars = {str(jar.relative_to(result)): jar.read_bytes() for jar in sorted(result.rglob("*.jar"))}
    (result / "digest").write_text(_digest(jars))
    for path in (result, *result.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
