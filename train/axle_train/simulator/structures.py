"""The masses, springs and dampers of the vertical model: a quarter bogie, and the track."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from axle_core.arrays import Array
from axle_train.simulator.draws import log_uniform
from axle_train.simulator.settings import VehicleSettings

SLEEPER_PITCH_M = 0.6
RAIL_BENDING_STIFFNESS = 6.4e6
RAIL_MASS_PER_M = 60.3
WHEEL_MODES = 5


class Vehicle(NamedTuple):
    """Values are per wheel. By default the wheel does not feel the opposite one."""

    wheel_load: float = 70e3
    wheel_radius: float = 0.44
    unsprung_mass: float = 900.0
    bogie_mass: float = 650.0
    primary_stiffness: float = 0.98e6
    primary_damping: float = 10e3
    hertz_flexibility: float = 3.86e-8
    mode_hz: Array = np.array([100.0, 180.0, 330.0, 470.0, 750.0])
    mode_damping: Array = np.full(WHEEL_MODES, 0.03)
    mode_at_contact: Array = np.full(WHEEL_MODES, 0.3)
    mode_at_box: Array = np.array([1.0, -1.0, 1.0, -1.0, 1.0])
    mode_coupling: Array = np.zeros(WHEEL_MODES)
    """The axle splits each mode into a pair, at sqrt(1 ± coupling) times its frequency."""
    box_overhang: float = 0.0
    """How far the box lies outside its wheel, over the distance between the wheels."""

    @property
    def static_approach(self) -> float:
        """The Hertz contact's compression under the wheel load."""
        flexibility = self.hertz_flexibility * math.pow(self.wheel_radius, -0.115)
        return flexibility * math.pow(self.wheel_load, 2 / 3)


class Track(NamedTuple):
    """Values are per half sleeper."""

    pad_stiffness: float = 200e6
    pad_damping: float = 30e3
    sleeper_mass: float = 150.0
    ballast_stiffness: float = 100e6
    ballast_damping: float = 80e3


def bounce_hz(vehicle: Vehicle, track: Track) -> float:
    """About where the wheel resonates on the track, taken as a beam on an elastic foundation."""
    support = 1 / (1 / track.pad_stiffness + 1 / track.ballast_stiffness) / SLEEPER_PITCH_M
    stiffness = 8 * RAIL_BENDING_STIFFNESS * (support / (4 * RAIL_BENDING_STIFFNESS)) ** 0.75
    return math.sqrt(stiffness / vehicle.unsprung_mass) / (2 * math.pi)


def draw_vehicle(rng: Generator, settings: VehicleSettings, wheels: int) -> Vehicle:
    signs = np.array([1, *rng.choice([-1, 1], WHEEL_MODES - 1)])
    paired = wheels == 2
    return Vehicle(
        wheel_load=settings.wheel_load_kn.uniform(rng) * 1e3,
        wheel_radius=round(settings.wheel_radius_m.uniform(rng), 4),
        unsprung_mass=settings.unsprung_mass_kg.uniform(rng),
        bogie_mass=rng.uniform(550, 800),
        primary_stiffness=rng.uniform(0.7e6, 1.5e6),
        primary_damping=rng.uniform(5e3, 20e3),
        hertz_flexibility=rng.uniform(3.86e-8, 4.7e-8),
        mode_hz=rng.uniform([75, 135, 280, 430, 600], [110, 195, 350, 520, 900]),
        mode_damping=rng.uniform(*settings.mode_damping, WHEEL_MODES),
        mode_at_contact=rng.uniform(*settings.mode_strength, WHEEL_MODES),
        mode_at_box=rng.uniform(0.5, 1.5, WHEEL_MODES) * signs,
        # The low modes bend the axle. The high ones stay mostly in one wheel.
        mode_coupling=rng.uniform(0.01, [0.3, 0.3, 0.1, 0.1, 0.1]) * paired,
        box_overhang=rng.uniform(0.14, 0.2) * paired,
    )


def draw_track(rng: Generator) -> Track:
    return Track(
        pad_stiffness=log_uniform(rng, 60e6, 600e6),
        pad_damping=rng.uniform(15e3, 60e3),
        sleeper_mass=rng.uniform(120, 170),
        ballast_stiffness=log_uniform(rng, 40e6, 200e6),
        ballast_damping=rng.uniform(40e3, 120e3),
    )
