"""Paper 2's slices: two-step K-Means cuts each revolution into a `fault` and a `normal` part."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks, hilbert

from axle_core.arrays import Array

SEGMENT_S, SEGMENT_REVOLUTIONS = 0.5, 3  # the paper's records, or more where the train is slow
PEAK_SPACING = 0.8  # of a revolution; else the largest values would all be one impact's
LEAD = 1 / 16  # of a revolution, kept before its peak
SHORTEST_REVOLUTION = 12


class Slice(NamedTuple):
    start: int
    stop: int
    part: str
    """`fault` or `normal`: where it was cut, whatever the wheel is like."""
    mean_g: float
    fft_g: float
    envelope_g: float
    envelope_share: float


def two_means(values: Array) -> Array:
    """Which values are in the upper of two clusters. In one dimension K-Means is exact."""
    ordered = np.sort(values)
    if len(ordered) < 2 or ordered[0] == ordered[-1]:
        return np.ones(len(values), bool)
    below = np.arange(1, len(ordered))
    separation = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * below[::-1])
    upper: Array = values > ordered[separation.argmax()]
    return upper


def outliers(values: Array) -> tuple[Array, Array]:
    """The places of the large values above the rest, and of those below."""
    upper = two_means(values)
    high, low = np.flatnonzero(upper), np.flatnonzero(~upper)
    return high[two_means(values[high])], low[two_means(-values[low])]


def cut_revolution(values: Array) -> tuple[slice, slice]:
    """The fault's part, of at most a quarter, and the last two thirds."""
    sets = [places for places in outliers(values) if len(places)]
    start = min(min(places[0] for places in sets), len(values) - 2)
    stop = min(min(places[-1] for places in sets) + 1, start + len(values) // 4)
    return slice(start, max(stop, start + 2)), slice(len(values) // 3, len(values))


def find_slices(values: Array, rate_hz: float, revolution: float) -> Iterator[Slice]:
    """`values` are in g, and a `revolution` in samples."""
    length, lead = round(revolution), round(LEAD * revolution)
    step = max(round(SEGMENT_S * rate_hz), SEGMENT_REVOLUTIONS * length)
    for offset in range(0, len(values) - length + 1, step):
        segment = values[offset : offset + step + length].astype(float)
        segment -= segment.mean()
        for start in _impacts(segment[:step], revolution) - lead:
            if 0 <= start <= len(segment) - length:
                yield from _describe(segment[start : start + length], offset + int(start))


def _impacts(segment: Array, revolution: float) -> Array:
    high, low = outliers(segment)
    signed = segment if not len(low) or segment[high].mean() >= -segment[low].mean() else -segment
    peaks, _ = find_peaks(signed, distance=PEAK_SPACING * revolution)
    return np.sort(peaks[np.argsort(-signed[peaks])[: round(len(segment) / revolution)]])


def _describe(revolution: Array, offset: int) -> Iterator[Slice]:
    fault, normal = cut_revolution(revolution)
    # For its envelope share, the normal part is cut again in the same way.
    for part, span, whole in (("fault", fault, revolution), ("normal", normal, revolution[normal])):
        values = revolution[span]
        loud, calm = (_mean_envelope_spectrum(whole[cut]) for cut in cut_revolution(whole))
        yield Slice(
            offset + int(span.start),
            offset + int(span.stop),
            part,
            float(values.mean()),
            _mean_spectrum(values),
            _mean_envelope_spectrum(values),
            (loud - calm) / loud if loud else 0.0,
        )


def _mean_spectrum(values: Array) -> float:
    return float(np.abs(np.fft.fft(values)).mean() / len(values))


def _mean_envelope_spectrum(values: Array) -> float:
    return _mean_spectrum(np.abs(hilbert(values)))
