"""A command and the files that it needs, as one archive in the record."""

import io
import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gridfork.branching_env.core.validation import quoted
from gridfork.branching_env.powertac.scenario import Scenario
from gridfork.branching_env.store import disk
from gridfork.branching_env.store.record import Record
from gridfork.errors import InputError, RecordError
from gridfork.snapshot.criu.root import SYSTEM
from gridfork.spy_broker.launch import COMMAND_PATH, RELAY_FILES, Command

MAX_BYTES = 1 << 30
MAX_FILES = 100_000

_COMMAND, _FILES = "command.json", "files"


def pack(scenario: Scenario) -> dict[str, bytes]:
    """An archive for each broker that is a command, by its name in the record. Raises InputError."""
    return {
        f"{_stem(scenario, name)}.zip": _pack(scenario, name) for name, each in scenario.brokers.items() if each.command
    }


def unpack(scenario: Scenario, record: Record) -> dict[str, Command]:
    """Each command by its broker. The files are unpacked once, beside their archive, and every branch shares them."""
    commands = {}
    for name in (name for name, each in scenario.brokers.items() if each.command):
        folder = record.folder / _stem(scenario, name)
        if not folder.exists():
            _extract(record, folder)
        commands[name] = Command(tuple(json.loads((folder / _COMMAND).read_bytes())), folder / _FILES)
    return commands


def _stem(scenario: Scenario, broker: str) -> str:
    return f"broker{list(scenario.brokers).index(broker) + 1}"


def _pack(scenario: Scenario, broker: str) -> bytes:
    field, given = f"brokers[{quoted(broker)}]", scenario.brokers[broker]
    sources: dict[Path, Path] = {}

    def include(path: Path) -> Path:
        """Gives its place in the program's folder: as in the scenario's, or at the top if it lies elsewhere."""
        base = _located(scenario, Path())
        place = path.relative_to(base) if path.is_relative_to(base) else Path(path.name)
        for name, source in _walk(place, path):
            if name.parts[0] in RELAY_FILES or sources.setdefault(name, source) != source:
                raise InputError(f"{field}: the name of {source} is taken in the program's folder; rename it")
            if len(sources) > MAX_FILES:
                raise InputError(f"{field}.files: there are more than {MAX_FILES:,}")
        return place

    argv, archive = list(given.command or ()), io.BytesIO()
    try:
        for index, word in enumerate(argv):
            path = _located(scenario, word)
            # As in a shell, a program's bare name is never that of a file in the folder.
            if (index or "/" in word) and os.path.isfile(path) and not _is_system(word):  # noqa: PTH113
                place = include(path)
                argv[index] = word if index and Path(word) == place else f"./{place}"
        _check_program(f"{field}.command", scenario, (given.command or ("",))[0])
        for index, each in enumerate(given.files):
            if not os.path.exists(path := _located(scenario, each)):  # noqa: PTH110  (pathlib's raises for a long name)
                raise InputError(f"{field}.files[{index}]: there is no file or folder {path}")
            include(path)
        if sum(source.stat().st_size for source in sources.values()) > MAX_BYTES:
            raise InputError(f"{field}: its files hold more than {MAX_BYTES >> 30} GB")
        with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
            packed.writestr(_COMMAND, json.dumps(argv))
            for name, source in sources.items():
                packed.write(source, _FILES / name)
    except OSError as error:
        raise InputError(f"{field}: cannot read {error.filename}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{field}.files: a file's name is not UTF-8") from None
    return archive.getvalue()


def _located(scenario: Scenario, path: str | Path) -> Path:
    """Links keep their own names."""
    return Path(os.path.abspath(scenario.folder / os.path.expanduser(path)))  # noqa: PTH100, PTH111


def _is_system(word: str) -> bool:
    """Whether every engine shows the program this path as it is."""
    return any(map(Path(os.path.normpath(word)).is_relative_to, SYSTEM))


def _walk(name: Path, source: Path, above: tuple[Path, ...] = ()) -> Iterator[tuple[Path, Path]]:
    """The regular files at or below `source`. Links are followed, since the program will not see where they lead."""
    if source.is_file():
        yield name, source
    elif source.is_dir() and (real := source.resolve()) not in above:
        for each in sorted(source.iterdir()):
            yield from _walk(name / each.name, each, (*above, real))


def _check_program(field: str, scenario: Scenario, word: str) -> None:
    if "/" in word:
        if not os.access(scenario.file(field, Path(word)), os.X_OK):
            raise InputError(f"{field}: {word} is not executable; run `chmod +x` on it, or name its interpreter first")
    elif not shutil.which(word, path=COMMAND_PATH):
        hint = ""
        if os.path.isfile(_located(scenario, word)):  # noqa: PTH113
            hint = f"; for the file beside the scenario, write {quoted(f'./{word}')}"
        elif elsewhere := shutil.which(word):
            hint = f"; a broker cannot see {elsewhere}, so install it for the whole system"
        elif " " in word:
            hint = "; give each word as an entry of its own"
        raise InputError(f"{field}: there is no program {quoted(word)} in {COMMAND_PATH}{hint}")


def _extract(record: Record, folder: Path) -> None:
    name = f"{folder.name}.zip"
    content = io.BytesIO(record.file(name))
    with disk.writing("unpack a broker's files"), tempfile.TemporaryDirectory(dir=record.folder) as scratch:
        draft = Path(scratch, "draft")
        (draft / _FILES).mkdir(parents=True)
        try:
            with zipfile.ZipFile(content) as archive:
                for entry in archive.infolist():
                    runs = entry.external_attr >> 16 & 0o100
                    Path(archive.extract(entry, draft)).chmod(0o755 if runs else 0o644)
        except zipfile.BadZipFile as error:
            raise RecordError(f"game {record.game} has a damaged {name}: {error}") from None
        for each, _, _ in os.walk(draft):
            Path(each).chmod(0o755)  # the program runs as another user; the record's folder keeps others out
        with suppress(OSError):  # another process was quicker
            draft.rename(folder)
