"""Which windows a model has no business judging."""

from enum import IntEnum

import numpy as np

from axle_core.arrays import Array
from axle_core.model import ModelCard

STANDING_BELOW_KMH = 5
SPEED_MARGIN = 1.25
# A wheel that rolls rings on the track and in its own modes, all within this band.
BAND_HZ = (25, 400)
QUIETEST_G = 0.015
PARTS_OF_THE_BAND = 8
FLAT_WITHIN_DB = 4.5
IMPACT_KURTOSIS = 15
TONE_BINS, TONE_SHARE = 15, 0.99


class Doubt(IntEnum):
    """A window with `IMPACTS` is judged, but a wheel with hardly any other is not cleared."""

    NONE, STANDING, TOO_SLOW, TOO_FAST, TOO_LOUD, TOO_QUIET, ONLY_NOISE, ONE_TONE, IMPACTS = range(
        9
    )

    @property
    def reason(self) -> str:
        return {
            Doubt.STANDING: "the train is standing",
            Doubt.TOO_SLOW: "the train is slower than any that the model knows",
            Doubt.TOO_FAST: "the train is faster than any that the model knows",
            Doubt.TOO_LOUD: "the signal is louder than any that the model knows; check the unit",
            Doubt.TOO_QUIET: "the signal is too quiet for a rolling axle box; check the unit",
            Doubt.ONLY_NOISE: "the signal is only noise, as from a standing train or a loose cable",
            Doubt.ONE_TONE: "the signal is a single tone, as from hum or a calibrator",
            Doubt.IMPACTS: "it has strong impacts throughout, though not those of a known flat",
        }[self]


def screen(card: ModelCard, frames: Array, speeds_kmh: Array) -> Array:
    """The `Doubt` of each frame. With several channels, that of the first which has one."""
    signal = card.signal
    windows = signal.windows(frames).astype(np.float32) / signal.counts_per_g
    windows -= windows.mean(axis=2, keepdims=True)
    tests = {Doubt.TOO_LOUD: windows.std(axis=2) > card.known.loudest_g}
    if card.task != "classes":
        slowest, fastest = card.known.speeds_kmh
        speeds = speeds_kmh[:, None]
        by_speed = {
            Doubt.STANDING: speeds < STANDING_BELOW_KMH,
            Doubt.TOO_SLOW: speeds < slowest / SPEED_MARGIN,
            Doubt.TOO_FAST: speeds > fastest * SPEED_MARGIN,
        }
        vertical = windows[:, :: 2 if signal.channels == 4 else 1]
        tests = by_speed | tests | _by_spectrum(vertical, signal.rate_hz)
    if card.task == "flat":
        squares = np.square(windows)
        tests[Doubt.IMPACTS] = (
            np.square(squares).mean(axis=2) > IMPACT_KURTOSIS * squares.mean(axis=2) ** 2
        )
    return np.select([test.any(axis=1) for test in tests.values()], list(tests), Doubt.NONE)


def _by_spectrum(windows: Array, rate_hz: int) -> dict[Doubt, Array]:
    length = windows.shape[2]
    # The taper is short, so that an impact near an edge still counts.
    taper = np.minimum(np.hanning(length) * 8, 1).astype(np.float32)
    power = 2 * np.square(np.abs(np.fft.rfft(windows * taper)) / length)
    low, high = (
        round(hz * length / rate_hz) for hz in (BAND_HZ[0], min(BAND_HZ[1], 0.4 * rate_hz))
    )
    band = power[..., low : high - (high - low) % PARTS_OF_THE_BAND]
    parts = band.reshape(*band.shape[:2], PARTS_OF_THE_BAND, -1).sum(axis=3)
    sums = np.cumsum(power, axis=2)
    strongest = (sums[..., TONE_BINS:] - sums[..., :-TONE_BINS]).max(axis=2)
    return {
        Doubt.TOO_QUIET: parts.sum(axis=2) < QUIETEST_G**2,
        Doubt.ONLY_NOISE: parts.max(axis=2) < parts.min(axis=2) * 10 ** (FLAT_WITHIN_DB / 10),
        Doubt.ONE_TONE: strongest > TONE_SHARE * sums[..., -1],
    }
