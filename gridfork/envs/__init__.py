"""`make_env`: environments by name."""

import inspect
import pkgutil
from typing import Any

from gridfork.branching_env.core.validation import named, suggestion
from gridfork.errors import InputError

ENVS = {
    "wholesale": "gridfork.envs.powertac:wholesale",
    "tariff": "gridfork.envs.powertac:tariff",
    "offline": "gridfork.envs.offline:offline",
    "stocks": "gridfork.branching_env.gym.stocks:stocks",
}
"""Each is a function of keywords that gives a BatchEnv. It is imported when it is asked for."""

_APIS = {
    "gymnasium": "gridfork.branching_env.gym.adapters:Env",
    "vector": "gridfork.branching_env.gym.adapters:Vector",
    "pettingzoo": "gridfork.branching_env.gym.parallel:Parallel",
    "sb3": "gridfork.branching_env.gym.sb3:Sb3",
    "batch": None,
}


def make_env(name: str, *, api: str = "gymnasium", **options: Any) -> Any:
    """An environment that branches, behind the interface of the library that `api` names. Close it, or use `with`."""
    make = pkgutil.resolve_name(named("name", name, ENVS))
    adapter = named("api", api, _APIS)
    wrap = pkgutil.resolve_name(adapter) if adapter else lambda batch: batch
    takes = inspect.getfullargspec(make)
    known = takes.args + takes.kwonlyargs
    for option in () if takes.varkw else sorted(options.keys() - known):
        raise InputError(f"{option}: is no option of the {name} environment; {suggestion(option, known)}")
    return wrap(make(**options))
