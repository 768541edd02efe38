"""The rails' running surfaces: roughness, and the defects that look like a flat."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft

from axle_core.arrays import Array
from axle_train.simulator.draws import log_uniform
from axle_train.simulator.motion import KMH, SETTLING_S, Clock, Motion
from axle_train.simulator.profiles import MICRON, Finish, Profile, wave
from axle_train.simulator.settings import LookAlikeShares
from axle_train.simulator.structures import SLEEPER_PITCH_M

JOINTED_BELOW = 160 * KMH
SPARE_LENGTH_M = 2.0  # a defect near either end wraps round into this


class Dip(NamedTuple):
    kind: str
    place: float
    width: float
    depth: float


def draw_rails(
    rng: Generator,
    shares: LookAlikeShares,
    finish: Finish,
    quieter_db: float,
    motion: Motion,
    clock: Clock,
    count: int,
) -> Iterator[tuple[Profile, list[str]]]:
    """Each rail, and the look-alikes in its recorded stretch.

    The rails share their sleepers, corrugation, and the places of joints and welds. They have about
    one point a tick, since shorter waves lie far above any sensor's band.
    """
    start, end = motion.distance_at(SETTLING_S), motion.distance_at(clock.total_s)
    points, length = fft.next_fast_len(clock.ticks, real=True), end + SPARE_LENGTH_M
    along = np.arange(points) * (length / points)
    swing = np.exp(rng.uniform(0, 3) * math.log(10) / 20 * wave(rng, along, rng.uniform(20, 200)))
    sag = rng.uniform(2, 20) * MICRON * 10 ** (-quieter_db / 20)
    shared = sag * wave(rng, along, SLEEPER_PITCH_M)
    corrugated = rng.random() < shares.corrugation
    if corrugated:
        shared += _corrugation(rng, along)
    jointed = rng.random() < shares.joints and end / clock.total_s < JOINTED_BELOW
    welded = rng.random() < shares.welds and not jointed
    pitch = rng.uniform(12.5, 25) if jointed else rng.uniform(25, 100)
    rail_ends = np.arange(rng.uniform(0, pitch), end, pitch)

    for _ in range(count):
        heights = finish.roughness(rng, points, length) * swing + shared
        dips = _joints(rng, rail_ends) if jointed else _welds(rng, rail_ends) if welded else []
        dips += _squats(rng, end) if rng.random() < shares.squats else []
        for dip in dips:
            _add_dip(heights, length / points, dip)
        passed = sorted({dip.kind for dip in dips if dip.place > start})
        yield finish.as_felt(heights, length), ["corrugation"] * corrugated + passed


def _corrugation(rng: Generator, along: Array) -> Array:
    wavelength = log_uniform(rng, 0.03, 0.3)
    amplitude = log_uniform(rng, 5, 30) * MICRON * math.sqrt(wavelength / 0.1)
    patches = (0.5 + wave(rng, along, rng.uniform(10, 80))).clip(0, 1)
    corrugation: Array = amplitude * patches * wave(rng, along, wavelength)
    return corrugation


def _joints(rng: Generator, places: Array) -> list[Dip]:
    width, angle = rng.uniform(0.6, 1.5), rng.uniform(2e-3, 12e-3)
    depth = angle * width / 8  # of two parabolas that meet at that angle
    return [Dip("joints", place, width, depth * rng.uniform(0.5, 1.5)) for place in places]


def _welds(rng: Generator, places: Array) -> list[Dip]:
    """Each is a long dip or hump, with a short one in its middle."""
    return [Dip("welds", place, 1.0, rng.uniform(-0.3e-3, 0.3e-3)) for place in places] + [
        Dip("welds", place, rng.uniform(0.08, 0.25), rng.uniform(-0.05e-3, 0.15e-3))
        for place in places
    ]


def _squats(rng: Generator, length: float) -> list[Dip]:
    places = rng.uniform(0, length, rng.poisson(length / rng.uniform(10, 100)))
    return [Dip("squats", at, rng.uniform(0.02, 0.07), rng.uniform(0, 0.2e-3)) for at in places]


def _add_dip(heights: Array, spacing: float, dip: Dip) -> None:
    middle, half = dip.place / spacing, dip.width / 2 / spacing
    points = np.arange(math.ceil(middle - half), math.floor(middle + half) + 1)
    across = np.abs(points - middle) / half
    shape = (1 - across) ** 2 if dip.kind == "joints" else (1 + np.cos(np.pi * across)) / 2
    heights[points % len(heights)] += dip.depth * shape
