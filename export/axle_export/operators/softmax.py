"""Softmax over the channels of each row."""

from dataclasses import dataclass

import numpy as np

from axle_core.arrays import Array
from axle_export import fixed_point
from axle_export.fixed_point import INT32_MAX, Multiplier, high_product, rescale, shift_right
from axle_export.graph import INT8_MAX, INT8_MIN, Operator, Quantization, require

MAX_CHANNELS = 511  # TFLM aborts when the powers add up to 512
FRACTION_BITS = 26
SUM_INTEGER_BITS = 12


@dataclass(eq=False, kw_only=True)
class Softmax(Operator):
    beta: float = 1.0
    """A factor on the input."""

    fixed_output = Quantization(1 / 256, INT8_MIN)

    def __post_init__(self) -> None:
        require(self.inputs[0].shape == self.output.shape != (), "it changes its input's shape")
        require(self.output.channels <= MAX_CHANNELS, f"TFLM takes up to {MAX_CHANNELS} classes")

    def check_int8(self) -> None:
        require(
            self.output.int8 == self.fixed_output,
            "its output needs a scale of 1/256 and a zero point of -128",
        )
        require(self._gain() > 1, "its input's scale, or its beta, is too small")

    def powers(self) -> Array:
        """In Q31, for a value that lies 0 to 255 steps under the largest of its row."""
        multiplier = Multiplier.of(min(self._gain(), INT32_MAX))
        radius = (31 << FRACTION_BITS) >> multiplier.shift
        gaps = np.arange(256)
        exponents = rescale(-gaps.clip(0, radius), *multiplier)
        return np.where(gaps <= radius, fixed_point.exp_of_negative(exponents, FRACTION_BITS), 0)

    def run_float(self, *inputs: Array) -> Array:
        powers = np.exp(self.beta * (inputs[0] - inputs[0].max(axis=-1, keepdims=True)))
        shares: Array = powers / powers.sum(axis=-1, keepdims=True)
        return shares

    def run_int8(self, *inputs: Array) -> Array:
        powers = self.powers()[inputs[0].max(axis=-1, keepdims=True) - inputs[0]]
        total = shift_right(powers, SUM_INTEGER_BITS).sum(axis=-1, keepdims=True)
        bits = np.frexp(total)[1].astype(np.int64)
        reciprocal = fixed_point.reciprocal_of_one_plus((total << (32 - bits)) - 2**31)
        steps = shift_right(high_product(reciprocal, powers), bits + SUM_INTEGER_BITS - 9)
        return (steps + INT8_MIN).clip(INT8_MIN, INT8_MAX)

    def _gain(self) -> float:
        return self.beta * self.inputs[0].int8.scale * 2.0**FRACTION_BITS
