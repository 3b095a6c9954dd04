"""Training networks with compiled TensorFlow steps. Importing this takes seconds, so only what trains imports it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gridfork.agents import extra
from gridfork.agents.networks import STATISTICS, Model, Network, Pass
from gridfork.branching_env.core.evaluate import Progress

extra.require()

import keras  # noqa: E402
import tensorflow as tf  # noqa: E402

__all__ = ["Descent", "Trainable", "fit", "huber", "tf"]

_MOMENTUM = 0.95

# Small networks gain nothing from more threads, and with one a seed gives the same sums on any number of cores.
with suppress(RuntimeError):  # The user's program has started TensorFlow already.
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)


class _Pass(Pass):
    ops = tf

    def __init__(self, network: Network, weights: Mapping[str, Any], noise: Any, training: bool) -> None:
        super().__init__(network, weights)
        self._noise, self._training = noise, training

    def moments(self, name: str, values: Any) -> tuple[Any, Any]:
        running = super().moments(name, values)
        if not self._training:
            return running
        mean, variance = tf.nn.moments(values, axes=[0])
        for kept, seen in zip(running, (mean, variance), strict=True):
            kept.assign(_MOMENTUM * kept + (1 - _MOMENTUM) * seen)
        return mean, variance

    def product(self, values: Any, kernel: Any) -> Any:
        return values @ kernel

    def drop(self, values: Any) -> Any:
        if not (self._training and self._network.dropout):
            return values
        return tf.nn.experimental.stateless_dropout(values, self._network.dropout, self._noise.assign_add([0, 1]))

    def recur(self, name: str, rows: Any, units: int) -> Any:
        zeros = tf.zeros((tf.shape(rows)[1], units))
        return tf.scan(lambda last, row: self.cell(name, row, last[0], last[1], units), rows, (zeros, zeros))[0]


class Trainable:
    """A model's weights as variables."""

    def __init__(self, model: Model, seed: int = 0) -> None:
        self.network = model.network
        self.weights = {name: tf.Variable(values) for name, values in model.weights.items()}
        self.variables = [each for name, each in self.weights.items() if not name.endswith(STATISTICS)]
        """Those that descent changes."""
        self.noise = tf.Variable([seed, 0], dtype=tf.int64)
        """Dropout's seed and count."""

    def __call__(self, inputs: Any, training: bool = False) -> Any:
        """In training, dropout acts, and batch normalisation uses and remembers the batch's own statistics."""
        return _Pass(self.network, self.weights, self.noise, training)(inputs)

    def model(self) -> Model:
        return Model(self.network, {name: each.numpy() for name, each in self.weights.items()})

    def load(self, model: Model) -> None:
        for name, each in self.weights.items():
            each.assign(model.weights[name])


class Descent:
    """Adam's steps down a loss. `loss` takes tensors, and returns a scalar or a tuple that starts with one.

    A call takes arrays, makes one compiled step, and returns what `loss` did, as arrays. `xla` makes steps about
    twice as fast, but compiles for a second or two for every new shape.
    """

    def __init__(
        self,
        loss: Callable[..., Any],
        variables: Sequence[Any],
        rate: float = 1e-3,
        clip: float | None = None,
        xla: bool = False,
    ) -> None:
        self._rate = rate
        self._optimiser = keras.optimizers.Adam(rate, global_clipnorm=clip)
        self._optimiser.build(variables)

        def step(*batch: Any) -> Any:
            with tf.GradientTape() as tape:
                outputs = loss(*batch)
            gradients = tape.gradient(tf.nest.flatten(outputs)[0], variables, unconnected_gradients="zero")
            self._optimiser.apply(gradients, variables)
            return outputs

        self._step = tf.function(step, reduce_retracing=True, autograph=False, jit_compile=xla)
        self._traces: dict[object, Any] = {}

    def __call__(self, *batch: ArrayLike) -> Any:
        tensors = [tf.convert_to_tensor(each) for each in batch]
        # TensorFlow's own search for the trace takes as long as a small network's step.
        if (kinds := tuple((tuple(each.shape), each.dtype) for each in tensors)) not in self._traces:
            self._traces[kinds] = self._step.get_concrete_function(*tensors)
        outputs = self._traces[kinds](*tensors)
        return tuple(each.numpy() for each in outputs) if isinstance(outputs, tuple) else outputs.numpy()

    def slow(self, share: float) -> None:
        """Goes on at this share of its first rate."""
        self._optimiser.learning_rate = self._rate * share

    def arrays(self, prefix: str = "") -> dict[str, NDArray[Any]]:
        """Adam's own state, for going on later."""
        return {f"{prefix}{place}": np.asarray(each.numpy()) for place, each in enumerate(self._optimiser.variables)}

    def load(self, arrays: Mapping[str, NDArray[Any]], prefix: str = "") -> None:
        for place, each in enumerate(self._optimiser.variables):
            each.assign(arrays[f"{prefix}{place}"])


def huber(errors: Any) -> Any:
    inner = tf.minimum(tf.abs(errors), 1.0)
    return inner * (tf.abs(errors) - 0.5 * inner)


_LOSSES: dict[str, Callable[[Any, Any], Any]] = {
    "mae": lambda outputs, targets: tf.abs(outputs - targets),
    "mse": lambda outputs, targets: tf.square(outputs - targets),
    "huber": lambda outputs, targets: huber(outputs - targets),
}


def fit(
    model: Model,
    inputs: ArrayLike,
    targets: ArrayLike,
    rng: np.random.Generator,
    *,
    epochs: int,
    batch: int = 256,
    rate: float = 1e-3,
    loss: Literal["mae", "mse", "huber"] | Callable[[Any, Any], Any] = "mse",
    weights: ArrayLike = 1.0,
    progress: Progress | None = None,
) -> Model:
    """Supervised learning, at a rate that falls to 0.

    `loss` is a name, or a function of outputs and targets. `weights` broadcast over the targets, and scale the losses.
    """
    x, y = np.asarray(inputs, np.float32), np.asarray(targets)
    y = y.astype(np.float32) if isinstance(loss, str) or y.dtype.kind == "f" else y
    w = np.broadcast_to(np.asarray(weights, np.float32), y.shape)
    net, measure = Trainable(model, int(rng.integers(2**31))), _LOSSES[loss] if isinstance(loss, str) else loss
    step = Descent(lambda x, y, w: tf.reduce_mean(w * measure(net(x, training=True), y)), net.variables, rate)
    batch = min(batch, len(x))
    batches = len(x) // batch
    for epoch in range(epochs):
        step.slow(1 - epoch / epochs)
        for rows in rng.permutation(len(x))[: batches * batch].reshape(batches, batch):
            step(x[rows], y[rows], w[rows])
        if progress:
            progress(epoch + 1, epochs)
    return net.model()
