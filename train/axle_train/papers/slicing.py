"""Paper 2's slices: two-step K-Means cuts each revolution into a `fault` and a `normal` part."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks, hilbert

from axle_core.arrays import Array
from axle_core.compiled import compiled

SEGMENT_S, SEGMENT_REVOLUTIONS = 0.5, 3  # the paper's records, or more where the train is slow
PEAK_SPACING = 0.8  # of a revolution; else the largest values would all be one impact's
LEAD = 1 / 16  # of a revolution, kept before its peak
SHORTEST_REVOLUTION = 12
REVOLUTIONS_AT_ONCE = 1024


class Slice(NamedTuple):
    start: int
    stop: int
    part: str
    """`fault` or `normal`: where it was cut, whatever the wheel is like."""
    mean_g: float
    fft_g: float
    envelope_g: float
    envelope_share: float


@compiled
def two_means(values: Array) -> Array:
    """Which values are in the upper of two clusters. In one dimension K-Means is exact."""
    ordered = np.sort(values)
    if len(ordered) < 2 or ordered[0] == ordered[-1]:
        return np.ones(len(values), np.bool_)
    below = np.arange(1, len(ordered))
    separation = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * below[::-1])
    upper: Array = values > ordered[separation.argmax()]
    return upper


@compiled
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
    revolutions = _revolutions(values, rate_hz, revolution)
    while batch := list(islice(revolutions, REVOLUTIONS_AT_ONCE)):
        yield from _describe(*zip(*batch, strict=True))


def _revolutions(values: Array, rate_hz: float, revolution: float) -> Iterator[tuple[int, Array]]:
    """Each with its start."""
    length, lead = round(revolution), round(LEAD * revolution)
    step = max(round(SEGMENT_S * rate_hz), SEGMENT_REVOLUTIONS * length)
    for offset in range(0, len(values) - length + 1, step):
        segment = values[offset : offset + step + length].astype(float)
        segment -= segment.mean()
        for start in _impacts(segment[:step], revolution) - lead:
            if 0 <= start <= len(segment) - length:
                yield offset + int(start), segment[start : start + length]


def _impacts(segment: Array, revolution: float) -> Array:
    high, low = outliers(segment)
    signed = segment if not len(low) or segment[high].mean() >= -segment[low].mean() else -segment
    peaks, _ = find_peaks(signed, distance=PEAK_SPACING * revolution)
    return np.sort(peaks[np.argsort(-signed[peaks])[: round(len(segment) / revolution)]])


def _describe(starts: Sequence[int], revolutions: Sequence[Array]) -> Iterator[Slice]:
    cuts, pieces = list(map(cut_revolution, revolutions)), list[Array]()
    for revolution, (fault, normal) in zip(revolutions, cuts, strict=True):
        # For its envelope share, the normal part is cut again in the same way.
        calm = revolution[normal]
        pieces += [revolution[fault], calm, *(calm[cut] for cut in cut_revolution(calm))]
    features = _features(pieces).reshape(len(cuts), 4, -1).tolist()
    for start, (fault, normal), rows in zip(starts, cuts, features, strict=True):
        of_fault, of_normal, of_its_peak, of_its_rest = rows
        yield _slice(start, fault, "fault", of_fault, _share(of_fault, of_normal))
        yield _slice(start, normal, "normal", of_normal, _share(of_its_peak, of_its_rest))


def _slice(start: int, span: slice, part: str, features: list[float], share: float) -> Slice:
    return Slice._make((start + int(span.start), start + int(span.stop), part, *features, share))


def _share(loud: list[float], quiet: list[float]) -> float:
    """Of the envelope spectrum, which is the last feature."""
    return 1 - quiet[-1] / loud[-1] if loud[-1] else 0.0


def _features(pieces: Sequence[Array]) -> Array:
    """Each one's mean, mean spectrum and mean envelope spectrum. Those of a length go together."""
    lengths, features = np.array(list(map(len, pieces))), np.empty((len(pieces), 3))
    for length in np.unique(lengths):
        places = np.flatnonzero(lengths == length)
        alike = np.array([pieces[place] for place in places.tolist()])
        spectra = np.abs(np.fft.fft([alike, np.abs(hilbert(alike))])).mean(axis=2) / length
        features[places] = np.column_stack([alike.mean(axis=1), *spectra])
    return features
