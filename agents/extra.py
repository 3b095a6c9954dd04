"""The `learn` extra, which training needs and playing does not."""

import os
from importlib.util import find_spec

from gridfork.errors import missing_extra


def require() -> None:
    """Call it before slow work that ends in training, and before importing TensorFlow."""
    if not (find_spec("tensorflow") and find_spec("tensorboard")):
        raise missing_extra("training needs TensorFlow", "learn")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("CUDA_VISIBLE_DEVICES", "-1")  # These networks are too small for a GPU to pay.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # Its sums depend on the CPU, and it says so on stderr.
