"""Builds CRIU from its source: the releases that distributions package fail on recent kernels."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from gridfork.errors import SetupError
from gridfork.files import folders
from gridfork.snapshot.criu.edits import EDITS

VERSION = "4.2.1"
BUILD = f"{VERSION}-{hashlib.sha256(repr(EDITS).encode()).hexdigest()[:8]}"
PACKAGES = (
    "build-essential",
    "libbsd-dev",
    "libcap-dev",
    "libnet-dev",
    "libnftables-dev",
    "libnl-3-dev",
    "libprotobuf-c-dev",
    "libprotobuf-dev",
    "pkg-config",
    "protobuf-c-compiler",
    "protobuf-compiler",
    "uuid-dev",
    "xz-utils",
)
"""The Debian packages that `install` needs."""
FORMATS = "images.desc"
"""Beside the program: its image formats, as a protobuf descriptor set."""

_DEBIAN_SUITE = "forky"
_ARCHIVE = f"criu_{VERSION}.orig.tar.xz"
_SHA256 = "29ec0ee09e296479fe7048c80980e8ef1d0684d0b0204c2b101dfea19f6725b9"


def installed() -> Path | None:
    """The `criu` program, if it has been built."""
    program = _folder() / "criu"
    return program if program.exists() else None


def install() -> Path:
    """The `criu` program, which is built first if need be. That takes about half a minute."""
    from filelock import FileLock

    folder = _folder()
    with FileLock(f"{folder}.lock"):
        if not installed():
            with tempfile.TemporaryDirectory(dir=folder.parent) as name:
                work = Path(name)
                built = _build(_source(work), work)
                shutil.rmtree(folder, ignore_errors=True)
                built.rename(folder)
    return folder / "criu"


def _folder() -> Path:
    return folders.cache() / f"criu-{BUILD}"


def _source(work: Path) -> Path:
    """The source archive. Root will build and run it, so nothing but the pinned one will do."""
    supplied, archive = folders.cache() / _ARCHIVE, work / _ARCHIVE
    shutil.copyfile(supplied, archive) if supplied.exists() else _download(work)
    if archive.exists() and hashlib.sha256(archive.read_bytes()).hexdigest() == _SHA256:
        return archive
    problem = f"{supplied} has another checksum" if supplied.exists() else "apt could not fetch CRIU's source"
    raise SetupError(
        f"{problem}. Download {_ARCHIVE} (SHA-256 {_SHA256}) from pool/main/c/criu on any Debian mirror, "
        f"save it as {supplied}, and run `gridfork setup` again"
    )


def _download(work: Path) -> None:
    """Try the machine's own Debian mirror, through a private apt configuration."""
    if not shutil.which("apt-get"):
        return
    mirrors = _run(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"], work).split()
    if not mirrors:
        return
    # The machine may lack that suite's key, so the checksum vouches for the archive instead.
    (work / "sources.list").write_text(f"deb-src [trusted=yes] {mirrors[0]} {_DEBIAN_SUITE} main\n")
    (work / "lists/partial").mkdir(parents=True)
    (work / "empty").mkdir()
    options = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "empty", "State::Lists": "lists", "Cache": "."}
    apt = ["apt-get", *(f"-oDir::{key}={work / value}" for key, value in options.items())]
    for command in (["update"], ["source", "--download-only", "criu"]):
        subprocess.run([*apt, *command], cwd=work, capture_output=True, check=False)  # Debian's own patches may lack


def _build(archive: Path, work: Path) -> Path:
    (work / "source").mkdir()
    _run(["tar", "--extract", "--no-same-owner", f"--file={archive}"], work / "source")
    (source,) = (work / "source").iterdir()
    for name, old, new in EDITS:
        text = (source / name).read_text()
        if text.count(old) != 1:
            raise SetupError(f"{archive.name} is not the source of CRIU {VERSION}: its {name} differs")
        (source / name).write_text(text.replace(old, new))
    built = work / "built"
    built.mkdir()
    _run(["make", f"-j{os.cpu_count() or 1}", "WERROR=0", "criu"], source)
    formats = ["fdinfo.proto", "mm.proto", "pagemap.proto"]
    _run(["protoc", "--include_imports", f"--descriptor_set_out={built / FORMATS}", *formats], source / "images")
    _run(["strip", "-o", str(built / "criu"), "criu/criu"], source)
    return built


def _run(command: list[str], folder: Path) -> str:
    advice = f"On Debian, building CRIU needs: apt-get install {' '.join(PACKAGES)}"
    try:
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    except FileNotFoundError as error:
        raise SetupError(f"{command[0]} is missing. {advice}") from error
    except subprocess.CalledProcessError as error:
        raise SetupError(f"{command[0]} failed:\n{(error.stderr or error.stdout)[-1500:]}\n{advice}") from error
