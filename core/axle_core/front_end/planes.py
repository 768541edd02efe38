"""The int8 planes of a channel: the reference for the firmware's `front_end.c`."""

import numpy as np

from axle_core.arrays import Array
from axle_core.compiled import compiled_whole
from axle_core.front_end import STEPS_PER_UNIT
from axle_core.front_end.rhythm import (
    FINE_STEPS,
    PERIOD_BITS,
    average_revolutions,
    find_period,
    whiten,
)
from axle_core.front_end.scaling import normalise, octaves, root_mean_square

INT8_LIMIT, INT16_LIMIT = 127, 32767
# Each fact is (octaves(value) - centre) >> shift, which spreads its usual range over int8.
LEVEL, WHITENESS, PERIOD, COHERENCE = (352, 2), (336, 1), (512, 1), (448, 2)
FACTS = ("LEVEL", "WHITENESS", "PERIOD", "COHERENCE")


@compiled_whole
def _fact(value: int, scale: tuple[int, int]) -> int:
    centre, shift = scale
    return max(-INT8_LIMIT, min((octaves(max(value, 1)) - centre) >> shift, INT8_LIMIT))


@compiled_whole
def plain_planes(signals: Array, quietest: int, out: Array) -> None:
    """For each row: the waveform over its RMS, and the level."""
    for row in range(len(signals)):
        rms = max(root_mean_square(signals[row]), quietest)
        normalise(signals[row], rms, STEPS_PER_UNIT, INT8_LIMIT, out[row, 0])
        out[row, 1] = _fact(rms, LEVEL)


@compiled_whole
def add_rhythm_planes(
    signals: Array, quietest: int, expected: Array, settings: tuple[int, int, int, int], out: Array
) -> None:
    """The whitened waveform and its mean over revolutions. Three more facts join the level."""
    order, shortest, longest, reach = settings
    fine, white = np.empty(signals.shape[1]), np.empty(signals.shape[1], np.float32)
    for row in range(len(signals)):
        rms = max(root_mean_square(signals[row]), quietest)
        normalise(signals[row], rms, FINE_STEPS, INT16_LIMIT, fine)
        residual = whiten(fine, order)
        unpredicted = root_mean_square(residual)
        normalise(residual, unpredicted, STEPS_PER_UNIT, INT8_LIMIT, white)
        period, score = find_period(white, shortest, longest, expected[row])
        mean = average_revolutions(white, period, reach)
        out[row, 1, 1::4] = _fact(unpredicted, WHITENESS)
        out[row, 1, 2::4] = _fact(period, PERIOD)
        out[row, 1, 3::4] = _fact(score >> PERIOD_BITS, COHERENCE)
        out[row, 2] = white
        normalise(mean, root_mean_square(mean), STEPS_PER_UNIT, INT8_LIMIT, out[row, 3])
