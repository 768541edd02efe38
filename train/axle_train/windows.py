"""Training windows, drawn from anywhere in the examples and seen through other sensors."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft

from axle_core.arrays import Array
from axle_core.front_end import Signal
from axle_core.stretches import UNKNOWN_SPEED
from axle_train.examples import Example

VIEW_NOISE = 0.04  # at most, of the window's RMS
GAIN_OCTAVES = 0.1
COLOUR_POINTS, COLOUR_OCTAVES, COLOUR_RADIANS = 8, 0.08, 0.25
WITHOUT_SPEED_SHARE = 0.5
SIGNS = np.array([1, -1], np.float32)


class Batch(NamedTuple):
    frames: Array
    labels: Array
    sizes_mm: Array


class Windows:
    """The classes are equally likely, and within a class all its windows."""

    def __init__(self, examples: list[Example], signal: Signal) -> None:
        self.signal = signal
        pairs = [(s, example) for example in examples for s in example.subject.stretches]
        self.stretches = [stretch for stretch, _ in pairs]
        self.labels = np.array([example.label for _, example in pairs])
        self.sizes_mm = np.array([example.size_mm for _, example in pairs], np.float32)
        lengths = np.array([len(stretch) for stretch in self.stretches])
        shares = lengths / np.bincount(self.labels, lengths)[self.labels]
        self.cumulative_shares = np.cumsum(shares) / shares.sum()
        self.per_epoch = math.ceil(lengths.sum() / signal.window)

    def draw(self, rng: Generator, count: int) -> Batch:
        """Some come without their speed, so that the model does not lean on it."""
        signal = self.signal
        chosen = np.searchsorted(self.cumulative_shares[:-1], rng.random(count))
        windows, periods = [], []
        for index, place, with_speed in zip(chosen, *rng.random((2, count)), strict=True):
            stretch = self.stretches[index]
            start = int(place * (len(stretch) - signal.window + 1))
            windows.append([counts[start : start + signal.window] for counts in stretch.counts])
            speed = stretch.speeds_kmh[start // signal.window]
            speed = speed if with_speed > WITHOUT_SPEED_SHARE else UNKNOWN_SPEED
            periods.append(stretch.expected_periods(signal, np.array([speed])))
        frames = signal.frames(np.array(windows), np.concatenate(periods))
        return Batch(frames, self.labels[chosen], self.sizes_mm[chosen])


class FixedWindows:
    """Just these windows, as in the paper."""

    def __init__(self, batch: Batch, signal: Signal) -> None:
        self.batch, self.signal, self.per_epoch = batch, signal, len(batch.labels)

    def draw(self, rng: Generator, count: int) -> Batch:
        chosen = rng.integers(self.per_epoch, size=count)
        return Batch(*(part[chosen] for part in self.batch))


Source = Windows | FixedWindows


def with_noise(rng: Generator, signal: Signal, frames: Array) -> Array:
    windows = signal.windows(frames).astype(np.float32)
    spread = windows.std(axis=2, keepdims=True) * rng.random((*windows.shape[:2], 1), np.float32)
    return signal.refilled(
        frames, windows + VIEW_NOISE * spread * rng.standard_normal(windows.shape, np.float32)
    )


def with_other_sensors(rng: Generator, signal: Signal, frames: Array) -> Array:
    """The same frames, as if from a slightly different vehicle and sensor."""
    windows: Array = signal.windows(frames).astype(np.float32)
    if signal.channels == 1:
        windows = _coloured(rng, windows) * rng.choice(SIGNS, (len(frames), 1, 1))
    else:
        windows = _mirrored(rng, windows)
    windows *= 2 ** rng.uniform(-GAIN_OCTAVES, GAIN_OCTAVES, (*windows.shape[:2], 1))
    return signal.refilled(frames, windows)


def _coloured(rng: Generator, windows: Array) -> Array:
    """Through a random smooth filter, so that no run is known by its resonances."""
    spectra = fft.rfft(windows)
    knots = np.linspace(0, spectra.shape[2] - 1, COLOUR_POINTS)
    bins = np.arange(spectra.shape[2])
    tents = np.maximum(0, 1 - np.abs(bins - knots[:, None]) / knots[1]).astype(np.float32)
    gains, phases = rng.standard_normal((2, len(windows), 1, COLOUR_POINTS), np.float32) @ tents
    phases *= COLOUR_RADIANS * np.minimum(bins / knots[1], 1, dtype=np.float32)
    coloured: Array = fft.irfft(
        spectra * np.exp2(COLOUR_OCTAVES * gains) * (np.cos(phases) + 1j * np.sin(phases))
    )
    return coloured


def _mirrored(rng: Generator, windows: Array) -> Array:
    """Half of the wheelsets with left and right exchanged, which reverses the lateral axis."""
    sides = windows.reshape(len(windows), 2, -1, windows.shape[2])
    mirror = sides[:, ::-1] * SIGNS[: sides.shape[2], None]
    return np.where(rng.random((len(windows), 1, 1, 1)) < 0.5, mirror, sides).reshape(windows.shape)
