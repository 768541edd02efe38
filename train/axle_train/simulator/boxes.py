"""What a wheelset's two axle boxes feel of its vertical and its lateral motion together."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from axle_core.arrays import Array
from axle_core.compiled import compiled
from axle_train.simulator.lateral import Sway
from axle_train.simulator.structures import Track, Vehicle, bounce_hz
from axle_train.simulator.vertical import Response

BOUNCE_DAMPING = 0.25


class CrossTalk(NamedTuple):
    """The wheels' sideways bending modes, and the sensors' tilt."""

    mode_hz: Array
    mode_damping: Array
    mode_at_box: Array
    lever: Array
    """For each wheel, the side force that bends it as much as a unit of vertical force does."""
    tilt: Array
    """For each box, the share of either axis that the other one reads."""


def draw_cross_talk(rng: Generator) -> CrossTalk:
    return CrossTalk(
        mode_hz=rng.uniform([75, 200, 450], [195, 450, 900]),
        mode_damping=rng.uniform(0.015, 0.06, 3),
        mode_at_box=rng.uniform(0.2, 0.8, 3) * rng.choice([-1, 1], 3),
        lever=rng.uniform(0.1, 0.4, 2) * [1, -1],
        tilt=rng.uniform(-0.05, 0.05, 2),
    )


def box_accelerations(
    vehicle: Vehicle, track: Track, talk: CrossTalk, vertical: Response, sway: Sway, tick_s: float
) -> list[Array]:
    """Left vertical, left lateral, right vertical and right lateral."""
    # A wheel follows the lift of its profile only up to its resonance on the track.
    bounce = 2 * math.pi * bounce_hz(vehicle, track)
    rising = [_ringing(lift * bounce**2, bounce, BOUNCE_DAMPING, tick_s) for lift in sway.lift]
    channels = []
    for side in range(2):
        upwards = vertical.box_acceleration[side] + rising[side]
        upwards += vehicle.box_overhang * (rising[side] - rising[1 - side])
        bending = sway.side_force[side] + talk.lever[side] * vertical.contact_force[side]
        bending /= vehicle.unsprung_mass
        leftwards = sway.acceleration.copy()
        for hz, damping, share in zip(
            talk.mode_hz, talk.mode_damping, talk.mode_at_box, strict=True
        ):
            leftwards += share * _ringing(bending, 2 * math.pi * hz, damping, tick_s)
        channels += [upwards - talk.tilt[side] * leftwards, leftwards + talk.tilt[side] * upwards]
    return channels


@compiled
def _ringing(force_per_mass: Array, omega: float, damping: float, tick_s: float) -> Array:
    """The acceleration of a mass on a spring, which starts in equilibrium."""
    acceleration = np.empty_like(force_per_mass)
    position, velocity = force_per_mass[0] / omega**2, 0.0
    for now, push in enumerate(force_per_mass):
        acceleration[now] = push - 2 * damping * omega * velocity - omega**2 * position
        velocity += tick_s * acceleration[now]
        position += tick_s * velocity
    return acceleration
