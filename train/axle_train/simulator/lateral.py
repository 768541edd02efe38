"""A wheelset's sway and yaw on straight track, with non-linear profiles, creep and flanges.

The shift is positive to the left. Springs to a fixed frame stand for the primary suspension and the
bogie in series. Unequal radii move the rolling line towards the smaller wheel's flange. That shift
is steady, so an accelerometer sees it only through the non-linearities.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft

from axle_core.arrays import Array
from axle_core.compiled import compiled
from axle_train.simulator.draws import Span, log_uniform
from axle_train.simulator.motion import KMH, Motion
from axle_train.simulator.profiles import LONGEST_WAVELENGTH_M, Profile, random_waves
from axle_train.simulator.structures import Vehicle

HALF_GAUGE_M = 0.75
SPRING_ARM_M = 1.0
FLANGE_DAMPING_S = 1e-3  # times the flange's stiffness
RUN_IN_M = 100.0  # the wheelset finds its rolling line before the first tick
ALIGNMENT_SPACING_M = 0.025
SHORTEST_ALIGNMENT_M = 2.0
ALIGNMENT_CORNER_M = 7.6
HUNTING_MARGIN = 1.2
# Faster lines are kept straighter, and their wheels are reprofiled at a lower conicity.
STRAIGHTER_ABOVE, LESS_CONICAL_ABOVE = 120 * KMH, 200 * KMH


class Wheelset(NamedTuple):
    """Springs and creep coefficients are per wheel."""

    mass: float = 1800.0
    yaw_inertia: float = 1000.0
    wheel_load: float = 70e3
    radius: float = 0.44
    forward_creep: float = 10e6
    sideways_creep: float = 9e6
    friction: float = 0.35
    forward_stiffness: float = 1e6
    sideways_stiffness: float = 1e6
    conicity: float = 0.15
    conicity_growth: float = 0.0
    """What the equivalent conicity has gained when the flange touches."""
    clearance: float = 7.5e-3
    flange_stiffness: float = 30e6


class Sway(NamedTuple):
    """Values at every tick. Those of the wheels are [left and right, ticks]."""

    shift: Array
    """From the middle of the track."""
    acceleration: Array
    side_force: Array
    """Of the rail on each wheel."""
    lift: Array
    """Of each wheel, by its profile."""


def draw_wheelset(rng: Generator, vehicle: Vehicle, conicity: Span, top_speed: float) -> Wheelset:
    """One that does not hunt: its yaw springs are stiffened as far as its speed needs."""
    mass = 2 * vehicle.unsprung_mass
    creep = 10e6 * math.pow(vehicle.wheel_load / 70e3, 2 / 3) * rng.uniform(0.6, 1.1)
    allowed = (conicity.high - conicity.low) * min(1, LESS_CONICAL_ABOVE / top_speed)
    drawn = Wheelset(
        mass=mass,
        yaw_inertia=mass * rng.uniform(0.7, 0.8) ** 2,
        wheel_load=vehicle.wheel_load,
        radius=vehicle.wheel_radius,
        forward_creep=creep,
        sideways_creep=0.9 * creep,
        friction=rng.uniform(0.2, 0.5),
        forward_stiffness=log_uniform(rng, 0.7e6, 3e6),
        sideways_stiffness=log_uniform(rng, 0.7e6, 2e6),
        conicity=conicity.low + allowed * rng.random(),
        conicity_growth=rng.uniform(0.02, 0.1),
        clearance=rng.uniform(6e-3, 9e-3),
        flange_stiffness=log_uniform(rng, 15e6, 60e6),
    )
    steering = (drawn.conicity + drawn.conicity_growth) / (HALF_GAUGE_M * drawn.radius)
    inertia = mass * HALF_GAUGE_M**2 + drawn.yaw_inertia
    restoring = (HUNTING_MARGIN * top_speed) ** 2 * steering * inertia / 2
    needed = (restoring - drawn.sideways_stiffness * HALF_GAUGE_M**2) / SPRING_ARM_M**2
    return drawn._replace(forward_stiffness=max(drawn.forward_stiffness, needed))


def draw_alignment(rng: Generator, rms_mm: Span, distance: float, top_speed: float) -> Profile:
    """How far the track's middle lies to the left, over the run-in and then `distance`."""
    points = fft.next_fast_len(math.ceil((RUN_IN_M + distance) / ALIGNMENT_SPACING_M), real=True)
    length = points * ALIGNMENT_SPACING_M
    wavelength = length / np.arange(1, length // SHORTEST_ALIGNMENT_M + 1)
    shape = wavelength / np.hypot(1, ALIGNMENT_CORNER_M / wavelength)
    shape[wavelength > LONGEST_WAVELENGTH_M] = 0
    rms = rms_mm.log_uniform(rng) / 1000 * math.sqrt(min(1, STRAIGHTER_ABOVE / top_speed))
    return Profile(random_waves(rng, rms * shape / np.linalg.norm(shape), points), length)


def sway(
    wheelset: Wheelset,
    left_larger_by: float,
    alignment: Profile,
    motion: Motion,
    contact_force: Array,
    tick_s: float,
) -> Sway:
    """Roll under the vertical `contact_force`, [left and right, ticks], which varies the grip."""
    ticks, run_in = contact_force.shape[1], round(RUN_IN_M / motion.speed / tick_s)
    result = Sway(*np.empty((2, ticks)), *np.empty((2, 2, ticks)))
    patch_area = np.square(np.cbrt(contact_force / float(wheelset.wheel_load)))
    _integrate(
        wheelset,
        left_larger_by,
        alignment,
        motion,
        contact_force,
        patch_area,
        run_in,
        tick_s,
        result,
    )
    return result


@compiled
def _integrate(
    wheelset: Wheelset,
    left_larger_by: float,
    alignment: Profile,
    motion: Motion,
    contact_force: Array,
    patch_area: Array,
    run_in: int,
    tick_s: float,
    result: Sway,
) -> None:
    """Semi-implicit Euler, one step a tick. The run-in is at the first speed and static load."""
    points = len(alignment.heights)
    position = velocity = yaw = yaw_rate = distance = shift = 0.0
    for tick in range(-run_in, len(result.shift)):
        now = max(tick, 0)  # the run-in's values are overwritten
        speed = motion.speed + motion.acceleration * now * tick_s
        place = distance * (points / alignment.length)
        before = int(place)
        low, high = alignment.heights[before % points], alignment.heights[(before + 1) % points]
        previous, shift = shift, position - low - (high - low) * (place - before)
        shifting = (shift - previous) / tick_s

        radii = _tread(wheelset, shift)[0] - _tread(wheelset, -shift)[0] + left_larger_by
        forward_slip = radii / (2 * wheelset.radius) + HALF_GAUGE_M * yaw_rate / speed
        steering = -wheelset.forward_creep * forward_slip
        guiding = -wheelset.sideways_creep * (velocity / speed - yaw)
        demand = steering**2 + guiding**2

        force = -2 * wheelset.sideways_stiffness * position
        force -= 2 * wheelset.wheel_load * wheelset.conicity / HALF_GAUGE_M * shift
        moment = -2 * wheelset.forward_stiffness * SPRING_ARM_M**2 * yaw
        for side in range(2):
            outwards = 1 - 2 * side
            load = contact_force[side, now] if tick >= 0 else wheelset.wheel_load
            area = patch_area[side, now] if tick >= 0 else 1.0
            limit = wheelset.friction * load
            grip = area * limit / math.sqrt(limit**2 + area**2 * demand) if load > 0 else 0.0
            lift, slope = _tread(wheelset, outwards * shift)
            inwards = load * slope + _flange(wheelset, outwards * shift, outwards * shifting)
            result.side_force[side, now] = grip * guiding - outwards * inwards
            result.lift[side, now] = lift
            force += result.side_force[side, now]
            moment += grip * steering * HALF_GAUGE_M

        result.shift[now], result.acceleration[now] = shift, force / wheelset.mass
        velocity += tick_s * result.acceleration[now]
        yaw_rate += tick_s * moment / wheelset.yaw_inertia
        position += tick_s * velocity
        yaw += tick_s * yaw_rate
        distance += tick_s * speed


@compiled
def _tread(wheelset: Wheelset, towards_flange: float) -> tuple[float, float]:
    """The rolling radius that a wheel has gained, and the slope of its profile there."""
    across = min(towards_flange, wheelset.clearance)  # beyond that, it is the rail that moves
    curve = 2 * wheelset.conicity_growth * (max(across, 0.0) / wheelset.clearance) ** 2
    return (wheelset.conicity + curve) * across, wheelset.conicity + 3 * curve


@compiled
def _flange(wheelset: Wheelset, towards_flange: float, closing_speed: float) -> float:
    overlap = towards_flange - wheelset.clearance
    if overlap <= 0:
        return 0.0
    return wheelset.flange_stiffness * max(overlap + FLANGE_DAMPING_S * closing_speed, 0.0)
