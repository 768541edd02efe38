"""Operators that compute each value from the values at the same place in their inputs."""

from abc import abstractmethod
from dataclasses import dataclass
from itertools import zip_longest
from typing import ClassVar

import numpy as np

from axle_core.arrays import Array
from axle_export import fixed_point
from axle_export.fixed_point import Multiplier, rescale, shift_right
from axle_export.graph import INT8_MAX, INT8_MIN, Activated, Operator, Quantization, require

SUM_HEADROOM_BITS = 20


@dataclass(eq=False)
class Elementwise(Operator):
    """An input may be one value for all rows, for all channels, or for both."""

    def __post_init__(self) -> None:
        shapes = [tensor.shape for tensor in self.inputs]
        sizes = zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1)
        require(
            [set(group) | {1} for group in sizes] == [{n, 1} for n in self.output.shape[::-1]]
            and all(tensor.rows in (1, self.output.rows) for tensor in self.inputs),
            f"broadcasting {shapes} to {self.output.shape} is not supported",
        )

    def aligned(self, inputs: tuple[Array, ...]) -> list[Array]:
        """The inputs as [frames, rows, channels], so that NumPy broadcasts them."""
        pairs = zip(inputs, self.inputs, strict=True)
        return [values.reshape(-1, tensor.rows, tensor.channels) for values, tensor in pairs]

    def centred(self, inputs: tuple[Array, ...]) -> list[Array]:
        pairs = zip(self.aligned(inputs), self.inputs, strict=True)
        return [values - tensor.int8.zero_point for values, tensor in pairs]


class Unary(Elementwise):
    """A function of one int8 value, which a table of 256 entries can stand for."""

    def check_int8(self) -> None:
        ratio = self.inputs[0].int8.scale / self.output.int8.scale
        require(Multiplier.of(ratio).shift < 31, "its scales are too far apart")

    def requantize(self, centred: Array) -> Array:
        ratio = self.inputs[0].int8.scale / self.output.int8.scale
        steps = rescale(centred, *Multiplier.of(ratio)) + self.output.int8.zero_point
        return steps.clip(INT8_MIN, INT8_MAX)


class Abs(Unary):
    def run_float(self, *inputs: Array) -> Array:
        magnitudes: Array = np.abs(inputs[0])
        return magnitudes

    def run_int8(self, *inputs: Array) -> Array:
        return self.requantize(np.abs(inputs[0] - self.inputs[0].int8.zero_point))


class Relu(Unary):
    def run_float(self, *inputs: Array) -> Array:
        return inputs[0].clip(0)

    def run_int8(self, *inputs: Array) -> Array:
        steps = self.requantize(inputs[0] - self.inputs[0].int8.zero_point)
        return steps.clip(self.output.int8.zero_point)


class Saturating(Unary):
    """An S-shaped curve, which TFLM computes in Q4.27 and takes as flat where that ends."""

    @abstractmethod
    def from_q27(self, values: Array) -> Array: ...

    def check_int8(self) -> None:
        require(2**-28 <= self.inputs[0].int8.scale < 2**30, "its input's scale is out of range")

    def run_int8(self, *inputs: Array) -> Array:
        centred = inputs[0] - self.inputs[0].int8.zero_point
        to_q27 = Multiplier.of(self.inputs[0].int8.scale * 2**27)
        radius = (15 << 27) >> to_q27.shift
        steps = self.from_q27(rescale(centred.clip(-radius, radius), *to_q27))
        flat = [centred <= -radius, centred >= radius]
        return np.select(flat, [INT8_MIN, INT8_MAX], np.minimum(steps, INT8_MAX))


class Logistic(Saturating):
    OUTPUT = Quantization(1 / 256, INT8_MIN)
    fixed_output = OUTPUT

    def check_int8(self) -> None:
        require(self.output.int8.zero_point == INT8_MIN, "its output's zero point must be -128")
        super().check_int8()

    def run_float(self, *inputs: Array) -> Array:
        shares: Array = (1 + np.tanh(inputs[0] / 2)) / 2
        return shares

    def from_q27(self, values: Array) -> Array:
        return shift_right(fixed_point.logistic(values), 23) + INT8_MIN


class Tanh(Saturating):
    fixed_output = Quantization(1 / 128, 0)

    def run_float(self, *inputs: Array) -> Array:
        squashed: Array = np.tanh(inputs[0])
        return squashed

    def from_q27(self, values: Array) -> Array:
        return shift_right(fixed_point.tanh(values), 24)


@dataclass(eq=False)
class Add(Elementwise, Activated):
    sign: ClassVar[int] = 1
    """Of the second input."""

    def multipliers(self) -> list[Multiplier]:
        """For the two inputs to a common scale, and from there to the output."""
        left, right, output = (tensor.int8.scale for tensor in (*self.inputs, self.output))
        common = 2 * max(left, right)
        reals = (left / common, right / common, common / (2**SUM_HEADROOM_BITS * output))
        return [Multiplier.of(real) for real in reals]

    def check_int8(self) -> None:
        require(self.multipliers()[2].shift <= 0, "its output's scale is too small for its inputs'")

    def run_float(self, *inputs: Array) -> Array:
        left, right = self.aligned(inputs)
        return self.finish_float(left + self.sign * right)

    def run_int8(self, *inputs: Array) -> Array:
        *to_common, to_output = self.multipliers()
        left, right = (
            rescale(values << SUM_HEADROOM_BITS, *multiplier)
            for values, multiplier in zip(self.centred(inputs), to_common, strict=True)
        )
        return self.finish_int8(rescale(left + self.sign * right, *to_output))


class Subtract(Add):
    sign = -1


@dataclass(eq=False)
class Multiply(Elementwise, Activated):
    def multiplier(self) -> Multiplier:
        left, right = (tensor.int8.scale for tensor in self.inputs)
        return Multiplier.of(left * right / self.output.int8.scale)

    def check_int8(self) -> None:
        require(self.multiplier().shift < 31, "its scales are too far apart")

    def run_float(self, *inputs: Array) -> Array:
        return self.finish_float(np.multiply(*self.aligned(inputs)))

    def run_int8(self, *inputs: Array) -> Array:
        return self.finish_int8(rescale(np.multiply(*self.centred(inputs)), *self.multiplier()))


class Minimum(Elementwise):
    keeps_scale = True

    def run_float(self, *inputs: Array) -> Array:
        smaller: Array = np.minimum(*self.aligned(inputs))
        return smaller


class Maximum(Elementwise):
    keeps_scale = True

    def run_float(self, *inputs: Array) -> Array:
        larger: Array = np.maximum(*self.aligned(inputs))
        return larger
