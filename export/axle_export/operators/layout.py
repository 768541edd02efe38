"""Operators that only move values."""

from dataclasses import dataclass

import numpy as np

from axle_core.arrays import Array
from axle_export.graph import Operator, check_shape, require

MAX_RANK = 4
MAX_CONCATENATED = 10  # TFLM's limit


@dataclass(eq=False)
class Reshape(Operator):
    """The same bytes under another shape."""

    keeps_scale = True

    def __post_init__(self) -> None:
        require(self.inputs[0].size == self.output.size, "its input and output differ in size")

    def run_float(self, *inputs: Array) -> Array:
        return inputs[0]


@dataclass(eq=False, kw_only=True)
class Pad(Operator):
    """A border of zeros, or of the one value that a second, constant input holds."""

    amounts: Array
    """[axis, before and after]"""

    keeps_scale = True

    def __post_init__(self) -> None:
        source, *fill = self.inputs
        require(
            self.amounts.shape == (len(source.shape), 2)
            and 0 < len(source.shape) <= MAX_RANK
            and self.amounts.min() >= 0
            and tuple(source.shape + self.amounts.sum(axis=1)) == self.output.shape,
            "its amounts do not fit its input and output",
        )
        require(all(t.size == 1 and t.data is not None for t in fill), "it needs one fixed value")

    @property
    def fill(self) -> float:
        """In steps, once the output is quantised."""
        if (given := self.inputs[-1].data) is not None:
            return float(given.flat[0])
        return self.output.int8.zero_point if self.output.quantization else 0

    def check_int8(self) -> None:
        require(
            all(tensor.int8 == self.output.int8 for tensor in self.inputs[1:]),
            "its value and its output must share one scale and zero point",
        )

    def run_float(self, *inputs: Array) -> Array:
        return np.pad(inputs[0], [(0, 0), *self.amounts], constant_values=self.fill)


@dataclass(eq=False, kw_only=True)
class Concatenation(Operator):
    axis: int

    keeps_scale = True

    def __post_init__(self) -> None:
        require(len(self.inputs) <= MAX_CONCATENATED, f"TFLM joins up to {MAX_CONCATENATED} inputs")
        shape, axis = self.output.shape, self.axis
        require(
            0 <= axis < len(shape)
            and all(len(t.shape) == len(shape) for t in self.inputs)
            and all(resized(t.shape, axis, shape[axis]) == shape for t in self.inputs)
            and sum(t.shape[axis] for t in self.inputs) == shape[axis],
            "the shapes of its inputs and output do not fit together",
        )

    def check_int8(self) -> None:
        require(
            all(tensor.int8 == self.output.int8 for tensor in self.inputs),
            "its inputs and output must share one scale and zero point",
        )

    def run_float(self, *inputs: Array) -> Array:
        frames = max(map(len, inputs))  # a constant has one
        parts = [np.broadcast_to(part, (frames, *part.shape[1:])) for part in inputs]
        return np.concatenate(parts, self.axis + 1)


@dataclass(eq=False, kw_only=True)
class Gather(Operator):
    """Fixed places along one axis: a slice, or padding that repeats the input's own values."""

    axis: int
    indices: Array

    keeps_scale = True

    def __post_init__(self) -> None:
        shape = self.inputs[0].shape
        require(
            0 <= self.axis < len(shape)
            and self.indices.ndim == 1
            and resized(shape, self.axis, len(self.indices)) == self.output.shape
            and 0 <= self.indices.min() <= self.indices.max() < shape[self.axis],
            "it needs a list of indices that fits its input and output",
        )

    def run_float(self, *inputs: Array) -> Array:
        return inputs[0].take(self.indices, self.axis + 1)


@dataclass(eq=False, kw_only=True)
class Transpose(Operator):
    order: tuple[int, ...]

    keeps_scale = True

    def __post_init__(self) -> None:
        shape = self.inputs[0].shape
        require(0 < len(shape) <= MAX_RANK, f"it must reorder 1 to {MAX_RANK} axes")
        require(
            sorted(self.order) == list(range(len(shape)))
            and tuple(shape[axis] for axis in self.order) == self.output.shape,
            "its order does not fit its input and output",
        )

    def run_float(self, *inputs: Array) -> Array:
        return inputs[0].transpose(0, *(axis + 1 for axis in self.order))


def spread_places(length: int, stride: int) -> Array:
    """Indices that put `stride` - 1 copies of a last, added value between neighbours."""
    check_shape([length, stride])
    places, between = np.divmod(np.arange((length - 1) * stride + 1), stride)
    return np.where(between, length, places)


def resized(shape: tuple[int, ...], axis: int, size: int) -> tuple[int, ...]:
    return (*shape[:axis], size, *shape[axis + 1 :])
