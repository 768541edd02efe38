"""A change of rate, with a filter against aliasing, in constant memory."""

from collections.abc import Iterator

import soxr

from axle_core.arrays import Array
from axle_core.spool import parts


def resample(values: Array, from_hz: float, to_hz: float) -> Iterator[Array]:
    """Blocks of `values` about their mean, so that no offset makes the filter ring at the ends."""
    mean = sum(values[part].sum(dtype=float) for part in parts(values)) / len(values)
    stream = None if from_hz == to_hz else soxr.ResampleStream(from_hz, to_hz, 1, "float64")
    for part in parts(values):
        block = values[part].astype(float) - mean
        yield stream.resample_chunk(block, last=part.stop == len(values)) if stream else block
