"""A quarter bogie and a flexible wheelset, in Hertz contact with a rail on pads and ballast.

Displacements are downwards, about static equilibrium. The wheel stays in the middle of a pinned
beam, and the surfaces' missing material is pulled through the contact.
"""

import math
from typing import NamedTuple

import numba
import numpy as np
from numpy.random import Generator

from axle_core.arrays import Array
from axle_train.simulator.draws import log_uniform

STEP_S = 20e-6
SLEEPER_PITCH_M = 0.6
BEAM_LENGTH_M = 18.0
RAIL_WAVENUMBERS = (2 * np.arange(32) + 1) * np.pi / BEAM_LENGTH_M  # only odd modes move mid-beam


class Vehicle(NamedTuple):
    wheel_load: float = 70e3
    wheel_radius: float = 0.44
    unsprung_mass: float = 900.0
    bogie_mass: float = 650.0
    primary_stiffness: float = 0.98e6
    primary_damping: float = 10e3
    hertz_flexibility: float = 3.86e-8
    mode_hz: Array = np.array([100.0, 180.0, 330.0, 470.0, 750.0])
    mode_damping: Array = np.full(5, 0.03)
    mode_at_contact: Array = np.full(5, 0.3)
    mode_at_box: Array = np.array([1.0, -1.0, 1.0, -1.0, 1.0])


class Track(NamedTuple):
    """Pad, sleeper and ballast values are per half sleeper."""

    bending_stiffness: float = 6.4e6
    rail_mass_per_m: float = 60.3
    pad_stiffness: float = 200e6
    pad_damping: float = 30e3
    sleeper_mass: float = 150.0
    ballast_stiffness: float = 100e6
    ballast_damping: float = 80e3


class Response(NamedTuple):
    box_acceleration: Array
    """Upwards, without gravity, at every step."""
    contact_force: Array
    rail_deflection: Array


def draw_vehicle(rng: Generator) -> Vehicle:
    signs = np.array([1, *rng.choice([-1, 1], 4)])
    return Vehicle(
        wheel_load=rng.uniform(50e3, 105e3),
        wheel_radius=round(rng.uniform(0.42, 0.46), 4),
        unsprung_mass=rng.uniform(600, 1100),
        bogie_mass=rng.uniform(550, 800),
        primary_stiffness=rng.uniform(0.7e6, 1.5e6),
        primary_damping=rng.uniform(5e3, 20e3),
        hertz_flexibility=rng.uniform(3.86e-8, 4.7e-8),
        mode_hz=rng.uniform([75, 135, 280, 430, 600], [110, 195, 350, 520, 900]),
        mode_damping=rng.uniform(0.015, 0.06, 5),
        mode_at_contact=rng.uniform(0.15, 0.5, 5),
        mode_at_box=rng.uniform(0.5, 1.5, 5) * signs,
    )


def draw_track(rng: Generator) -> Track:
    return Track(
        pad_stiffness=log_uniform(rng, 60e6, 600e6),
        pad_damping=rng.uniform(15e3, 60e3),
        sleeper_mass=rng.uniform(120, 170),
        ballast_stiffness=log_uniform(rng, 40e6, 200e6),
        ballast_damping=rng.uniform(40e3, 120e3),
    )


def hertz_constant(vehicle: Vehicle) -> float:
    """C in force = C * approach^1.5."""
    return math.pow(vehicle.hertz_flexibility * vehicle.wheel_radius**-0.115, -1.5)


def respond(vehicle: Vehicle, track: Track, missing: Array, step: float = STEP_S) -> Response:
    """Roll from rest over `missing`, the material absent from wheel and rail at each step."""
    return Response(*_integrate(vehicle, track, hertz_constant(vehicle), missing, step))


@numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")  # type: ignore[untyped-decorator]
def _integrate(
    vehicle: Vehicle, track: Track, hertz: float, missing: Array, step: float
) -> tuple[Array, Array, Array]:
    """Semi-implicit Euler: velocities first, then positions from the new velocities."""
    static_approach = (vehicle.wheel_load / hertz) ** (2 / 3)
    omega = 2 * np.pi * vehicle.mode_hz
    bending = track.bending_stiffness * RAIL_WAVENUMBERS**4
    flex, flex_speed = np.zeros(len(omega)), np.zeros(len(omega))
    rail, rail_speed = np.zeros(len(bending)), np.zeros(len(bending))
    sleeper, sleeper_speed = np.zeros(len(bending)), np.zeros(len(bending))
    wheel = wheel_speed = bogie = bogie_speed = flex_at_contact = rail_at_contact = 0.0
    box, force, deflection = np.empty((3, len(missing)))

    for now in range(len(missing)):
        approach = static_approach + wheel + flex_at_contact - rail_at_contact - missing[now]
        force[now] = hertz * approach * math.sqrt(approach) if approach > 0 else 0.0
        extra = force[now] - vehicle.wheel_load

        suspension = vehicle.primary_stiffness * (bogie - wheel)
        suspension += vehicle.primary_damping * (bogie_speed - wheel_speed)
        downwards = (suspension - extra) / vehicle.unsprung_mass
        bogie_speed -= step * suspension / vehicle.bogie_mass
        wheel_speed += step * downwards
        bogie += step * bogie_speed
        wheel += step * wheel_speed

        flex_at_contact = 0.0
        for j in range(len(omega)):
            change = -vehicle.mode_at_contact[j] * extra / vehicle.unsprung_mass
            change -= omega[j] * (2 * vehicle.mode_damping[j] * flex_speed[j] + omega[j] * flex[j])
            flex_speed[j] += step * change
            flex[j] += step * flex_speed[j]
            flex_at_contact += vehicle.mode_at_contact[j] * flex[j]
            downwards += vehicle.mode_at_box[j] * change

        rail_at_contact = 0.0
        for n in range(len(bending)):
            pad = track.pad_stiffness * (rail[n] - sleeper[n])
            pad += track.pad_damping * (rail_speed[n] - sleeper_speed[n])
            ballast = track.ballast_stiffness * sleeper[n]
            ballast += track.ballast_damping * sleeper_speed[n]
            load = 2 * extra / BEAM_LENGTH_M - bending[n] * rail[n] - pad / SLEEPER_PITCH_M
            rail_speed[n] += step * load / track.rail_mass_per_m
            sleeper_speed[n] += step * (pad - ballast) / track.sleeper_mass
            rail[n] += step * rail_speed[n]
            sleeper[n] += step * sleeper_speed[n]
            rail_at_contact += rail[n]

        box[now], deflection[now] = -downwards, rail_at_contact
    return box, force, deflection
