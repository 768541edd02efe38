"""The material missing from wheel and rail: flats, roughness, and what looks like a flat."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import fft

from axle_core.arrays import Array
from axle_train.simulator.draws import log_uniform
from axle_train.simulator.dynamics import SLEEPER_PITCH_M

WHEEL_POINTS = 4096
RAIL_SPACING_M = 2e-3
MICRON = 1e-6
KNEE_WAVELENGTH_M = 0.0315
LONGEST_WAVELENGTH_M = 25.0
JOINTED_BELOW_KMH = 160


@dataclass(frozen=True)
class Flat:
    depth: float
    wear: float = 0.0
    """A worn flat is (1 + wear) times as long as a new one, with rounded edges."""

    def chord(self, radius: float) -> float:
        """The length of a new flat of this depth."""
        return 2 * math.sqrt(2 * radius * self.depth)

    def centre_drop(self, radius: float, distance: Array) -> Array:
        """How far the wheel's centre sinks, `distance` from the middle of the flat.

        The wheel pivots on the flat's edges, so this is gentler than the flat's own profile.
        """
        half = (1 + self.wear) * self.chord(radius) / 2
        along = np.linspace(-half, half, 801)
        profile = self.depth * (1 - (along / half) ** 2).clip(0) ** (1 + 2 * self.wear)
        drop, near = np.zeros_like(distance), np.abs(distance) < half
        drop[near] = (profile + (distance[near, None] - along) ** 2 / (2 * radius)).min(axis=1)
        return drop


@dataclass(frozen=True)
class Finish:
    """The roughness spectrum of a surface, and the contact patch that smooths it."""

    level_db: float
    slope_db_per_decade: float
    patch_half_length: float

    def roughness(self, rng: Generator, points: int, length: float) -> Array:
        """A periodic profile, with third-octave levels `level_db` above about ISO 3095's limit."""
        harmonic = np.arange(1, points // 2 + 1)
        wavelength = length / harmonic
        decades = np.log10(wavelength / KNEE_WAVELENGTH_M)
        band_db = self.level_db - 5 + decades * np.where(decades > 0, self.slope_db_per_decade, 6)
        bands = np.arange(-2, 4, 0.1)
        band_db += np.interp(decades, bands, rng.normal(0, 2, len(bands)))
        harmonics_per_band = harmonic * math.log(10) / 10
        rms = MICRON * 10 ** (band_db / 20) / np.sqrt(harmonics_per_band)
        rms[wavelength > LONGEST_WAVELENGTH_M] = 0
        spectrum = rms * (rng.normal(size=len(rms)) + 1j * rng.normal(size=len(rms))) * points / 2
        profile: Array = fft.irfft(np.r_[0, spectrum], points)
        return profile

    def contact_filter(self, profile: Array, length: float) -> Array:
        wavenumber = 2 * np.pi * fft.rfftfreq(len(profile), length / len(profile))
        gain = (1 + np.pi / 4 * (wavenumber * self.patch_half_length) ** 3) ** -0.5
        filtered: Array = fft.irfft(fft.rfft(profile) * gain, len(profile))
        return filtered


@dataclass(frozen=True)
class Profile:
    """Missing material at even steps along a closed path."""

    heights: Array
    length: float

    def at(self, distance: Array) -> Array:
        points = len(self.heights)
        closed = np.r_[self.heights, self.heights[0]]
        place = distance % self.length * (points / self.length)
        heights: Array = np.interp(place, np.arange(points + 1), closed)
        return heights


def flat_profile(flat: Flat, radius: float, finish: Finish) -> Profile:
    """One revolution, with the flat half way round."""
    circumference = 2 * np.pi * radius
    around = (np.arange(WHEEL_POINTS) / WHEEL_POINTS - 0.5) * circumference
    drop = finish.contact_filter(flat.centre_drop(radius, around), circumference)
    return Profile(drop, circumference)


def draw_wheel(rng: Generator, radius: float, finish: Finish) -> Profile:
    """A wheel with no flat. It too repeats every revolution, or that alone would betray a flat."""
    circumference = 2 * np.pi * radius
    angle = np.arange(WHEEL_POINTS) * (2 * np.pi / WHEEL_POINTS)
    lobes = {order: log_uniform(rng, 10, 150) / order for order in range(1, 5)}
    if rng.random() < 0.2:
        order, amplitude = int(rng.integers(6, 29)), log_uniform(rng, 5, 60)
        lobes |= {order + side: amplitude * rng.uniform(0.1, 0.4) for side in (-1, 1)}
        lobes[order] = amplitude
    heights = finish.roughness(rng, WHEEL_POINTS, circumference)
    for order, amplitude in lobes.items():
        heights += amplitude * MICRON * np.cos(order * angle + rng.uniform(0, 2 * np.pi))
    return Profile(finish.contact_filter(heights, circumference), circumference)


def draw_rail(rng: Generator, length: float, speed_kmh: float, finish: Finish) -> Profile:
    points = fft.next_fast_len(int(length / RAIL_SPACING_M) + 2, real=True)
    length = points * RAIL_SPACING_M
    along = np.arange(points) * RAIL_SPACING_M
    swing_db = rng.uniform(0, 3) * _wave(rng, along, rng.uniform(20, 200))
    heights = finish.roughness(rng, points, length) * 10 ** (swing_db / 20)
    heights += rng.uniform(2, 20) * MICRON * _wave(rng, along, SLEEPER_PITCH_M)
    if rng.random() < 0.2:
        heights += _corrugation(rng, along)
    if speed_kmh < JOINTED_BELOW_KMH and rng.random() < 0.25:
        _add_joints(rng, heights, length)
    elif rng.random() < 0.6:
        _add_welds(rng, heights, length)
    if rng.random() < 0.25:
        for place in rng.uniform(0, length, rng.poisson(length / rng.uniform(10, 100))):
            _add_dip(heights, place, rng.uniform(0.02, 0.07), rng.uniform(0, 0.2e-3))
    return Profile(finish.contact_filter(heights, length), length)


def _wave(rng: Generator, along: Array, wavelength: float) -> Array:
    wave: Array = np.sin(2 * np.pi * (along / wavelength + rng.random()))
    return wave


def _corrugation(rng: Generator, along: Array) -> Array:
    wavelength = log_uniform(rng, 0.03, 0.3)
    amplitude = log_uniform(rng, 5, 30) * MICRON * math.sqrt(wavelength / 0.1)
    patches = (0.5 + _wave(rng, along, rng.uniform(10, 80))).clip(0, 1)
    corrugation: Array = amplitude * patches * _wave(rng, along, wavelength)
    return corrugation


def _add_joints(rng: Generator, heights: Array, length: float) -> None:
    pitch, width, angle = rng.uniform(12.5, 25), rng.uniform(0.6, 1.5), rng.uniform(2e-3, 12e-3)
    for place in np.arange(rng.uniform(0, pitch), length, pitch):
        points, across = _stretch(heights, place, width)
        depth = angle * rng.uniform(0.5, 1.5) * width / 8  # two parabolas that meet at that angle
        heights[points] += depth * (1 - np.abs(across)) ** 2


def _add_welds(rng: Generator, heights: Array, length: float) -> None:
    pitch = rng.uniform(25, 100)
    for place in np.arange(rng.uniform(0, pitch), length, pitch):
        _add_dip(heights, place, 1.0, rng.uniform(-0.3e-3, 0.3e-3))
        _add_dip(heights, place, rng.uniform(0.08, 0.25), rng.uniform(-0.05e-3, 0.15e-3))


def _add_dip(heights: Array, place: float, width: float, depth: float) -> None:
    points, across = _stretch(heights, place, width)
    heights[points] += depth * (1 + np.cos(np.pi * across)) / 2


def _stretch(heights: Array, place: float, width: float) -> tuple[Array, Array]:
    """The rail's points within `width` about `place`, and where each lies, from -1 to 1."""
    half = round(width / 2 / RAIL_SPACING_M)
    offsets = np.arange(-half, half + 1)
    return (round(place / RAIL_SPACING_M) + offsets) % len(heights), offsets / half
