"""Counterfactual what-ifs for Power TAC."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gridfork._public import *  # noqa: F403
else:
    # Lazily, so that the command line answers --help without loading numpy and gRPC.
    def __getattr__(name):
        if name in ("__all__", "clone", "compare", "compete", "make_env", "train") or name[:1].isupper():
            return getattr(importlib.import_module("gridfork._public"), name)
        raise AttributeError(f"module 'gridfork' has no attribute {name!r}")

    def __dir__():
        return [*globals(), *__getattr__("__all__")]
