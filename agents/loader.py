"""Policies by the names that a scenario gives them."""

import os
import pkgutil
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from gridfork.agents import saved
from gridfork.branching_env.core.validation import quoted, suggestion
from gridfork.branching_env.powertac.observation import Policy
from gridfork.branching_env.powertac.scenario import MANUAL
from gridfork.errors import InputError

_CLASSES = {
    "simple": "gridfork.agents.simple:Simple",
    "thesis": "gridfork.agents.thesis:Thesis",
    "random": "gridfork.agents.thesis:Random",
    "forecasting": "gridfork.agents.forecasting.policy:Forecasting",
}
"""Each is imported when it is asked for, so that a game pays only for its own."""
_FILES = {"learned": "trader"}
"""Shipped policies are loaded as files, so that a record keeps its copy: a later release may ship another."""

BUILT_IN = (*_CLASSES, *_FILES)


def load(name: str, folder: Path) -> Policy:
    """A built-in policy, a saved one's path, or "module:Class". Paths and modules are looked for in `folder`."""
    if name in _FILES:
        return _saved(saved.shipped(_FILES[name]))
    if name in _CLASSES:
        built_in: type[Policy] = pkgutil.resolve_name(_CLASSES[name])
        return built_in()
    path = folder / os.path.expanduser(name)  # noqa: PTH111  (pathlib's raises for an unknown user)
    if name.endswith(saved.SUFFIX) or "/" in name:  # Never a bare word, which a request could give.
        return _saved(path)
    if ":" not in name:
        raise InputError(f"{quoted(name)} is unknown; {_hint(name, path)}")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    _check_not_hidden(name.partition(":")[0].partition(".")[0], folder)
    try:
        kind = pkgutil.resolve_name(name)
        policy = kind() if isinstance(kind, type) and issubclass(kind, Policy) else None
    except Exception as error:  # importing runs the user's code, which may raise anything
        raise InputError(f"cannot make {quoted(name)}: {error!r}") from error
    if policy is None:
        raise InputError(f"{quoted(name)} is not a subclass of gridfork.Policy")
    return policy


def _saved(path: Path) -> Policy:
    from gridfork.agents.learned import Learned
    from gridfork.agents.learning.actor import file_of

    seat = Learned(path)
    seat.loaded_from = file_of(path)
    return seat


def _hint(name: str, path: Path) -> str:
    from gridfork.agents.learning.actor import FILE

    if os.path.isfile(path / FILE):  # noqa: PTH113  (pathlib's raises for a name that is too long)
        return f"for a training run's folder, write {quoted(f'./{name}')}"
    return suggestion(name, [*BUILT_IN, MANUAL])


def _check_not_hidden(module: str, folder: Path) -> None:
    """A process has one module of a name, so another scenario's, or an installed one, would play instead."""
    mine = PathFinder.find_spec(module, [str(folder)]) if module.isidentifier() else None
    if mine and mine.origin:
        loaded = sys.modules.get(module)
        origin = getattr(loaded, "__file__", "") if loaded else getattr(find_spec(module), "origin", "")
        if Path(origin or "").resolve() != Path(mine.origin).resolve():
            raise InputError(f"{mine.origin} is hidden by another module named {quoted(module)}; rename it")
