"""A cheap, exact form for an int8 sum.

TFLM rescales both inputs and then the result. One multiplication for each input and a shift
nearly always give the same bytes. The constants are searched here, and hold for all 65,536 pairs
of inputs by construction.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from axle_core.arrays import Array
from axle_export.graph import INT8_MAX, INT8_MIN, Tensor
from axle_export.operators.elementwise import Add, Elementwise

VALUES = np.arange(INT8_MIN, INT8_MAX + 1)
NEARBY = np.array([0, 1, -1, 2, -2, 3, -3])
UNBOUNDED = 2**40
LEAST_SHIFT = 8


class LinearForm(NamedTuple):
    """clamp((first * gains[0] + second * gains[1] + offset) >> shift)"""

    gains: tuple[int, int]
    offset: int
    shift: int

    def moved(self, steps: int) -> "LinearForm":
        """The form whose result is higher by up to 128 steps either way."""
        return self._replace(offset=self.offset + (steps << self.shift))


def find_linear_form(op: Add) -> LinearForm | None:
    left, right, output = (tensor.int8 for tensor in (*op.inputs, op.output))
    slopes = np.array([left.scale, op.sign * right.scale]) / output.scale
    zero_points = np.array([left.zero_point, right.zero_point])
    # Whatever the inputs, and even when it is moved, the sum must stay within int32.
    finest = int(31 - np.log2(np.abs(slopes) @ (128 + np.abs(zero_points)) + 260))
    if finest < LEAST_SHIFT:
        return None
    shift = 0 if (slopes == slopes.round()).all() else finest
    gains = np.round(slopes * 2**shift).astype(int)
    centre = (2 * output.zero_point + 1 << shift) // 2 - gains @ zero_points
    results, (floor, ceiling) = all_results(op), op.limits
    lowest = np.where(results > floor, results << shift, -UNBOUNDED)
    highest = np.where(results < ceiling, (results + 1 << shift) - 1, UNBOUNDED)
    for gain in (gains[0] + NEARBY).tolist():
        # For each second input, the least and the most that the rest may add.
        products = VALUES[:, None] * gain
        low, high = (lowest - products).max(axis=0), (highest - products).min(axis=0)
        for other in (gains[1] + NEARBY).tolist():
            least, most = (low - VALUES * other).max(), (high - VALUES * other).min()
            offset = int(np.clip(centre, least, most))
            if least <= most and abs(offset) + 128 * (abs(gain) + abs(other) + 2**shift) < 2**31:
                return LinearForm((gain, other), offset, shift)
    return None


@lru_cache(8)
def all_results(op: Elementwise) -> Array:
    """TFLM's result for each [first input, second input]."""
    left, right, output = (tensor.quantization for tensor in (*op.inputs, op.output))
    inputs = [Tensor("left", (256, 1), left), Tensor("right", (1, 256), right)]
    grid = replace(op, inputs=inputs, output=Tensor("result", (256, 256), output))
    results: Array = grid.run_int8(VALUES, VALUES)[0]
    return results.astype(np.int64)
