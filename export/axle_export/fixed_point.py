"""TFLite Micro's fixed-point arithmetic, rounding for rounding, on int64 arrays of int32 values."""

import math
from typing import NamedTuple, Self

import numpy as np

from axle_core.arrays import Array

INT32_MAX = 2**31 - 1


class Multiplier(NamedTuple):
    """The real number `mantissa * 2^(shift - 31)`."""

    mantissa: int
    shift: int

    @classmethod
    def of(cls, real: float) -> Self:
        fraction, shift = math.frexp(real)
        mantissa = math.floor(fraction * 2**31 + 0.5)
        if mantissa == 2**31:
            mantissa, shift = 2**30, shift + 1
        return cls(mantissa, shift) if shift >= -31 else cls(0, 0)


def wrap(values: Array) -> Array:
    """Overflow as int32 does. TFLM's kernels do, on tensors whose range has collapsed."""
    return values.astype(np.int32).astype(np.int64)


def high_product(left: Array | int, right: Array | int) -> Array:
    """The product of two Q31 numbers, with halves rounded up."""
    product: Array = (np.multiply(left, right, dtype=np.int64) + 2**30) >> 31
    return product


def shift_right(values: Array, bits: Array | int) -> Array:
    """Divide by 2^bits, with halves rounded away from zero."""
    half = np.left_shift(1, bits, dtype=np.int64) >> 1
    quotient: Array = np.sign(values) * ((np.abs(values) + half) >> bits)
    return quotient


def rescale(values: Array, mantissa: Array | int, shift: Array | int) -> Array:
    """Multiply by a `Multiplier`, or by one for each channel."""
    raised = wrap(values.astype(np.int64) << np.maximum(shift, 0))
    return shift_right(high_product(raised, mantissa), np.maximum(np.negative(shift), 0))


def logistic(values: Array) -> Array:
    """1 / (1 + e^-x) from Q4.27 to Q31, by the steps that gemmlowp takes."""
    positive = _reciprocal_of_one_plus(_exp_of_negative(-np.abs(values)))
    return np.select([values > 0, values < 0], [positive, INT32_MAX - positive], 2**30)


def _fixed(real: float, fraction_bits: int = 31) -> int:
    return round(math.ldexp(real, fraction_bits))


def _exp_of_negative(values: Array) -> Array:
    """A Taylor series about -1/8 for the last quarter, then a factor for each higher bit."""
    quarter = 1 << 25
    last_quarter = (values & (quarter - 1)) - quarter
    x = (last_quarter << 4) + (1 << 28)
    square = high_product(x, x)
    higher = shift_right(high_product(square, square), 2) + high_product(square, x)
    series = x + shift_right(high_product(higher, _fixed(1 / 3)) + square, 1)
    centre = _fixed(math.exp(-1 / 8))
    result = centre + high_product(centre, series)
    for exponent in range(-2, 4):
        bit_set = (last_quarter - values) >> (27 + exponent) & 1
        result = np.where(bit_set, high_product(result, _fixed(math.exp(-(2**exponent)))), result)
    return result


def _reciprocal_of_one_plus(values: Array) -> Array:
    """Three Newton-Raphson steps in Q2.29."""
    half_denominator = (values + INT32_MAX + 1) >> 1
    x = _fixed(48 / 17, 29) + high_product(half_denominator, _fixed(-32 / 17, 29))
    for _ in range(3):
        x = x + (high_product(x, (1 << 29) - high_product(half_denominator, x)) << 2)
    doubled: Array = np.minimum(x << 1, INT32_MAX)
    return doubled
