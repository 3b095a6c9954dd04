"""Evaluating a snapshot on a Ray cluster: the caller's side."""

import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from importlib.metadata import version
from pathlib import Path

import cloudpickle

from gridfork.branching_env.core import connection
from gridfork.branching_env.core.evaluate import Progress, check_request, evaluate
from gridfork.branching_env.core.result import Result
from gridfork.branching_env.powertac import rebuild
from gridfork.branching_env.powertac.recipe import Recipe
from gridfork.branching_env.powertac.snapshot import Request, Snapshot
from gridfork.errors import InputError, RecordError

_registry = threading.Lock()  # cloudpickle has one for the whole process


def evaluate_on(address: str, snapshot: Snapshot, request: Request, progress: Progress | None) -> Result:
    check_request(snapshot, request)
    stage = snapshot._stage
    if stage.record.unrepeatable:
        raise RecordError(f"game {snapshot.game} does not repeat, so no Ray node can rebuild it: evaluate it here")
    connection.connect(address)
    from gridfork.branching_env.core.cluster import Cluster

    latest = (0, 0)

    def report(*counts: int) -> None:
        """Also called while nothing advances, because raising here is how a caller cancels."""
        nonlocal latest
        latest = (counts[0], counts[1]) if counts else latest
        if progress:
            progress(*latest)

    with Cluster(recipe_of(snapshot), stage.record.files(), _packer(stage.scenario.folder), report) as cluster:
        return evaluate(snapshot, request, progress=report, executor=cluster)


def recipe_of(snapshot: Snapshot) -> Recipe:
    stage, history = snapshot._stage, snapshot._history
    if snapshot._state is None:  # the replay engine has not been there yet
        with closing(rebuild.rebuild(stage, history)) as live:
            snapshot._state = live.state
    return Recipe(
        release=version("gridfork"),
        kind=snapshot._kind,
        game=snapshot.game,
        engine=stage.wanted if isinstance(stage.wanted, str) else stage.engine.name,
        header=stage.record.header,
        lines=history.lines(),
        inputs=snapshot._inputs,
        state=snapshot._state,
    )


def _packer(folder: Path) -> Callable[[object], bytes]:
    """Pickles with the code of the modules and packages in the scenario's folder, which no node has."""
    own = [
        module
        for name, module in sys.modules.copy().items()
        if name not in ("gridfork", "__main__")
        and getattr(module, "__dict__", {}).get("__file__") in (f"{folder}/{name}.py", f"{folder}/{name}/__init__.py")
    ]

    def pack(value: object) -> bytes:
        with _registry, ExitStack() as stack:
            for module in own:
                if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                    cloudpickle.register_pickle_by_value(module)
                    stack.callback(cloudpickle.unregister_pickle_by_value, module)
            try:
                return bytes(cloudpickle.dumps(value))
            except Exception as error:  # pickling runs the user's code, which may raise anything
                raise InputError(f"ray: a policy or function cannot be pickled for the nodes: {error!r}") from error

    return pack
