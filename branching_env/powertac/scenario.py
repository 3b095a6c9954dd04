"""What a game starts from."""

import logging
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from gridfork.branching_env.core.validation import MAX_NESTING, Integer, Number, Record, parse, quoted, shallow, stop
from gridfork.errors import InputError
from gridfork.files.sheet import MAX_BYTES, read_bytes, read_text
from gridfork.spy_broker import properties
from gridfork.spy_broker.launch import Command, Entrant
from gridfork.spy_broker.messages import DEFAULT_BROKER, FIRST_TIMESLOT, WHOLESALE_BROKERS

MANUAL = "manual"
RECORDED = "recorded"
"""The policy of an imported game's brokers, which no other scenario can name."""
MAX_BROKERS = 19  # Power TAC's ids leave no room for more
MAX_TIMESLOTS = 100_000
MAX_FILE_BYTES = 1 << 20

# Lock-step, weather and valuation rest on these.
_FIXED = re.compile(
    r"server\..*|common\.competition\.(\w*Timeslot(s|Count)\w*|timeslotLength|timeslotsOpen|simulationModulo)"
)
_LONG_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_NESTING}}}""")
_NO_LIST = re.compile(r"-0,\d+|[+-]?(0|[1-9]\d*),0\d+")
"""A number with a comma. Unlike `0,5`, it is no list of two either, since nobody lists -0, or 04 beside 0."""


def read_toml(path: Path, what: str) -> dict[str, Any]:
    text = read_text(path, what, MAX_FILE_BYTES)
    try:
        if _LONG_KEY.search(text):  # tomllib's time and memory grow with its square
            raise ValueError(f"it nests more than {MAX_NESTING} levels deep")
        return shallow(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        place = re.search(r"line (\d+), column (\d+)\)$", str(error))
        cause = stop(text, int(place[1]), int(place[2])) if place else ""
        raise InputError(f"{what}: {path} is not TOML: {error}{cause}") from None


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            values = value if isinstance(value, list | tuple) else [value]
            yield (
                f"{prefix}{name}",
                ",".join(str(each).lower() if isinstance(each, bool) else str(each) for each in values),
            )


Properties = Annotated[
    dict[str, str], BeforeValidator(lambda table: dict(_flatten(table)) if isinstance(table, Mapping) else table)
]
"""Java properties. TOML reads a dotted key as nested tables, which are joined again here."""


def _broker_name(name: str) -> str:
    if name in (DEFAULT_BROKER, *WHOLESALE_BROKERS):
        raise ValueError("is taken by one of the server's own brokers")
    if not (0 < len(name) <= 64 and name.isprintable() and name == name.strip()) or re.search(r"[,/$\\]", name):
        raise ValueError("should have 1 to 64 printable characters, none of , / $ \\, and no space at either end")
    return name


BrokerName = Annotated[str, AfterValidator(_broker_name)]
Word = Annotated[
    str,
    BeforeValidator(lambda word: str(word) if isinstance(word, Path) else word),
    Field(pattern=r"^[^\x00]*$"),
]


class Broker(Record):
    """Who plays: exactly one of `policy`, `builtin`, `jar`, `image` and `command`."""

    policy: str | None = None
    """A seat: a built-in policy's name, "module:Class", or "manual" for moves only."""
    builtin: Literal["reference"] | None = None
    jar: Path | None = None
    image: Annotated[str, Field(pattern=r"^\w[\w./:@-]*$")] | None = None
    command: Annotated[tuple[Word, ...], Field(min_length=1, max_length=1000)] | None = None
    """A program in any language, which plays over gRPC."""
    files: tuple[Path, ...] = ()
    """The files and folders that a command needs, beside those that it names."""
    properties: Properties = Field(default_factory=dict)
    """For a Java broker's configuration file."""
    memory_mb: Annotated[Integer, Field(ge=64, le=1 << 20)] = 1024
    """The largest heap of a jar or an image, or the memory of a command."""
    timeout_s: Annotated[Number, Field(gt=0)] = 60
    """How long a program may take to log in, or over one timeslot."""

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if sum(each is not None for each in (self.policy, self.builtin, self.jar, self.image, self.command)) != 1:
            raise ValueError("needs exactly one of policy, builtin, jar, image and command")
        if (self.policy is not None or self.command) and self.properties:
            raise ValueError("has properties, which only a Java broker reads")
        if self.files and not self.command:
            raise ValueError("has files, which only a command is given")
        return self


class Scenario(Record):
    seed: Annotated[Integer, Field(ge=0, lt=2**63)]
    timeslots: Annotated[Integer, Field(ge=2, le=MAX_TIMESLOTS)] = 1440
    brokers: dict[BrokerName, Broker] = Field(min_length=1, max_length=MAX_BROKERS)
    randomness: Literal["keyed", "stock"] = "keyed"
    weather: Path | None = None
    """Power TAC's weather XML, an hourly CSV table or an EPW file. By default it is generated from the seed."""
    boot: Path | None = None
    """A boot record. By default one is made on first need."""
    server: Properties = Field(default_factory=dict)
    """Power TAC's own properties, given as a table or as the path of a properties file."""
    snapshot_every: Annotated[Integer, Field(ge=1)] | None = None
    folder: Path = Field(default_factory=Path.cwd)
    """Where relative paths start, and where a policy's module is looked for: the scenario file's folder."""

    @model_validator(mode="before")
    @classmethod
    def _read_server(cls, fields: Any) -> Any:
        """A whole `server.properties` has keys that Gridfork itself sets. Those are left out."""
        if not (isinstance(fields, Mapping) and isinstance(fields.get("server"), str | Path)):
            return fields
        found = properties.read(_find(Path(str(fields.get("folder", ""))), "server", fields["server"]), "server")
        if fixed := sorted(filter(_FIXED.fullmatch, found)):
            logging.getLogger("gridfork").info("server: leaving out what Gridfork itself sets: %s", ", ".join(fixed))
        return {**fields, "server": {name: value for name, value in found.items() if name not in fixed}}

    @model_validator(mode="after")
    def _check_server(self) -> Self:
        for name in filter(_FIXED.fullmatch, self.server):
            raise ValueError(f"server: Gridfork itself sets {quoted(name)}")
        return self

    @classmethod
    def load(cls, path: str | Path) -> Self:
        path = Path(path)
        return parse(cls, {"folder": path.resolve().parent, **read_toml(path, "scenario")}, "scenario")

    def check_commas(self) -> None:
        """A broker that cannot read a number keeps its default. No validator, since a record may hold such a value."""
        for name, broker in self.brokers.items():
            for key, value in broker.properties.items():
                if _NO_LIST.fullmatch(value.strip()):
                    raise InputError(
                        f"brokers[{quoted(name)}].properties: a broker cannot read {quoted(value)} as a number, and "
                        f"would ignore {quoted(key)}; write it without a comma, as in 1234.5"
                    )

    @property
    def last_timeslot(self) -> int:
        return FIRST_TIMESLOT + self.timeslots - 1

    @property
    def retailers(self) -> tuple[str, ...]:
        """Every broker that can have customers, in the order in which their messages are applied."""
        return (DEFAULT_BROKER, *self.brokers)

    @property
    def has_images(self) -> bool:
        return any(each.image for each in self.brokers.values())

    @property
    def has_foreign_brokers(self) -> bool:
        """Whether some broker is a program that may not repeat."""
        return any(each.jar or each.image or each.command for each in self.brokers.values())

    def entrants(self, jars: Mapping[str, Path], commands: Mapping[str, Command]) -> list[Entrant]:
        return [
            Entrant(
                name,
                bool(each.builtin),
                jars.get(name),
                each.image,
                each.properties,
                each.memory_mb,
                each.timeout_s,
                commands.get(name),
            )
            for name, each in self.brokers.items()
        ]

    def file(self, field: str, path: Path) -> Path:
        """The file that a field names, which must exist."""
        return _find(self.folder, field, path)

    def read(self, field: str, path: Path, max_bytes: int = MAX_BYTES) -> bytes:
        return read_bytes(self.file(field, path), field, max_bytes)


def _find(folder: Path, field: str, path: Path) -> Path:
    found = folder / os.path.expanduser(path)  # noqa: PTH111  (pathlib's raises for an unknown user)
    if not os.path.isfile(found):  # noqa: PTH113  (and for a name that is too long)
        raise InputError(f"{field}: there is no file {found}")
    return found
