"""Builds CRIU from its source: the releases that distributions package fail on recent kernels."""

import hashlib
import logging
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from gridfork.errors import SetupError
from gridfork.files import folders
from gridfork.snapshot.criu.edits import EDITS

VERSION = "4.2.1"
"""The release that Gridfork is tested with."""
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

_EDITED = hashlib.sha256(repr(EDITS).encode()).hexdigest()[:8]
_RELEASE_FILE = "release"
_DEBIAN_SUITE = "forky"
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
_ARCHIVE = f"criu_{VERSION}.orig.tar.xz"
_SHA256 = "29ec0ee09e296479fe7048c80980e8ef1d0684d0b0204c2b101dfea19f6725b9"


def installed() -> Path | None:
    """The `criu` program, if it has been built."""
    program = _folder() / "criu"
    return program if program.exists() else None


def release() -> str:
    """The one that was built."""
    noted = _folder() / _RELEASE_FILE
    return noted.read_text() if noted.exists() else VERSION


def build() -> str:
    """Changes with the release, and with our edits."""
    return f"{release()}-{_EDITED}"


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
    return folders.cache() / f"criu-{VERSION}-{_EDITED}"


def _source(work: Path) -> Path:
    """The source archive. Root will build and run it, so a checksum must vouch for it."""
    supplied = folders.cache() / _ARCHIVE
    if supplied.exists():
        if _checksum(archive := shutil.copyfile(supplied, work / _ARCHIVE)) == _SHA256:
            return archive
    elif found := _download(work / "signed", signed=True) or _download(work / "unsigned", signed=False):
        return found
    problem = f"{supplied} has another checksum" if supplied.exists() else "apt could not fetch CRIU's source"
    raise SetupError(f"{problem}. {_by_hand()}")


def _by_hand() -> str:
    return (
        f"Download {_ARCHIVE} (SHA-256 {_SHA256}) from a Debian mirror, or from Debian's snapshot archive, which "
        f"keeps every release. Then save it as {folders.cache() / _ARCHIVE}, and run `gridfork setup` again"
    )


def _download(work: Path, *, signed: bool) -> Path | None:
    """From the machine's own Debian mirror, through a private apt configuration.

    A mirror keeps only the suite's latest release. A later one than ours will do if Debian's `signed` index has its
    checksum. A machine that lacks the suite's key can still have ours, which needs no index to vouch for it.
    """
    if not shutil.which("apt-get"):
        return None
    for name in ("lists/partial", "empty"):
        (work / name).mkdir(parents=True)
    mirrors = _run(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"], work).split()
    if not mirrors:
        return None
    trust = f"signed-by={_KEYRING} allow-insecure=no allow-weak=no" if signed else "trusted=yes"
    (work / "sources.list").write_text(f"deb-src [{trust}] {mirrors[0]} {_DEBIAN_SUITE} main\n")
    places = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "empty", "State::Lists": "lists", "Cache": "."}

    def apt(*words: str) -> str:
        """Its status says little: it fails where Debian's own patches lack, which are not needed."""
        options = (f"-oDir::{key}={work / value}" for key, value in places.items())
        return subprocess.run(["apt-get", *options, *words], cwd=work, capture_output=True, text=True).stdout

    apt("update")
    listed = re.findall(r" SHA256:(\w{64})", apt("source", "--print-uris", "criu")) if signed else []
    apt("source", "--download-only", "criu")
    for archive in work.iterdir():
        if _numbers(_release(archive)) >= _numbers(VERSION) and _checksum(archive) in (_SHA256, *listed):
            return archive
    return None


def _checksum(archive: Path) -> str:
    return hashlib.sha256(archive.read_bytes()).hexdigest()


def _release(archive: Path) -> str:
    """Empty for a file that is not CRIU's source."""
    found = re.fullmatch(r"criu_(\d[\w.+]*)\.orig\.tar\.\w+", archive.name)
    return found[1] if found else ""


def _numbers(release: str) -> list[int]:
    return [int(each) for each in re.findall(r"\d+", release)]


def _build(archive: Path, work: Path) -> Path:
    if (found := _release(archive)) != VERSION:
        logging.getLogger("gridfork").warning("Building CRIU %s, since Debian no longer has %s", found, VERSION)
    (work / "source").mkdir()
    _run(["tar", "--extract", "--no-same-owner", f"--file={archive}"], work / "source")
    (source,) = (work / "source").iterdir()
    for name, old, new in EDITS:
        text = (source / name).read_text()
        if text.count(old) != 1:
            raise SetupError(f"{name} of CRIU {found} differs too much from that of {VERSION}. {_by_hand()}")
        (source / name).write_text(text.replace(old, new))
    built = work / "built"
    built.mkdir()
    (built / _RELEASE_FILE).write_text(found)
    # GnuTLS, which serves only a page server, would add milliseconds to the start of every restore.
    _run(["make", f"-j{os.cpu_count() or 1}", "WERROR=0", "NO_GNUTLS=1", "criu"], source)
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
