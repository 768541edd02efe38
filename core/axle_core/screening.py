"""Which windows a model has no business judging: the reference for the node's `screening.c`."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from axle_core.arrays import Array
from axle_core.model import ModelCard

STANDING_BELOW_KMH = 5
SPEED_MARGIN = 1.25
# A wheel that rolls rings on the track and in its own modes, all within this band.
BAND_HZ = (25, 400)
SWAY_HZ = (0.5, 400)
BELOW_FROM_HZ, BELOW_SHARE = 5, 0.5
QUIETEST_G = 0.015
PARTS_OF_THE_BAND = 8
FLAT_WITHIN_DB, FILTERED_WITHIN_DB = 4.5, 3.3
IMPACT_KURTOSIS = 15
TONE_BINS, TONE_SHARE = 15, 0.99
MAINS_HZ, HUM_WIDTH_HZ, HUM_SHARE = (50, 60), 2.5, 0.9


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
    """The `Doubt` of each frame: the first that any of its channels raises."""
    signal = card.signal
    windows = signal.windows(frames).astype(np.float32) / signal.counts_per_g
    windows -= windows.mean(axis=2, keepdims=True)
    levels = windows.std(axis=2)
    tests = [
        (Doubt.TOO_LOUD, levels > card.known.loudest_g),
        (Doubt.TOO_QUIET, levels < card.known.quietest_g),
    ]
    if card.task != "classes":
        slowest, fastest = card.known.speeds_kmh
        speeds, has_lateral = speeds_kmh[:, None], signal.channels == 4
        tests = [
            (Doubt.STANDING, speeds < STANDING_BELOW_KMH),
            (Doubt.TOO_SLOW, speeds < slowest / SPEED_MARGIN),
            (Doubt.TOO_FAST, speeds > fastest * SPEED_MARGIN),
            *tests,
            *_by_spectrum(windows[:, :: 1 + has_lateral], signal.rate_hz, BAND_HZ),
            *(_by_spectrum(windows[:, 1::2], signal.rate_hz, SWAY_HZ) if has_lateral else ()),
        ]
    if card.task == "flat":
        kurtosis_times_power = np.square(np.square(windows)).mean(axis=2)
        tests.append((Doubt.IMPACTS, kurtosis_times_power > IMPACT_KURTOSIS * levels**4))
    tests.sort(key=lambda test: test[0])
    return np.select([test.any(axis=1) for _, test in tests], [d for d, _ in tests], Doubt.NONE)


class Bins(NamedTuple):
    """The roles of a window's frequencies."""

    in_band: Array
    below: Array
    hums: list[Array]
    """For each mains frequency, those near its harmonics."""
    parts: Array
    """The others in the band, as indices [parts, bins]."""

    @classmethod
    def of(cls, length: int, rate_hz: int, band_hz: tuple[float, float]) -> "Bins":
        hertz = np.fft.rfftfreq(length, 1 / rate_hz)
        in_band = (band_hz[0] <= hertz) & (hertz < min(band_hz[1], 0.4 * rate_hz))
        hums = [_near_harmonics(hertz, mains) for mains in MAINS_HZ]
        rest = np.flatnonzero(in_band & ~np.any(hums, axis=0))
        whole = rest[: len(rest) - len(rest) % PARTS_OF_THE_BAND]
        below = (hertz >= BELOW_FROM_HZ) & (hertz < band_hz[0])
        return cls(in_band, below, hums, whole.reshape(PARTS_OF_THE_BAND, -1))


def _by_spectrum(
    windows: Array, rate_hz: int, band_hz: tuple[float, float]
) -> list[tuple[Doubt, Array]]:
    length = windows.shape[2]
    # The taper is short, so that an impact near an edge still counts.
    taper = np.minimum(np.hanning(length) * 8, 1).astype(np.float32)
    power = 2 * np.square(np.abs(np.fft.rfft(windows * taper)) / length)
    in_band, below, hums, bins = Bins.of(length, rate_hz, band_hz)
    parts = power[..., bins].sum(axis=3)
    starts_high = (
        power[..., below].sum(2) * bins.shape[1] > BELOW_SHARE * parts[..., 0] * below.sum()
    )
    sums = np.cumsum(power, axis=2)
    strongest = (sums[..., TONE_BINS:] - sums[..., :-TONE_BINS]).max(axis=2)
    hum = np.max([power[..., near].sum(axis=2) for near in hums], axis=0)
    return [
        (Doubt.TOO_QUIET, power[..., in_band].sum(axis=2) < QUIETEST_G**2),
        (Doubt.ONLY_NOISE, _is_noise(10 * np.log10(parts + 1e-20), starts_high)),
        (Doubt.ONE_TONE, np.maximum(strongest / TONE_SHARE, hum / HUM_SHARE) > sums[..., -1]),
    ]


def _near_harmonics(hertz: Array, base_hz: float) -> Array:
    near: Array = np.abs(hertz - base_hz * np.maximum(1, (hertz / base_hz).round())) < HUM_WIDTH_HZ
    return near


def _is_noise(parts_db: Array, starts_high: Array) -> Array:
    """Level throughout, or falling from a level start or from below the band, as behind a filter.

    A rolling wheel's spectrum may fall throughout the band too, but first rises to it.
    """
    rise = (parts_db - np.minimum.accumulate(parts_db, axis=2)).max(axis=2)
    starts_level = np.ptp(parts_db[..., : PARTS_OF_THE_BAND // 2], axis=2) < FILTERED_WITHIN_DB
    filtered = (starts_level | starts_high) & (rise < FILTERED_WITHIN_DB)
    noise: Array = (np.ptp(parts_db, axis=2) < FLAT_WITHIN_DB) | filtered
    return noise
