"""Neural networks as a description and arrays. One forward pass serves numpy, which plays, and TensorFlow."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator

from gridfork.branching_env.core.validation import Integer, Number, Record
from gridfork.errors import InputError

Array = NDArray[np.float32]
Widths = Annotated[tuple[Annotated[Integer, Field(ge=1, le=4096)], ...], Field(max_length=16)]

STATISTICS = ("mean", "variance")
"""How the names of the weights end that are measured, not trained."""

_LEAK = 0.1
_LEAST_VARIANCE = 1e-5
_SERIAL_PRODUCTS = 500_000
"""Up to this many multiplications, numpy's OpenBLAS uses one thread."""


class Stream(Record):
    """Layers over the next `inputs` columns of a network's input."""

    inputs: Annotated[Integer, Field(ge=1, le=100_000)]
    layers: Widths = ()
    lstm: Widths = ()
    """Stacked LSTMs, which come first. They read the columns as `steps` rows, oldest first."""
    steps: Annotated[Integer, Field(ge=1, le=10_000)] = 1

    @model_validator(mode="after")
    def _check_steps(self) -> Self:
        if self.inputs % self.steps:
            raise ValueError(f"steps: {self.steps} rows do not divide {self.inputs} inputs")
        return self


class Network(Record):
    """Streams side by side, then shared layers, then a linear output."""

    streams: Annotated[tuple[Stream, ...], Field(min_length=1, max_length=16)]
    layers: Widths = ()
    outputs: Annotated[Integer, Field(ge=1, le=100_000)]
    activation: Literal["relu", "leaky_relu", "tanh"] = "relu"
    batch_norm: bool = False
    dropout: Annotated[Number, Field(ge=0, lt=1)] = 0.0
    dueling: bool = False
    """The outputs are a state's value plus advantages that add up to 0, so their mean is that value."""

    @property
    def inputs(self) -> int:
        return sum(stream.inputs for stream in self.streams)

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of its weights, by name."""
        shapes: dict[str, tuple[int, ...]] = {f"input.{name}": (self.inputs,) for name in STATISTICS}

        def linear(name: str, inputs: int, outputs: int) -> None:
            shapes.update({f"{name}.kernel": (inputs, outputs), f"{name}.bias": (outputs,)})

        def hidden(prefix: str, width: int, layers: Sequence[int]) -> int:
            for place, units in enumerate(layers):
                linear(f"{prefix}.{place}", width, units)
                if self.batch_norm:
                    shapes.update({f"{prefix}.{place}.{name}": (units,) for name in ("gain", *STATISTICS)})
                width = units
            return width

        joined = 0
        for number, stream in enumerate(self.streams):
            width = stream.inputs // stream.steps if stream.lstm else stream.inputs
            for place, units in enumerate(stream.lstm):
                linear(f"stream{number}.lstm{place}", width + units, 4 * units)
                width = units
            joined += hidden(f"stream{number}", width, stream.layers)
        linear("output", hidden("shared", joined, self.layers), self.outputs + self.dueling)
        return shapes


class Pass:
    """A network's output for a batch, with numpy. A subclass supplies another library's operations."""

    ops: Any = np
    """Only functions that numpy and TensorFlow name alike are used."""

    def __init__(self, network: Network, weights: Mapping[str, Any]) -> None:
        self._network, self._weights = network, weights

    def __call__(self, inputs: Any) -> Any:
        network = self._network
        inputs = self._standard(inputs, self._weights["input.mean"], self._weights["input.variance"])
        joined = self.ops.concat(list(self._streams(inputs)), axis=1)
        outputs = self._linear("output", self._hidden("shared", joined, network.layers))
        if network.dueling:
            value, advantages = outputs[:, :1], outputs[:, 1:]
            return value + advantages - advantages @ np.full((network.outputs, 1), 1 / network.outputs, np.float32)
        return outputs

    def moments(self, name: str, values: Any) -> tuple[Any, Any]:
        """The mean and variance that a layer is normalised by."""
        return self._weights[f"{name}.mean"], self._weights[f"{name}.variance"]

    def product(self, values: Any, kernel: Any) -> Any:
        """In blocks of rows. More threads would spin beside the game's JVMs, at several times the CPU."""
        block = _SERIAL_PRODUCTS // kernel.size
        if not 0 < block < len(values):
            return values @ kernel
        result = np.empty((len(values), kernel.shape[1]), np.float32)
        for start in range(0, len(values), block):
            np.matmul(values[start : start + block], kernel, out=result[start : start + block])
        return result

    def drop(self, values: Any) -> Any:
        return values

    def recur(self, name: str, rows: Any, units: int) -> Any:
        """An LSTM's outputs. Both they and `rows` go by step, then by batch."""
        state = cell = np.zeros((rows.shape[1], units), np.float32)
        states = []
        for row in rows:
            state, cell = self.cell(name, row, state, cell, units)
            states.append(state)
        return np.stack(states)

    def cell(self, name: str, row: Any, state: Any, cell: Any, units: int) -> tuple[Any, Any]:
        sums = self._linear(name, self.ops.concat([row, state], axis=1))
        gates = 0.5 + 0.5 * self.ops.tanh(0.5 * sums[:, units:])  # The logistic function, which cannot overflow.
        cell = gates[:, :units] * cell + gates[:, units : 2 * units] * self.ops.tanh(sums[:, :units])
        return gates[:, 2 * units :] * self.ops.tanh(cell), cell

    def _streams(self, inputs: Any) -> Iterator[Any]:
        start = 0
        for number, stream in enumerate(self._network.streams):
            values = inputs[:, start : start + stream.inputs]
            start += stream.inputs
            if stream.lstm:
                shape = (-1, stream.steps, stream.inputs // stream.steps)
                values = self.ops.transpose(self.ops.reshape(values, shape), (1, 0, 2))
                for place, units in enumerate(stream.lstm):
                    values = self.recur(f"stream{number}.lstm{place}", values, units)
                values = values[-1]
            yield self._hidden(f"stream{number}", values, stream.layers)

    def _hidden(self, prefix: str, values: Any, layers: Sequence[int]) -> Any:
        network, weights = self._network, self._weights
        for name in (f"{prefix}.{place}" for place in range(len(layers))):
            values = self.product(values, weights[f"{name}.kernel"])
            if network.batch_norm:
                values = self._standard(values, *self.moments(name, values)) * weights[f"{name}.gain"]
            values = values + weights[f"{name}.bias"]
            if network.activation == "tanh":
                values = self.ops.tanh(values)
            else:
                values = self.ops.maximum(values, _LEAK * values if network.activation == "leaky_relu" else 0.0)
            values = self.drop(values)
        return values

    def _linear(self, name: str, values: Any) -> Any:
        return self.product(values, self._weights[f"{name}.kernel"]) + self._weights[f"{name}.bias"]

    def _standard(self, values: Any, mean: Any, variance: Any) -> Any:
        return (values - mean) / self.ops.sqrt(variance + _LEAST_VARIANCE)


@dataclass(frozen=True, eq=False)
class Model:
    """A network with its weights. It never changes, so copies share it."""

    network: Network
    weights: Mapping[str, Array]

    @classmethod
    def new(
        cls, network: Network, rng: np.random.Generator, sample: ArrayLike | None = None, output_gain: float = 1.0
    ) -> Self:
        """Untrained weights. Inputs are standardised by the rows of `sample`, or else taken as they are."""
        weights = {}
        for name, shape in network.shapes().items():
            if name.endswith("kernel"):
                gain = output_gain if name == "output.kernel" else 1.0
                weights[name] = rng.normal(0, gain * np.sqrt(2 / sum(shape)), shape)
            else:
                weights[name] = np.full(shape, float(name.endswith(("gain", "variance"))))
                if ".lstm" in name:
                    weights[name][shape[0] // 4 : shape[0] // 2] = 1  # It starts by remembering.
        if sample is not None:
            rows = np.asarray(sample, np.float64)
            variance = rows.var(axis=0)
            weights["input.mean"] = rows.mean(axis=0)
            weights["input.variance"] = np.where(variance > _LEAST_VARIANCE, variance, 1)
        return cls(network, {name: values.astype(np.float32) for name, values in weights.items()})

    @classmethod
    def of(cls, network: Network, arrays: Mapping[str, NDArray[Any]], prefix: str = "") -> Self:
        """From a saved file's arrays, which may be anything."""
        weights = {}
        for name, shape in network.shapes().items():
            found = arrays.get(prefix + name)
            if found is None or found.shape != shape or found.dtype != np.float32:
                raise InputError(f"the saved weights {prefix + name} are missing, or do not fit the network")
            if not np.isfinite(found).all() or (name.endswith("variance") and found.min() < 0):
                raise InputError(f"the saved weights {prefix + name} hold impossible numbers")
            weights[name] = found
        return cls(network, weights)

    @property
    def fingerprint(self) -> str:
        """Of its weights. Checkpoints and the history of signals store it."""
        return hashlib.sha256(b"".join(each.tobytes() for each in self.weights.values())).hexdigest()[:16]

    def arrays(self, prefix: str = "") -> dict[str, Array]:
        return {prefix + name: values for name, values in self.weights.items()}

    def __call__(self, inputs: ArrayLike) -> Array:
        """A row of outputs for each row of inputs."""
        outputs: Array = Pass(self.network, self.weights)(np.asarray(inputs, np.float32))
        return outputs

    def __deepcopy__(self, memo: object) -> Self:
        return self
