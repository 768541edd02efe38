"""Whitening, the wheel's period, and the mean over revolutions: the reference for `rhythm.c`.

A flat and the roughness that hides it ring the same resonances. Predicting each sample from those
before it undoes them, and leaves a short pulse in white noise. Averaging over revolutions then
removes the rail's share of that noise.
"""

import numpy as np

from axle_core.arrays import Array
from axle_core.compiled import compiled_whole

FINE_STEPS = 256  # to the RMS, of the signal that is whitened
PREDICTOR_BITS = 20
RESIDUAL_BITS = 4  # kept below a fine step
NOISE_FLOOR_BITS = 13  # no band is raised from over 39 dB below the whole
LARGEST_TAP, LARGEST_RESIDUAL = 128 << PREDICTOR_BITS, 1 << 24  # so that no input can overflow
PERIOD_BITS = 8  # a period is in 256ths of a sample
PHASES, PHASE_TAPS, PHASE_BITS = 4, 6, 10  # a delay is in quarters of a sample
EXPECTED_FAVOUR = 3
PHASE_LEAD = PHASE_TAPS // 2 - 1

_offsets = np.arange(PHASE_TAPS) - PHASE_LEAD - np.arange(PHASES)[:, None] / PHASES
_tapered = np.sinc(_offsets) * np.cos(np.pi * _offsets / (PHASE_TAPS + 2))
PHASE_FILTERS = np.round(_tapered * 2**PHASE_BITS).astype(np.int32)


@compiled_whole
def correlate(values: Array, lags: int) -> Array:
    """`values` are floats wide enough for the sum of their squares."""
    sums = np.zeros(lags, np.int64)
    for lag in range(min(lags, len(values))):
        earlier, later = values[: len(values) - lag], values[lag:]
        total = values.dtype.type(0)
        for i in range(len(later)):
            total += earlier[i] * later[i]
        sums[lag] = total
    return sums


@compiled_whole
def whiten(fine: Array, order: int) -> Array:
    """What a linear predictor of this order, fitted by Levinson's recursion, fails to predict."""
    lagged = correlate(fine, order + 1)
    one = 1 << PREDICTOR_BITS
    error = lagged[0] + (lagged[0] >> NOISE_FLOOR_BITS) + 1
    taps = np.zeros(order + 1, np.int64)
    taps[0] = one
    for step in range(1, order + 1):
        miss = (taps[:step] * lagged[step:0:-1]).sum()
        reflection = -np.sign(miss) * min(abs(miss) // error, one - 1)
        # Rounded, because the bias of truncation alone would derail a slow, pure tone.
        taps[1 : step + 1] += (reflection * taps[:step][::-1] + one // 2) >> PREDICTOR_BITS
        taps.clip(-LARGEST_TAP, LARGEST_TAP, taps)
        error = max(
            1, error - (error * (reflection * reflection >> PREDICTOR_BITS) >> PREDICTOR_BITS)
        )
    sums = np.zeros(len(fine))
    settled = sums[order:]
    for lag in range(order + 1):
        earlier, tap = fine[order - lag : len(fine) - lag], np.float64(taps[lag])
        for i in range(len(settled)):
            settled[i] += tap * earlier[i]
    residual: Array = sums.astype(np.int64) >> (PREDICTOR_BITS - RESIDUAL_BITS)
    return residual.clip(-LARGEST_RESIDUAL, LARGEST_RESIDUAL)


@compiled_whole
def _quarters(period: int, revolutions: int) -> int:
    return (period * revolutions * PHASES + (1 << PERIOD_BITS - 1)) >> PERIOD_BITS


@compiled_whole
def find_period(white: Array, shortest: int, longest: int, expected: Array) -> tuple[int, int]:
    """The period whose multiples correlate best, and the square of that score.

    One within the `expected` range is favoured, but a wrong speed does not hide a clear rhythm.
    """
    lagged = correlate(white, longest + PHASE_TAPS)
    between = np.zeros((longest + 1) * PHASES, np.int64)
    for lag in range(shortest, longest + 1):
        for phase in range(PHASES):
            total = 0
            for tap in range(PHASE_TAPS):
                total += PHASE_FILTERS[phase, tap] * lagged[lag - PHASE_LEAD + tap]
            between[lag * PHASES + phase] = total >> PHASE_BITS
    period = best_period = shortest << PERIOD_BITS
    best = best_favour = 1
    while period <= longest << PERIOD_BITS:
        total, overlap = 0, 0
        for revolutions in range(1, (longest << PERIOD_BITS) // period + 1):
            delay = _quarters(period, revolutions)
            total += between[delay]
            overlap += len(white) - delay // PHASES
        favour = EXPECTED_FAVOUR if expected[0] <= period >> PERIOD_BITS <= expected[1] else 1
        if total > 0 and favour * total * total > (best + 1) * overlap:
            best_period, best, best_favour = period, favour * total * total // overlap, favour
        period += max(1, period // (2 * longest))  # moves the last multiple by half a sample
    return best_period, best // best_favour


@compiled_whole
def average_revolutions(white: Array, period: int, reach: int) -> Array:
    """Each sample's mean with those whole periods away, up to `reach` and within the window."""
    length = len(white)
    sums, counts = white * np.float32(1 << PHASE_BITS), np.ones(length, np.float32)
    most = max(1, (reach << PERIOD_BITS) // period)
    for revolutions in range(-most, most + 1):
        delay = np.sign(revolutions) * _quarters(period, abs(revolutions))
        first, taps = delay // PHASES - PHASE_LEAD, PHASE_FILTERS[delay % PHASES]
        start, stop = max(0, -first), min(length, length - first - PHASE_TAPS + 1)
        if revolutions and start < stop:
            counts[start:stop] += 1
            reached = sums[start:stop]
            for tap in range(PHASE_TAPS):
                source, weight = white[start + first + tap :], np.float32(taps[tap])
                for i in range(len(reached)):
                    reached[i] += weight * source[i]
    means: Array = (sums.astype(np.float64) / counts).astype(np.int64)
    return means
