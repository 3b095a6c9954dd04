"""Policies by the names that a scenario gives them."""

import pkgutil
import sys
from pathlib import Path

from gridfork.agents.simple import Simple
from gridfork.branching_env.core.validation import quoted, suggestion
from gridfork.branching_env.powertac.observation import Policy
from gridfork.branching_env.powertac.scenario import MANUAL
from gridfork.errors import InputError

BUILT_IN: dict[str, type[Policy]] = {"simple": Simple}


def load(name: str, folder: Path) -> Policy:
    """A built-in policy, or "module:Class" from `folder` or the installed packages."""
    if name in BUILT_IN:
        return BUILT_IN[name]()
    if ":" not in name:
        raise InputError(f"{quoted(name)} is unknown; {suggestion(name, [*BUILT_IN, MANUAL])}")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        policy = pkgutil.resolve_name(name)()
    except Exception as error:  # importing runs the user's code, which may raise anything
        raise InputError(f"cannot make {quoted(name)}: {error!r}") from error
    if not isinstance(policy, Policy):
        raise InputError(f"{quoted(name)} is not a subclass of gridfork.Policy")
    return policy
