"""A cheap, exact form for an int8 sum.

TFLM rescales both inputs and then the result. One multiplication for each input and a shift
nearly always give the same bytes. The constants are searched here, and hold for all 65,536 pairs
of inputs by construction.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from axle_core.arrays import Array
from axle_export.graph import INT8_MAX, INT8_MIN, Tensor
from axle_export.operators.elementwise import Add, Elementwise

VALUES = np.arange(INT8_MIN, INT8_MAX + 1)
NEARBY = np.array([0, 1, -1, 2, -2, 3, -3])
UNBOUNDED = 2**40
LEAST_SHIFT = 8


@dataclass(frozen=True)
class LinearForm:
    """clamp((x * gain + terms[y]) >> shift)"""

    term_input: int
    """Which of the operator's inputs is y."""
    gain: int
    shift: int
    terms: Array
    other_gain: int | None = None
    """Where the terms are y * other_gain + offset, and so need no table."""

    @property
    def offset(self) -> int:
        return int(self.terms[-INT8_MIN])

    def moved(self, steps: int) -> Self:
        """The form whose result is higher by up to 128 steps either way."""
        return replace(self, terms=self.terms + (steps << self.shift))

    @property
    def fits_int32(self) -> bool:
        return bool(np.abs(self.terms).max() + 128 * (abs(self.gain) + 2**self.shift) < 2**31)


def find_linear_form(op: Add, term_input: int) -> LinearForm | None:
    """One without a table if there is one, else one with a table, else None."""
    with_table = None
    for form in (form for form in _forms(op, term_input) if form.fits_int32):
        if form.other_gain is not None:
            return form
        with_table = with_table or form
    return with_table


def _forms(op: Add, term_input: int) -> Iterator[LinearForm]:
    left, right, output = (tensor.int8 for tensor in (*op.inputs, op.output))
    slopes = np.array([left.scale, op.sign * right.scale]) / output.scale
    zero_points = np.array([left.zero_point, right.zero_point])
    finest = int(31 - np.log2(np.abs(slopes) @ (128 + np.abs(zero_points)) + 260))
    if finest < LEAST_SHIFT:
        return
    shift = 0 if (slopes == slopes.round()).all() else finest
    gains = np.round(slopes * 2**shift).astype(int)
    centre = (2 * output.zero_point + 1 << shift) // 2 - gains @ zero_points
    results = all_results(op) if term_input else all_results(op).T
    floor, ceiling = op.limits
    lowest = np.where(results > floor, results << shift, -UNBOUNDED)
    highest = np.where(results < ceiling, (results + 1 << shift) - 1, UNBOUNDED)
    for gain in (gains[1 - term_input] + NEARBY).tolist():
        # For each y, the lowest and the highest term that would do for every x.
        products = VALUES[:, None] * gain
        low, high = (lowest - products).max(axis=0), (highest - products).min(axis=0)
        if (low > high).any():
            continue
        for other_gain in (gains[term_input] + NEARBY).tolist():
            line = VALUES * other_gain
            if (least := (low - line).max()) <= (most := (high - line).min()):
                terms = line + np.clip(centre, least, most)
                yield LinearForm(term_input, gain, shift, terms, other_gain)
        terms = (VALUES * gains[term_input] + centre).clip(low, high)
        yield LinearForm(term_input, gain, shift, terms)


@lru_cache(8)
def all_results(op: Elementwise) -> Array:
    """TFLM's result for each [first input, second input]."""
    left, right, output = (tensor.quantization for tensor in (*op.inputs, op.output))
    inputs = [Tensor("left", (256, 1), left), Tensor("right", (1, 256), right)]
    grid = replace(op, inputs=inputs, output=Tensor("result", (256, 256), output))
    results: Array = grid.run_int8(VALUES, VALUES)[0]
    return results.astype(np.int64)
