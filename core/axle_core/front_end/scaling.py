"""From wide integers to int8: the reference for the firmware's `scaling.h`."""

import math

from axle_core.arrays import Array
from axle_core.compiled import compiled_whole

STEPS_PER_OCTAVE = 32


@compiled_whole
def root_mean_square(values: Array) -> int:
    squares = 0
    for i in range(len(values)):
        squares += values[i] * values[i]
    mean = squares // len(values)
    root = int(math.sqrt(mean))
    return max(1, root - (root * root > mean))


@compiled_whole
def normalise(values: Array, rms: int, steps: int, limit: int, out: Array) -> None:
    """Write `values` with `steps` to the RMS, rounded away from zero."""
    for i in range(len(values)):
        size = min(int((abs(values[i]) * float(steps) + rms // 2) / rms), limit)
        out[i] = -size if values[i] < 0 else size


@compiled_whole
def octaves(value: int) -> int:
    """log2 of a positive number in `STEPS_PER_OCTAVE`, linear within each octave."""
    octave = 0
    while value >> (octave + 1):
        octave += 1
    return (octave - 1) * STEPS_PER_OCTAVE + (value * STEPS_PER_OCTAVE >> octave)
