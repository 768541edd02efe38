"""Before a ReLU, TFLM's bias, rescaling and two roundings can be one product and a fixed shift.

The output is a staircase in the sum. Constants that put each stair in its place are right for
every input.
"""

from typing import NamedTuple

import numpy as np

from axle_core.arrays import Array
from axle_export.compiler.filters import MAX_SHIFT, Filters

WORD = 2**32


class Folded(NamedTuple):
    """The output is `smmlar(gain * sum + start, mantissa, offset) >> shift`, clamped."""

    words: Array
    """[channel]: start, mantissa and offset."""
    shift: int


def fold(filters: Filters, gain: int) -> Folded | None:
    """None if some channel has no such constants."""
    if not filters.clamps_negatives or gain * filters.reach.max() >= 2**31:
        return None
    live = filters.reach > 0
    shift = min(MAX_SHIFT, gain.bit_length() - 2 - int(filters.shift[live].max(initial=-MAX_SHIFT)))
    channels = zip(filters.bias, filters.mantissa, -filters.shift, filters.reach, strict=True)
    words = []
    for channel in channels:
        if (found := _fold_channel(filters, gain, shift, *map(int, channel))) is None:
            return None
        words.append(found)
    return Folded(np.array(words), shift)


def _fold_channel(
    filters: Filters, gain: int, shift: int, bias: int, mantissa: int, bits: int, reach: int
) -> tuple[int, int, int] | None:
    (low, high), zero_point = filters.op.limits, filters.op.output.int8.zero_point
    levels = np.arange(low + 1, high + 1)
    # The least sum that gives each level. One out of reach only has to stay out of reach.
    halves = ((2 * (levels - zero_point) - 1) << (30 + bits)) - 2**30
    stairs = -(-halves // mantissa) - bias
    reached, missed = stairs <= reach, stairs > -reach
    targets = levels << (32 + shift)
    nearest = (mantissa << (shift + 1)) // (gain << bits) if reach else 0
    for slope in (nearest, nearest + 1):
        step = slope * gain
        least = (targets - step * np.maximum(stairs, -reach))[reached]
        beyond = (targets - step * np.minimum(stairs - 1, reach))[missed]
        end = int(beyond.min() if beyond.size else least.max(initial=0) + WORD)
        first = int(least.max(initial=end - WORD))
        if first >= end or slope >= 2**31:
            continue
        # start * slope + 2**31 + offset * 2**32 must lie from `first` up to `end`.
        start = _first_multiple(slope, WORD, (first - 2**31) % WORD, end - first)
        if start is not None:
            offset = -((start * slope + 2**31 - first) // WORD)
            largest = gain * reach + start
            if largest < 2**31 and largest * slope // WORD + abs(offset) + 1 < 2**31:
                return start, slope, offset
    return None


def _first_multiple(step: int, modulus: int, first: int, count: int) -> int | None:
    """The least n whose `n * step` is one of `count` residues from `first` on, by Euclid."""
    if first == 0 or first + count > modulus:
        return 0
    if step == 0:
        return None
    laps: int | None = 0
    if -first % step >= count:  # the first lap steps over them all
        laps = _first_multiple(modulus % step, step, -(first + count - 1) % step, count)
    return None if laps is None else -(-(first + laps * modulus) // step)
