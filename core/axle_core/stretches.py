"""The sound parts of channels that were recorded together, as a model's sensors would give them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from axle_core.arrays import Array
from axle_core.errors import InputError
from axle_core.front_end import Signal
from axle_core.recording import MIN_MODEL_RATE_HZ, Recording
from axle_core.recording.defects import sound_stretches
from axle_core.recording.resampling import resample
from axle_core.spool import Spool, parts, release

COUNTS_IN_MEMORY = 32 << 20
SPEED_TOLERANCE = 0.06
USUAL_RADII_M = (0.33, 0.55)
FRAMES_PER_BATCH = 256
UNKNOWN_SPEED = math.nan

Source = tuple[Recording, str]
"""A recording, and one of its channels."""


@dataclass(frozen=True)
class Stretch:
    counts: list[Array]
    """For each channel, about its mean."""
    start_s: float
    remaining_s: float
    """Of the recording, after it."""
    speeds_kmh: Array
    """For each whole window. NaN where it is not known."""
    wheel_radius_m: float | None

    def __len__(self) -> int:
        return len(self.counts[0])

    def frames(self, signal: Signal) -> Iterator[Array]:
        """Its consecutive windows, in batches. What is left over is dropped."""
        for part in parts(self.speeds_kmh, rows=FRAMES_PER_BATCH):
            samples = slice(part.start * signal.window, part.stop * signal.window)
            windows = np.stack([c[samples].reshape(-1, signal.window) for c in self.counts], axis=1)
            yield signal.frames(windows, self.expected_periods(signal, self.speeds_kmh[part]))
            for counts in self.counts:
                release(counts)

    def expected_periods(self, signal: Signal, speeds_kmh: Array) -> Array:
        """The shortest and longest revolution at each speed, in samples. Zeros for no speed."""
        radii = [self.wheel_radius_m] * 2 if self.wheel_radius_m else USUAL_RADII_M
        lengths = 2 * np.pi * np.multiply(radii, [1 - SPEED_TOLERANCE, 1 + SPEED_TOLERANCE])
        periods = lengths * signal.rate_hz * 3.6 / np.maximum(speeds_kmh[:, None], 1)
        return np.nan_to_num(periods).round().clip(0, 32767).astype(np.int16)


def common_stretches(sources: Sequence[Source], signal: Signal) -> list[Stretch]:
    """Those of a window or more in which no source has a defect."""
    first, first_channel = sources[0]
    if first.rate_hz < MIN_MODEL_RATE_HZ:
        raise InputError(
            f"{first.path} is sampled at {first.rate_hz:g} Hz, too slowly to show an impact. "
            f"Give at least {MIN_MODEL_RATE_HZ} Hz, and best {signal.rate_hz}."
        )
    for recording, _ in sources:
        if not math.isclose(recording.rate_hz, first.rate_hz, rel_tol=1e-5):
            raise InputError(
                f"{first.path} and {recording.path} are of one axle, but not of one rate. "
                "Mend the manifest."
            )
    channels = [recording.channels[channel] for recording, channel in sources]
    defects = [spans for r, channel in sources for spans in r.surveys[channel].defects.values()]
    shortest = first.samples_in(signal.window_s)
    spans = sound_stretches(defects, min(map(len, channels)), shortest)
    counts = [
        _to_counts([values[span] for span in spans], first.rate_hz, signal) for values in channels
    ]
    return [
        Stretch(
            list(lanes),
            first.timelines[first_channel].seconds(span.start),
            (len(channels[0]) - span.stop) / first.rate_hz,
            _window_speeds(first, first_channel, span, len(lanes[0]) // signal.window, signal),
            first.wheel_radius_m,
        )
        for span, *lanes in zip(spans, *counts, strict=True)
    ]


def _to_counts(stretches: list[Array], rate_hz: float, signal: Signal) -> list[Array]:
    spool, ends = Spool(COUNTS_IN_MEMORY), []
    for values in stretches:
        for block in resample(values, rate_hz, signal.rate_hz):
            spool.append(signal.to_counts(block))
        ends.append(spool.length)
    return np.split(spool.finish(), ends)[:-1]


def _window_speeds(
    recording: Recording, channel: str, span: slice, windows: int, signal: Signal
) -> Array:
    trace = recording.timelines[channel].speeds_kmh
    if trace is None:
        return np.full(
            windows, UNKNOWN_SPEED if recording.speed_kmh is None else recording.speed_kmh, float
        )
    edges = span.start + (np.arange(windows + 1) * signal.window_s * recording.rate_hz).astype(int)
    speeds = np.full(windows, UNKNOWN_SPEED)
    for part in parts(speeds, rows=FRAMES_PER_BATCH):
        readings = np.abs(trace[edges[part.start] : edges[part.stop]], dtype=float)
        starts, known = edges[part] - edges[part.start], np.isfinite(readings)
        counts = np.add.reduceat(known, starts)
        np.divide(
            np.add.reduceat(np.where(known, readings, 0), starts),
            counts,
            speeds[part],
            where=counts > 0,
        )
        release(trace)
    return speeds
