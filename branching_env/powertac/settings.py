"""Asks the server whether it would use a scenario's `[server]` properties, since it plays on without the others."""

import hashlib
import json
import logging
import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace

from gridfork.branching_env.core.validation import quoted, suggestion
from gridfork.errors import InputError
from gridfork.files import folders
from gridfork.snapshot.engine import Engine
from gridfork.spy_broker import launch
from gridfork.spy_broker.client import Spy

_DUMP = "dump.properties"
_RULES = 2
"""Raised whenever the check would refuse more."""


def check(engine: Engine, properties: Mapping[str, str]) -> None:
    """Raises InputError for an unknown property or an unreadable value. A success is remembered."""
    name = hashlib.sha256(json.dumps([_RULES, sorted(properties.items())]).encode()).hexdigest()[:16]
    passed = folders.cache() / "boot" / f"{name}.checked"
    if not properties or passed.exists():
        return
    logging.getLogger("gridfork").info("Checking the [server] properties, once for these settings")
    # The dump leaves many properties out. But the server complains of a stray key beside any that it reads.
    strays = {key: f"stray{number}" for number, key in enumerate(properties)}
    known, log = _configure(engine, {**properties, **{_beside(key, stray): "" for key, stray in strays.items()}})
    for key, stray in strays.items():
        last = key.rpartition(".")[2]
        owner = re.search(rf"no configurable property named {stray} on class (\S+)", log)
        if last == "instances":  # names objects, and is not a property of one
            continue
        if not owner or re.search(rf"named {re.escape(last)} on class {re.escape(owner[1])}$", log, re.MULTILINE):
            # Keys are long, so one that lacks its prefix is not near its whole name.
            alike = [each for each in known if each.rpartition(".")[2].casefold() == last.casefold()]
            hint = f"did you mean {quoted(alike[0])}?" if len(alike) == 1 else suggestion(key, known)
            raise InputError(
                f"server: Power TAC has no property {quoted(key)}" + (f"; {hint}" if hint.endswith("?") else "")
            )
        if f"cannot configure {last}:" in log or properties[key].casefold().lstrip("+-") in ("nan", "infinity"):
            raise InputError(f"server: Power TAC cannot read {quoted(properties[key])} as a value of {quoted(key)}")
    _check_commas(engine, properties)
    passed.parent.mkdir(exist_ok=True)
    passed.touch()


def _check_commas(engine: Engine, properties: Mapping[str, str]) -> None:
    """The server reads `0,04` as a list, and where it wants one number, takes the first without a word."""
    if not (lists := [key for key, value in properties.items() if re.fullmatch(r"[^,]*\d *, *[-+.\d].*", value)]):
        return
    # Only a property that is no list fails to convert a word, and the error quotes it.
    words = {key: f"word{number}" for number, key in enumerate(lists)}
    _, log = _configure(engine, {**properties, **words})
    for key, word in words.items():
        if re.search(rf"ConversionException: .* Value is: '{word}'", log):
            raise InputError(
                f"server: {quoted(key)} takes one number, and Power TAC would read {quoted(properties[key])} as "
                f"{properties[key].partition(',')[0].strip()}; write it without a comma, as in 1234.5"
            )


def _beside(key: str, name: str) -> str:
    return f"{key.rpartition('.')[0]}.{name}"


def _configure(engine: Engine, properties: Mapping[str, str]) -> tuple[list[str], str]:
    """The keys that the server lists, and its log."""
    plan = launch.bootstrap(properties)
    (server,) = plan.programs
    argv = tuple(f"--config-dump={_DUMP}" if word.startswith("--boot=") else word for word in server.argv)
    with closing(Spy(engine.start(replace(plan, programs=(replace(server, argv=argv),))), ())) as spy:
        spy.await_end()
        dump, log = (
            (spy.group.folder / launch.SERVER / name).read_text(errors="replace") for name in (_DUMP, "output.log")
        )
    return re.findall(r"^(?!server\.)(\w\S*) =", dump, re.MULTILINE), log
