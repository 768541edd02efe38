"""A change of rate, with a filter against aliasing, in constant memory."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from axle_core.arrays import Array
from axle_core.spool import parts

TRUSTED_BAND = 0.4  # of a recording's rate, which is where loggers put their filter


def resample(values: Array, from_hz: float, to_hz: float) -> Iterator[Array]:
    """Blocks of `values` about their mean, so that no offset makes the filter ring at the ends."""
    mean = sum(values[part].sum(dtype=float) for part in parts(values)) / len(values)
    blocks: Iterable[Array] = (values[part].astype(float) - mean for part in parts(values))
    if from_hz == to_hz:
        yield from blocks
        return
    stream = soxr.ResampleStream(from_hz, to_hz, 1, "float64")
    yield from map(stream.resample_chunk, _low_passed(blocks) if from_hz < to_hz else blocks)
    yield stream.resample_chunk(np.empty(0), last=True)


def _low_passed(blocks: Iterable[Array]) -> Iterator[Array]:
    """The top of the band may hold aliases, and interpolating it would ring before each impact."""
    from scipy.signal import butter, sosfilt  # takes half a second to import

    sections = butter(6, TRUSTED_BAND, fs=1, output="sos")
    state = np.zeros((len(sections), 2))
    for block in blocks:
        filtered, state = sosfilt(sections, block, zi=state)
        yield filtered
