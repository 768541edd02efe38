"""A wheel's tread: its flats, and the wear that every wheel has."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from axle_core.arrays import Array
from axle_core.flats import flat_depth
from axle_train.simulator.draws import Span, log_uniform
from axle_train.simulator.profiles import MICRON, Finish, Profile, wave
from axle_train.simulator.settings import FlatSettings, LookAlikeShares

TREAD_POINTS = 4096
TURNS = np.arange(TREAD_POINTS) / TREAD_POINTS
MOST_FLATS = 4
MOST_LOBE_ACCELERATION = 30.0  # m/s²; a wheel that shook more would be taken out of service


class Flat(NamedTuple):
    chord: float
    """The length of a new flat of this depth."""
    wear: float = 0.0
    """A worn flat is (1 + wear) times as long as a new one, with rounded edges."""
    place: float = 0.5
    """In turns of the wheel."""
    abrupt: bool = False
    """The wheel follows the flat's own profile, and so strikes at its edges."""

    @property
    def visible_length(self) -> float:
        return (1 + self.wear) * self.chord

    def depth(self, radius: float) -> float:
        return flat_depth(self.chord, radius)

    def missing(self, radius: float, distance: Array) -> Array:
        """The material that is gone, `distance` from the middle of the flat."""
        inside = (1 - (2 * distance / self.visible_length) ** 2).clip(0)
        missing: Array = self.depth(radius) * inside ** (1 + 2 * self.wear)
        return missing

    def centre_drop(self, radius: float, distance: Array) -> Array:
        """How far the wheel's centre sinks, `distance` from the middle of the flat.

        The wheel pivots on the flat's edges, so this is gentler than the flat's own profile.
        """
        if self.abrupt:
            return self.missing(radius, distance)
        half = self.visible_length / 2
        along = np.linspace(0, half, 201)  # the wheel touches on the nearer half
        drop, near = np.zeros_like(distance), np.abs(distance) < half
        gaps = (np.abs(distance[near, None]) - along) ** 2 / (2 * radius)
        drop[near] = (self.missing(radius, along) + gaps).min(axis=1)
        return drop


def draw_flats(rng: Generator, settings: FlatSettings, wheels: int) -> list[list[Flat]]:
    """Each wheel's flats, the deepest first. At least one wheel has some."""
    shortest, longest = settings.length_mm.low, settings.length_mm.log_uniform(rng)
    count = rng.integers(2, MOST_FLATS + 1) if rng.random() < settings.several_share else 1
    lengths = [longest, *(Span(shortest, longest).log_uniform(rng) for _ in range(count - 1))]
    flats = [Flat(mm / 1000, settings.wear.uniform(rng), rng.random()) for mm in lengths]
    if settings.abrupt_share and rng.random() < settings.abrupt_share:
        flats = [flat._replace(abrupt=True) for flat in flats]
    if wheels == 1:
        return [flats]
    opposite = []
    if rng.random() < settings.both_wheels_share:  # a locked axle slides on both wheels at once
        scale = rng.uniform(0.7, 1)
        opposite = [flat._replace(chord=max(flat.chord * scale, shortest / 1000)) for flat in flats]
    return [flats, opposite] if rng.random() < 0.5 else [opposite, flats]


def draw_wear(
    rng: Generator, shares: LookAlikeShares, finish: Finish, radius: float, speed: float
) -> tuple[Array, list[str]]:
    """A tread with no flat, and its look-alikes. It repeats every turn, as a flat does."""
    heights = finish.roughness(rng, TREAD_POINTS, 2 * math.pi * radius)
    lobes = [(order, log_uniform(rng, 10, 150) * MICRON / order) for order in range(1, 5)]
    look_alikes = []
    if rng.random() < shares.out_of_round:
        order = int(rng.integers(1, 5))
        tolerated = MOST_LOBE_ACCELERATION / (order * speed / radius) ** 2
        lobes.append((order, min(log_uniform(rng, 0.1e-3, 1e-3), tolerated)))
        look_alikes.append("out_of_round")
    if rng.random() < shares.polygonal_wear:
        order, amplitude = int(rng.integers(6, 29)), log_uniform(rng, 5, 60) * MICRON
        lobes += [(order + side, amplitude * rng.uniform(0.1, 0.4)) for side in (-1, 1)]
        lobes.append((order, amplitude))
        look_alikes.append("polygonal_wear")
    for order, amplitude in lobes:
        heights += amplitude * wave(rng, TURNS, 1 / order)
    return heights, look_alikes


def tread_profile(wear: Array, flats: Sequence[Flat], finish: Finish, radius: float) -> Profile:
    """One turn of the wheel. Where flats overlap, the deeper one counts."""
    circumference = 2 * math.pi * radius
    drop = np.zeros(TREAD_POINTS)
    for flat in flats:
        from_middle = ((TURNS - flat.place + 0.5) % 1 - 0.5) * circumference
        drop = np.maximum(drop, flat.centre_drop(radius, from_middle))
    return finish.as_felt(wear + drop, circumference)
