"""Activations beyond ReLU and the S-shaped ones, and a table for those that TFLM lacks."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from axle_core.arrays import Array
from axle_export.fixed_point import Multiplier, rescale, round_half_away, shift_right
from axle_export.graph import INT8_MAX, INT8_MIN, Activation, Rescaling, require
from axle_export.operators.elementwise import Unary

INT16_MIN, INT16_MAX = -(2**15), 2**15 - 1


class Requantize(Unary):
    """The same real values on another scale."""

    def run_float(self, *inputs: Array) -> Array:
        return inputs[0]

    def run_int8(self, *inputs: Array) -> Array:
        return self.requantize(inputs[0] - self.inputs[0].int8.zero_point)


class Relu6(Unary):
    keeps_scale = True

    def check_int8(self) -> None:
        Activation.RELU6.check(self.inputs[0].int8)

    def run_float(self, *inputs: Array) -> Array:
        return inputs[0].clip(0, 6)

    def run_int8(self, *inputs: Array) -> Array:
        return inputs[0].clip(*Activation.RELU6.limits(self.inputs[0].int8))


@dataclass(eq=False, kw_only=True)
class LeakyRelu(Unary, Rescaling):
    slope: float

    def multipliers(self) -> list[Multiplier]:
        """For positive and for negative inputs, the latter without the slope's sign."""
        source, output = self.inputs[0].int8.scale, self.output.int8.scale
        return [Multiplier.of(source * gain / output) for gain in (1, abs(self.slope))]

    def check_int8(self) -> None:
        require(math.isfinite(self.slope), "its slope is not finite")
        require(max(m.shift for m in self.multipliers()) < 31, "its scales are too far apart")

    def run_float(self, *inputs: Array) -> Array:
        return np.where(inputs[0] < 0, inputs[0] * self.slope, inputs[0])

    def run_int8(self, *inputs: Array) -> Array:
        centred = inputs[0] - self.inputs[0].int8.zero_point
        above, below = (rescale(centred, *multiplier) for multiplier in self.multipliers())
        return self.finish_int8(np.where(centred < 0, -below if self.slope < 0 else below, above))


@dataclass(eq=False)
class ParametricRelu(Rescaling):
    """The second input is a slope for each channel, or one for all."""

    def __post_init__(self) -> None:
        source, slopes = self.inputs
        require(
            source.shape == self.output.shape
            and len(slopes.shape) <= len(source.shape)
            and slopes.rows == 1
            and slopes.channels in (1, source.channels),
            "it needs one slope, or one for each channel",
        )

    def multipliers(self) -> list[Multiplier]:
        """For positive inputs, and for the products of negative ones and their slopes."""
        source, slopes, output = (tensor.int8.scale for tensor in (*self.inputs, self.output))
        return [Multiplier.of(source * gain / output) for gain in (1, slopes)]

    def check_int8(self) -> None:
        require(max(m.shift for m in self.multipliers()) < 31, "its scales are too far apart")

    def run_float(self, *inputs: Array) -> Array:
        values, slopes = self._aligned(inputs)
        return np.where(values < 0, values * slopes, values)

    def run_int8(self, *inputs: Array) -> Array:
        pairs = zip(self._aligned(inputs), self.inputs, strict=True)
        values, slopes = (steps - tensor.int8.zero_point for steps, tensor in pairs)
        above, below = self.multipliers()
        return self.finish_int8(
            np.where(values < 0, rescale(values * slopes, *below), rescale(values, *above))
        )

    def _aligned(self, inputs: tuple[Array, ...]) -> list[Array]:
        pairs = zip(inputs, self.inputs, strict=True)
        return [values.reshape(-1, tensor.rows, tensor.channels) for values, tensor in pairs]


class HardSwish(Unary):
    """TFLM computes it in 16 bits, from the input shifted up by seven."""

    def check_int8(self) -> None:
        to_gate, to_output = self._multipliers()
        require(to_output.shift <= 0, "its output's scale is too small for its input's")
        require(-15 < to_gate.shift < 31 and to_output.shift > -15, "its scales are out of range")

    def run_float(self, *inputs: Array) -> Array:
        gated: Array = inputs[0] * (inputs[0] + 3).clip(0, 6) / 6
        return gated

    def run_int8(self, *inputs: Array) -> Array:
        fine = (inputs[0] - self.inputs[0].int8.zero_point) << 7
        (mantissa, shift), to_output = self._multipliers()
        if shift > 0:
            gate = _saturated(_q15_product(_saturated(fine << (shift - 1)), mantissa) << 1)
        else:
            gate = shift_right(_q15_product(fine, mantissa), -shift)
        product = ((gate - INT16_MIN) >> 1) * _q15_product(fine, to_output.mantissa)
        truncated = np.sign(product) * (np.abs(product) >> 15)
        steps = shift_right(truncated, max(0, -to_output.shift)) + self.output.int8.zero_point
        return steps.astype(np.int16).clip(INT8_MIN, INT8_MAX)

    def _multipliers(self) -> list[Multiplier]:
        """To a scale on which 3 fills int16, and to the output's. The mantissas are Q15."""
        fine = self.inputs[0].int8.scale / 128
        wide = (Multiplier.of(fine / scale) for scale in (3 / 2**15, self.output.int8.scale))
        return [Multiplier(min((m.mantissa + 2**15) >> 16, INT16_MAX), m.shift) for m in wide]


class Elu(Unary):
    """With an alpha of one. TFLM fills a table in float32."""

    def check_int8(self) -> None:
        reach = 256 * self.inputs[0].int8.scale / self.output.int8.scale
        require(reach < 2**30, "its scales are too far apart")

    def run_float(self, *inputs: Array) -> Array:
        return np.where(inputs[0] < 0, np.expm1(inputs[0].clip(None, 0)), inputs[0])

    def run_int8(self, *inputs: Array) -> Array:
        real, output = self.inputs[0].int8.dequantize(inputs[0]), self.output.int8
        powers = np.exp(real.clip(None, 0), dtype=float).astype(np.float32)
        steps = np.where(real < 0, powers - 1, real) * (1 / np.float32(output.scale))
        rounded: Array = round_half_away(steps) + output.zero_point
        return rounded.clip(INT8_MIN, INT8_MAX)


@dataclass(eq=False, kw_only=True)
class Lookup(Unary):
    """Any function, rounded once. The file holds its result for each of the 256 inputs."""

    function: Callable[[Array], Array]

    def check_int8(self) -> None:
        """A table takes any scales."""

    def run_float(self, *inputs: Array) -> Array:
        return self.function(inputs[0])

    def run_int8(self, *inputs: Array) -> Array:
        return self.output.int8.quantize(self.function(self.inputs[0].int8.dequantize(inputs[0])))


@dataclass(frozen=True)
class Clamp:
    """A `Lookup`'s function that may turn out to be an activation which can be fused."""

    low: float
    high: float

    def __call__(self, values: Array) -> Array:
        clamped: Array = values.clip(self.low, self.high)
        return clamped


def _q15_product(values: Array, mantissa: int) -> Array:
    product: Array = (values * mantissa + 2**14) >> 15
    return product


def _saturated(values: Array) -> Array:
    clamped: Array = values.clip(INT16_MIN, INT16_MAX)
    return clamped
