"""What a game and all its branches share: the scenario, its files, the engine and the first policies."""

import functools
import hashlib
import io
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from gridfork import errors
from gridfork.branching_env.core.evaluate import check_broker
from gridfork.branching_env.core.validation import parse, quoted
from gridfork.branching_env.powertac import bundle, pickling, recorded, settings
from gridfork.branching_env.powertac.history import load_policy
from gridfork.branching_env.powertac.observation import Policy
from gridfork.branching_env.powertac.scenario import MANUAL, RECORDED, Scenario
from gridfork.branching_env.store import cache
from gridfork.branching_env.store.record import Record
from gridfork.errors import InputError, RecordError
from gridfork.snapshot import engines
from gridfork.snapshot.engine import Engine, Plan
from gridfork.spy_broker import boot, launch, weather_files
from gridfork.spy_broker.launch import Entrant
from gridfork.spy_broker.messages import FIRST_TIMESLOT
from gridfork.spy_broker.runtime import runtime
from gridfork.spy_broker.weather import Generated, Weather

Loader = Callable[[str, Path], Policy]
"""Makes the policy of a name, looking for modules in a folder too. Raises InputError."""

RULES = {"powertac": "1.9.0", "randomness": launch.RANDOMNESS[-1]}
"""What decides a new game beside its record."""

_WEATHER = "weather"
_MAX_JAR_BYTES = 2 << 30


@dataclass(frozen=True)
class Stage:
    scenario: Scenario
    record: Record
    wanted: str | Engine
    loader: Loader
    given: Mapping[str, Policy]
    """Policies that the caller passed, as they were before play."""
    substituted: bool = False
    """Whether they are not the ones that played the record, and so not the ones in its stored snapshots."""

    @classmethod
    def create(
        cls, scenario: Scenario, wanted: str | Engine, loader: Loader, policies: Mapping[str, Policy], keep: bool = True
    ) -> Self:
        """Checks all that can be checked, then makes a record that holds a copy of each file."""
        cache.budget_bytes()
        scenario.check_commas()
        given = _forks(scenario, policies)
        named = _named_policies(scenario, loader, given)
        files = {_jar(scenario, name): _read_jar(scenario, name) for name, each in scenario.brokers.items() if each.jar}
        files |= bundle.pack(scenario)
        files |= {
            _saved(scenario, name): each.loaded_from.read_bytes() for name, each in named.items() if each.loaded_from
        }
        if scenario.weather:
            files[_WEATHER] = scenario.read("weather", scenario.weather)
        if scenario.boot:
            files[launch.BOOT_FILE] = scenario.read("boot", scenario.boot)
            boot.check(files[launch.BOOT_FILE], scenario.server)
        if scenario.weather:  # now, since a boot record takes a while
            file, own = weather_files.read(files[_WEATHER]), files.get(launch.BOOT_FILE)
            start_ms = boot.start_ms(own) if own else boot.new_start_ms(scenario.server, file)
            file.recorded(start_ms, range(FIRST_TIMESLOT if own else 0, scenario.last_timeslot + 1), scenario.seed)
        engine = _choose(wanted, scenario).engine
        settings.check(engine, scenario.server)
        if not scenario.boot:
            files[launch.BOOT_FILE] = boot.record(engine, scenario.server, files.get(_WEATHER))
        header = {
            **RULES,
            "scenario": scenario.model_dump(mode="json"),
            "last_timeslot": scenario.last_timeslot,
            "policies": {name: pickling.save(policy) for name, policy in given.items()},
        }
        return cls(scenario, Record.create(header, files, keep=keep), wanted, loader, given)

    @classmethod
    def open(cls, game: str, wanted: str | Engine, loader: Loader, policies: Mapping[str, Policy]) -> Self:
        cache.budget_bytes()
        record = Record.open(game)
        with record.parsing("header"):
            if record.header["powertac"] != RULES["powertac"] or record.header["randomness"] not in launch.RANDOMNESS:
                raise RecordError(f"game {game} was played under rules that this release lacks: upgrade Gridfork")
            scenario = parse(Scenario, record.header["scenario"], "scenario")
        return cls(scenario, record, wanted, loader, _forks(scenario, policies), substituted=bool(policies))

    @property
    def data_only(self) -> bool:
        return bool(self.record.header.get("data_only"))

    def check_playable(self) -> None:
        if self.data_only:
            raise InputError(
                f"game: {self.record.game} was imported with --data-only, so it can be exported, but not played, "
                "branched or evaluated. That needs a log of Power TAC 1.9.0, imported without --data-only"
            )

    @functools.cached_property
    def choice(self) -> engines.Choice:
        self.check_playable()
        return _choose(self.wanted, self.scenario)

    @property
    def engine(self) -> Engine:
        return self.choice.engine

    @functools.cached_property
    def entrants(self) -> list[Entrant]:
        jars = {
            name: self.record.folder / _jar(self.scenario, name)
            for name, each in self.scenario.brokers.items()
            if each.jar
        }
        return self.scenario.entrants(jars, bundle.unpack(self.scenario, self.record))

    @functools.cached_property
    def stamp(self) -> str:
        """Changes with anything that a stored snapshot depends on: the machine, the jars, Python, and our classes."""
        parts = self.engine.name, self.engine.fingerprint(), pickling.PYTHON, _code()
        return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:12]

    @functools.cached_property
    def script(self) -> recorded.Script | None:
        """An imported game's."""
        if not any(each.policy == RECORDED for each in self.scenario.brokers.values()):
            return None
        return recorded.Script.read(self.record.game, self.record.file(recorded.FILE))

    def plan(self) -> Plan:
        scenario, randomness = self.scenario, self.record.header["randomness"]
        plan = launch.game(scenario.seed, scenario.timeslots, self.entrants, scenario.server, self._boot(), randomness)
        return self.script.plan(plan) if self.script else plan

    def weather(self) -> Weather:
        if self.script:
            return self.script.weather()
        start_ms = boot.start_ms(self._boot())
        if self.scenario.weather is None:
            return Generated.at(FIRST_TIMESLOT, start_ms)
        timeslots = range(FIRST_TIMESLOT, self.scenario.last_timeslot + 1)
        file = weather_files.read(self.record.file(_WEATHER), self.record.header["randomness"])
        return file.recorded(start_ms, timeslots, self.scenario.seed)

    def policies(self) -> dict[str, Policy]:
        """Each seat's policy as it is before play."""
        found = {name: policy.fork() for name, policy in self.given.items()}
        for name, saved in self.record.header["policies"].items():
            if name not in found:
                found[name] = load_policy(name, saved)
        if not self.script:
            for name in self.scenario.brokers.keys() - found.keys():
                if (self.record.folder / _saved(self.scenario, name)).exists():
                    found[name] = self.loader(_saved(self.scenario, name), self.record.folder)
            found |= _named_policies(self.scenario, self.loader, found)
        return {name: found[name] for name in self.scenario.brokers if name in found}

    def load(self, name: str) -> Policy:
        return self.loader(name, self.scenario.folder)

    def _boot(self) -> bytes:
        return self.record.file(launch.BOOT_FILE)


@functools.cache
def _code() -> str:
    """A hash of the jars and of the pickled classes' source. Once, since a process runs the code that it loaded."""
    digest = hashlib.sha256(runtime().fingerprint.encode())
    for name in ("agents", "branching_env", "spy_broker"):  # a snapshot holds its seats' policies too
        for source in sorted((Path(errors.__file__).parent / name).rglob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()


def _choose(wanted: str | Engine, scenario: Scenario) -> engines.Choice:
    if isinstance(wanted, str):
        return engines.choose(wanted, images=scenario.has_images)
    return engines.Choice(wanted, "it was given")


def _forks(scenario: Scenario, policies: Mapping[str, Policy]) -> dict[str, Policy]:
    for name in policies:
        check_broker("policies", name, list(scenario.brokers))
        if scenario.brokers[name].policy is None:
            raise InputError(f"policies: {quoted(name)} is a program; make it a seat, or use a Handover move")
    return {name: fork_policy(f"policies[{quoted(name)}]", policy) for name, policy in policies.items()}


def fork_policy(field: str, policy: Policy) -> Policy:
    """A copy of what a user gave as a policy. Raises InputError."""
    if not isinstance(policy, Policy):
        raise InputError(f"{field}: should be an instance of gridfork.Policy, not {policy!r}")
    try:
        return policy.fork()
    except Exception as error:  # copying runs the user's code, which may raise anything
        raise InputError(f"{field}: cannot be copied, so override its fork(): {error!r}") from error


def _named_policies(scenario: Scenario, loader: Loader, known: Mapping[str, Policy]) -> dict[str, Policy]:
    policies = {}
    for name, broker in scenario.brokers.items():
        if broker.policy not in (None, MANUAL) and name not in known:
            try:
                policies[name] = loader(str(broker.policy), scenario.folder)
            except InputError as error:
                raise InputError(f"brokers[{quoted(name)}].policy: {error}") from error
    return policies


def _saved(scenario: Scenario, broker: str) -> str:
    return f"policy{list(scenario.brokers).index(broker) + 1}.npz"


def _jar(scenario: Scenario, broker: str) -> str:
    return f"broker{list(scenario.brokers).index(broker) + 1}.jar"


def _read_jar(scenario: Scenario, broker: str) -> bytes:
    field = f"brokers[{quoted(broker)}].jar"
    path = scenario.brokers[broker].jar or Path()
    content = scenario.read(field, path, _MAX_JAR_BYTES)
    if not zipfile.is_zipfile(io.BytesIO(content)):
        raise InputError(f"{field}: {path} is not a jar")
    return content
