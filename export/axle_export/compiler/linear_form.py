"""A cheap, exact form for an int8 sum.

TFLM rescales both inputs and then the result. One multiplication for each input and a shift
nearly always give the same bytes. The constants are searched here, and hold for all 65,536 pairs
of inputs by construction.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from axle_core.arrays import Array
from axle_export.graph import INT8_MAX, INT8_MIN, Tensor
from axle_export.operators.elementwise import Add

VALUES = np.arange(INT8_MIN, INT8_MAX + 1)
NEARBY = np.array([0, 1, -1, 2, -2, 3, -3])
UNBOUNDED = 2**40


@dataclass(frozen=True)
class LinearForm:
    """clamp((x * gain + term(y)) >> shift), where term(y) is y * other_gain + offset or a table."""

    swapped: bool
    """x is the operator's second input."""
    gain: int
    shift: int
    other_gain: int = 0
    offset: int = 0
    table: Array | None = None


def find_linear_form(op: Add) -> LinearForm | None:
    """A form with no table if there is one, else one with a table, else None."""
    left, right, output = (tensor.int8 for tensor in (*op.inputs, op.output))
    slopes = np.array([left.scale, op.sign * right.scale]) / output.scale
    # Centred inputs reach 255. Whatever they are, the sum must stay within int32.
    reach = np.abs(slopes) @ (128 + np.abs([left.zero_point, right.zero_point])) + 130
    shift = int(31 - np.log2(reach))
    if shift < 8:
        return None
    with_table = None
    for form, low, high in _tabulated_forms(op, np.round(slopes * 2**shift).astype(int), shift):
        for other_gain in form.other_gain + NEARBY:
            offset = (low - VALUES * other_gain).max()
            if offset <= (high - VALUES * other_gain).min() and abs(offset) < 2**31:
                found = replace(form, other_gain=int(other_gain), offset=int(offset), table=None)
                if _fits_int32(found, VALUES * other_gain + offset):
                    return found
        with_table = with_table or form
    return with_table


def _tabulated_forms(
    op: Add, gains: Array, shift: int
) -> Iterator[tuple[LinearForm, Array, Array]]:
    """Forms with a table, each with the lowest and highest term that would do for every y."""
    results = _all_results(op)
    floor, ceiling = op.limits
    lowest = np.where(results > floor, results << shift, -UNBOUNDED)
    highest = np.where(results < ceiling, (results + 1 << shift) - 1, UNBOUNDED)
    centre = op.output.int8.zero_point * 2**shift - gains @ [t.int8.zero_point for t in op.inputs]
    for nudge in NEARBY:
        for swapped in (False, True):
            gain, other_gain = gains[::-1] if swapped else gains
            products = VALUES[:, None] * (gain + nudge)
            low = ((lowest.T if swapped else lowest) - products).max(axis=0)
            high = ((highest.T if swapped else highest) - products).min(axis=0)
            table = (VALUES * other_gain + centre + 2 ** (shift - 1)).clip(low, high)
            form = LinearForm(swapped, int(gain + nudge), shift, int(other_gain), table=table)
            if (low <= high).all() and _fits_int32(form, table):
                yield form, low, high


def _fits_int32(form: LinearForm, terms: Array) -> bool:
    return bool(np.abs(terms).max() + 128 * abs(form.gain) < 2**31)


def _all_results(op: Add) -> Array:
    """TFLM's result for each [first input, second input]."""
    left, right, output = (tensor.quantization for tensor in (*op.inputs, op.output))
    inputs = [Tensor("left", (256, 1), left), Tensor("right", (1, 256), right)]
    grid = replace(op, inputs=inputs, output=Tensor("result", (256, 256), output))
    results: Array = grid.run_int8(VALUES, VALUES)[0]
    return results.astype(np.int64)
