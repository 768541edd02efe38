"""The one graph form. It is float as ONNX gives it, and int8 once its tensors are quantised.

Tensors are channels last. An array that holds a tensor has one more axis in front, for frames.
"""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import ClassVar

import numpy as np

from axle_core.arrays import Array
from axle_core.errors import InputError
from axle_export.fixed_point import round_half_away

INT8_MIN, INT8_MAX = -128, 127
MAX_TENSOR_VALUES = 1 << 24
MAX_GRAPH_VALUES = 1 << 27
MAX_OPERATORS = 4096
MAX_STEPS = 1 << 30  # products or comparisons in one layer: seconds on a microcontroller
VALUES_PER_BATCH = 1 << 19


class UnsupportedError(Exception):
    """Why one layer cannot be compiled. Readers collect these and report them together."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise UnsupportedError(reason)


def check_shape(shape: Sequence[int]) -> None:
    require(
        min(shape, default=1) > 0 and math.prod(shape) <= MAX_TENSOR_VALUES,
        f"shape {list(shape)} must be fixed and hold 1 to {MAX_TENSOR_VALUES} values",
    )


def check_totals(operators: int, values: int) -> None:
    require(operators <= MAX_OPERATORS, f"the model has over {MAX_OPERATORS} operators")
    require(values <= MAX_GRAPH_VALUES, f"the model computes over {MAX_GRAPH_VALUES} values")


def refusal(source: object, problems: Sequence[str]) -> InputError:
    lines = "".join(f"\n  {problem}" for problem in problems)
    return InputError(
        f"{source} cannot be compiled:{lines}\n"
        "Change those layers; docs/compiler.md lists what is supported."
    )


@dataclass(frozen=True)
class Quantization:
    """real = scale * (int8 - zero_point). The scale is a float32, as the file stores it."""

    scale: float
    zero_point: int

    def quantize(self, real: Array) -> Array:
        steps: Array = np.round(real / self.scale) + self.zero_point
        return steps.clip(INT8_MIN, INT8_MAX).astype(np.int8)

    def dequantize(self, steps: Array) -> Array:
        return (steps.astype(np.float32) - self.zero_point) * self.scale


@dataclass(eq=False)
class Tensor:
    name: str
    shape: tuple[int, ...]
    quantization: Quantization | None = None
    data: Array | None = None
    """The values of a constant."""
    index: int | None = None
    """Its number in the `.tflite` that it was read from."""

    def __post_init__(self) -> None:
        check_shape(self.shape)

    @property
    def title(self) -> str:
        """TensorFlow's converter joins the names of all that it fused, the last layer's first."""
        return self.name.partition(";")[0]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def channels(self) -> int:
        return self.shape[-1] if self.shape else 1

    @property
    def rows(self) -> int:
        return self.size // self.channels

    @property
    def int8(self) -> Quantization:
        assert self.quantization is not None, f"{self.name} is not quantised"
        return self.quantization


class Activation(Enum):
    """A clamp that an operator applies to its result. The names are TFLite's."""

    NONE = (-math.inf, math.inf)
    RELU = (0.0, math.inf)
    RELU6 = (0.0, 6.0)
    RELU_N1_TO_1 = (-1.0, 1.0)

    def limits(self, output: Quantization) -> tuple[int, int]:
        steps = np.array(self.value, np.float32) / np.float32(output.scale)
        low, high = (round_half_away(steps) + output.zero_point).clip(INT8_MIN, INT8_MAX)
        return int(low), int(high)

    def check(self, output: Quantization) -> None:
        """TFLM takes the limits to int32 before it clamps them."""
        require(
            all(math.isinf(end) or abs(end) / output.scale < 2**31 - 256 for end in self.value),
            f"its output's scale is too small for {self.name}",
        )


@dataclass(eq=False)
class Operator(ABC):
    inputs: list[Tensor]
    output: Tensor

    keeps_scale: ClassVar[bool] = False
    """It only moves or selects values, so that its inputs and output share one quantisation."""
    fixed_output: ClassVar[Quantization | None] = None
    """The only quantisation that TFLM's kernel can give its output."""

    @abstractmethod
    def run_float(self, *inputs: Array) -> Array: ...

    def run_int8(self, *inputs: Array) -> Array:
        """What TFLM's reference kernel gives, from int64 arrays of int8 values."""
        assert self.keeps_scale
        return self.run_float(*inputs)

    def check_int8(self) -> None:  # noqa: B027 (most operators take any scales)
        """Raise `UnsupportedError` for scales that TFLM rejects."""

    @property
    def kind(self) -> str:
        return type(self).__name__

    @property
    def macs(self) -> int:
        return 0


class Rescaling(Operator):
    """An operator that brings its result to the output's scale, and saturates it."""

    @property
    def limits(self) -> tuple[int, int]:
        return INT8_MIN, INT8_MAX

    def finish_int8(self, steps: Array) -> Array:
        shifted = (steps + self.output.int8.zero_point).astype(np.int32)
        clamped: Array = shifted.clip(*self.limits)
        return clamped


@dataclass(eq=False, kw_only=True)
class Activated(Rescaling):
    """One that can also apply an activation as it saturates."""

    activation: Activation = Activation.NONE

    @property
    def limits(self) -> tuple[int, int]:
        return self.activation.limits(self.output.int8)

    def finish_float(self, result: Array) -> Array:
        clamped: Array = result.clip(*self.activation.value)
        return clamped


Shortcuts = dict[Operator, Callable[..., Array]]
"""Functions of int8 arrays that stand in for `run_int8`."""


@dataclass
class Graph:
    inputs: list[Tensor]
    outputs: list[Tensor]
    operators: list[Operator]
    """In an order in which they can run."""

    @property
    def tensors(self) -> list[Tensor]:
        used = (tensor for op in self.operators for tensor in (*op.inputs, op.output))
        return list(dict.fromkeys([*self.inputs, *used]))

    @property
    def macs(self) -> int:
        return sum(op.macs for op in self.operators)

    @property
    def sizes(self) -> list[list[int]]:
        """Of the inputs, and of the outputs."""
        return [[tensor.size for tensor in side] for side in (self.inputs, self.outputs)]

    def readers(self) -> dict[Tensor, list[Operator]]:
        readers = defaultdict(list)
        for op in self.operators:
            for tensor in op.inputs:
                readers[tensor].append(op)
        return readers

    def trace(
        self, inputs: Sequence[Array], shortcuts: Shortcuts | None = None
    ) -> Iterator[dict[Tensor, Array]]:
        """Every tensor's values, for a few frames at a time so that memory stays bounded."""
        tensors = self.tensors
        constants = {t: t.data[None] for t in tensors if t.data is not None}
        batch = max(1, VALUES_PER_BATCH // max(tensor.size for tensor in tensors))
        for start in range(0, len(inputs[0]), batch):
            values = constants | {
                tensor: frames[start : start + batch].reshape(-1, *tensor.shape)
                for tensor, frames in zip(self.inputs, inputs, strict=True)
            }
            for op in self.operators:
                operands = [values[tensor] for tensor in op.inputs]
                if shortcuts and op in shortcuts:
                    result = shortcuts[op](*operands).astype(np.int8, copy=False)
                elif op.output.quantization:
                    result = op.run_int8(*(x.astype(np.int64) for x in operands)).astype(np.int8)
                else:
                    result = op.run_float(*operands)
                values[op.output] = result.reshape(-1, *op.output.shape)
            yield values

    def run(self, inputs: Sequence[Array], shortcuts: Shortcuts | None = None) -> list[Array]:
        batches = [
            [values[tensor] for tensor in self.outputs] for values in self.trace(inputs, shortcuts)
        ]
        return [np.concatenate(parts) for parts in zip(*batches, strict=True)]
