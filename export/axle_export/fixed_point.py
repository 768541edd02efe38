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


def round_half_away(values: Array) -> Array:
    rounded: Array = np.copysign(np.floor(np.abs(values, dtype=float) + 0.5), values)
    return rounded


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
    positive = reciprocal_of_one_plus(exp_of_negative(-np.abs(values), 27))
    return np.select([values > 0, values < 0], [positive, INT32_MAX - positive], 2**30)


def tanh(values: Array) -> Array:
    """2 / (1 + e^-2x) - 1 from Q4.27 to Q31. Read as Q5.26, the same bits are 2x."""
    quotient = _two_over_one_plus(exp_of_negative(-np.abs(values), 26))
    signed: Array = np.sign(values) * np.minimum((quotient - (1 << 29)) << 2, INT32_MAX)
    return signed


def exp_of_negative(values: Array, fraction_bits: int) -> Array:
    """To Q31: a Taylor series about -1/8 for the last quarter, then a factor per higher bit."""
    quarter = 1 << (fraction_bits - 2)
    last_quarter = (values & (quarter - 1)) - quarter
    x = (last_quarter << (31 - fraction_bits)) + (1 << 28)
    square = high_product(x, x)
    higher = shift_right(high_product(square, square), 2) + high_product(square, x)
    series = x + shift_right(high_product(higher, _fixed(1 / 3)) + square, 1)
    centre = _fixed(math.exp(-1 / 8))
    result = centre + high_product(centre, series)
    for exponent in range(-2, 31 - fraction_bits):
        bit_set = (last_quarter - values) >> (fraction_bits + exponent) & 1
        result = np.where(bit_set, high_product(result, _fixed(math.exp(-(2**exponent)))), result)
    return np.where(values == 0, INT32_MAX, result)


def reciprocal_of_one_plus(values: Array) -> Array:
    """From Q31 to Q31."""
    doubled: Array = np.minimum(_two_over_one_plus(values) << 1, INT32_MAX)
    return doubled


def _two_over_one_plus(values: Array) -> Array:
    """From Q31 to Q2.29, in three Newton-Raphson steps."""
    half_denominator = (values + INT32_MAX + 1) >> 1
    x = _fixed(48 / 17, 29) + high_product(half_denominator, _fixed(-32 / 17, 29))
    for _ in range(3):
        x = x + (high_product(x, (1 << 29) - high_product(half_denominator, x)) << 2)
    return x


def _fixed(real: float, fraction_bits: int = 31) -> int:
    return round(math.ldexp(real, fraction_bits))
