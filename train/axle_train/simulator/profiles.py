"""Profiles of the material missing from a surface, and their roughness."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft

from axle_core.arrays import Array
from axle_train.simulator.settings import RoughnessSettings

MICRON = 1e-6
KNEE_WAVELENGTH_M = 0.0315
LONGEST_WAVELENGTH_M = 25.0
THIRD_OCTAVES = np.arange(-3, 3, 0.1)  # in decades of wavelength above the knee


class Profile(NamedTuple):
    """Heights at even steps along a closed path."""

    heights: Array
    length: float


class Finish(NamedTuple):
    """The roughness spectrum of a surface, and the contact patch that smooths it."""

    level_db: float = 0.0
    slope_db_per_decade: float = 20.0
    patch_half_length: float = 6e-3

    def roughness(self, rng: Generator, points: int, length: float) -> Array:
        """A periodic profile, with third-octave levels `level_db` above about ISO 3095's limit."""
        slopes = np.where(THIRD_OCTAVES > 0, self.slope_db_per_decade, 6)
        bands_db = self.level_db - 5 + THIRD_OCTAVES * slopes + rng.normal(0, 2, len(slopes))
        harmonic = np.arange(1, points // 2 + 1, dtype=np.float32)
        decades = np.log10(float(length / KNEE_WAVELENGTH_M) / harmonic)
        band_rms = np.interp(decades, THIRD_OCTAVES, MICRON * 10 ** (bands_db / 20))
        rms = band_rms.astype(np.float32) / np.sqrt(harmonic * (math.log(10) / 10))
        rms[harmonic < length / LONGEST_WAVELENGTH_M] = 0
        return random_waves(rng, rms, points)

    def as_felt(self, heights: Array, length: float) -> Profile:
        """What the contact patch leaves of these heights."""
        harmonic = np.arange(len(heights) // 2 + 1, dtype=np.float32)
        across_patch = harmonic * float(2 * np.pi * self.patch_half_length / length)
        gain = 1 / np.sqrt(1 + np.pi / 4 * across_patch * across_patch * across_patch)
        return Profile(fft.irfft(fft.rfft(heights) * gain, len(heights)), length)


def random_waves(rng: Generator, rms: Array, points: int) -> Array:
    """A periodic Gaussian profile, whose harmonics from the first on have this expected RMS."""
    spectrum = np.zeros(points // 2 + 1, np.complex64)
    amplitudes = rng.standard_normal(2 * len(rms), np.float32).view(np.complex64)
    spectrum[1 : len(rms) + 1] = amplitudes * (rms / 2)
    heights: Array = fft.irfft(spectrum, points, norm="forward")
    return heights


def wave(rng: Generator, along: Array, wavelength: float) -> Array:
    """A unit sine of random phase. Whole turns go first, as single precision is much faster."""
    turns = along * (1 / wavelength) + rng.random()
    turns -= np.floor(turns)
    heights: Array = np.sin(2 * np.pi * turns.astype(np.float32))
    return heights


def draw_finishes(rng: Generator, settings: RoughnessSettings) -> tuple[Finish, Finish, float]:
    """The wheels' finish, the rails' finish, and how many decibels a quiet run took off both."""
    slope, patch = rng.uniform(17, 23), rng.uniform(5e-3, 7e-3)
    quieter_db = settings.quieter_db.uniform(rng) * (rng.random() < settings.quiet_share)
    wheel = Finish(settings.wheel_db.uniform(rng) - quieter_db, slope, patch)
    rail = Finish(settings.rail_db.uniform(rng) - quieter_db, slope, patch)
    return wheel, rail, quieter_db
