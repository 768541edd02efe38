"""The spectrum of a channel, and that of its envelope, in which impacts show their repeat rate."""

import numpy as np
from scipy import signal

from axle_core.arrays import Array
from axle_core.spool import BLOCK_VALUES, parts

IMPACT_BAND_HZ = (100, 1000)  # above the bounce on the track, and within a node's band


def power_spectrum(stretches: list[Array], rate_hz: float) -> tuple[Array, Array]:
    """Frequencies, and Welch's density in g²/Hz over all the stretches."""
    segment = min(2 ** round(np.log2(rate_hz / 2)), max(map(len, stretches)))
    total, count = np.zeros(segment // 2 + 1), 0
    for values in stretches:
        for part in parts(values, rows=max(BLOCK_VALUES, segment)):
            if len(block := values[part]) >= segment:
                total += signal.welch(block, rate_hz, nperseg=segment)[1] * len(block)
                count += len(block)
    return np.fft.rfftfreq(segment, 1 / rate_hz), total / count


def envelope_spectrum(values: Array, rate_hz: float, speeds: Array | None) -> tuple[Array, Array]:
    """Frequencies at the mean speed, and amplitudes in g.

    With `speeds`, one for each sample, the envelope is first resampled to even steps of distance,
    so that a change of speed does not smear the lines.
    """
    frequency = np.fft.rfftfreq(len(values), 1 / rate_hz)
    low, high = IMPACT_BAND_HZ
    in_band = (frequency >= min(low, rate_hz / 8)) & (frequency <= high)
    envelope = np.abs(np.fft.ifft(2 * np.fft.rfft(values) * in_band, len(values)))
    if speeds is not None:
        distance = np.cumsum(speeds, dtype=float)
        envelope = np.interp(
            np.linspace(distance[0], distance[-1], len(values)), distance, envelope
        )
    power = signal.periodogram(envelope, rate_hz, "hann", 4 * len(values), scaling="spectrum")
    return power[0], np.sqrt(2 * power[1])
