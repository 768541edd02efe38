"""Flexible wheels under quarter bogies, in Hertz contact with rails on pads and ballast.

Displacements are downwards, about static equilibrium. A wheel stays in the middle of a pinned
beam, and the surfaces' missing material is pulled through the contact.

Many wheels are stepped together, one in each SIMD lane. All their numbers lie in one record, at
offsets that the compiler knows, which is what lets it vectorise every loop over the lanes.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from axle_core.arrays import Array
from axle_core.compiled import compiled
from axle_train.simulator.motion import SETTLING_S, Motion
from axle_train.simulator.profiles import Profile
from axle_train.simulator.structures import (
    RAIL_BENDING_STIFFNESS,
    RAIL_MASS_PER_M,
    SLEEPER_PITCH_M,
    WHEEL_MODES,
    Track,
    Vehicle,
)

LANES = 32
STEPS_PER_TICK = 5
FADE_IN_S = SETTLING_S / 2
RAIL_MODES = 32
BEAM_LENGTH_M = 18.0
# Only the odd modes move the middle of the beam.
WAVENUMBERS = (2 * np.arange(RAIL_MODES) + 1) * np.pi / BEAM_LENGTH_M
BENDING = (RAIL_BENDING_STIFFNESS * WAVENUMBERS**4).astype(np.float32)

# The two wheels of a pair sit at mirrored lanes, since a reversal vectorises.
LANE_OF_WHEEL = np.c_[: LANES // 2, LANES - 1 : LANES // 2 - 1 : -1].ravel()

_PER_MODE = [name for name in Vehicle._fields if name.startswith("mode_")]
_PER_WHEEL = [name for name in Vehicle._fields + Track._fields if name not in _PER_MODE]
_PER_WHEEL += ["static_approach", "missing", "closing", "extra_force", "rigid", "flexing"]
_PER_WHEEL += ["wheel", "wheel_speed", "bogie", "bogie_speed", "force_sum"]
_PER_MODE += ["flex", "flex_speed", "opposite_flex"]
_PER_RAIL_MODE = ["rail", "rail_speed", "sleeper", "sleeper_speed"]
LANES_RECORD = np.dtype(
    [(name, np.float32, LANES) for name in _PER_WHEEL]
    + [(name, np.float32, (WHEEL_MODES, LANES)) for name in _PER_MODE]
    + [(name, np.float32, (RAIL_MODES, LANES)) for name in _PER_RAIL_MODE],
    align=True,
)


class Rolling(NamedTuple):
    """One wheel on its rail."""

    vehicle: Vehicle
    track: Track
    motion: Motion
    tread: Profile
    rail: Profile


class Response(NamedTuple):
    """The means over each tick, as [wheels, ticks]."""

    box_acceleration: Array
    """Upwards, without gravity."""
    contact_force: Array


def respond(wheels: Sequence[Rolling], ticks: int, tick_s: float) -> Response:
    """Roll up to `LANES` wheels from rest. Wheels 0 and 1 are a pair, then 2 and 3, and so on.

    A wheel's result depends on its partner as far as its vehicle says, and on no other.
    """
    lanes = np.zeros(1, LANES_RECORD)
    in_lanes = [wheels[min(wheel, len(wheels) - 1)] for wheel in LANE_OF_WHEEL.argsort()]
    for lane, (vehicle, track, *_) in enumerate(in_lanes):
        for name, value in (vehicle._asdict() | track._asdict()).items():
            lanes[name][..., lane] = value
        lanes["static_approach"][..., lane] = vehicle.static_approach
    box, force = np.empty((2, len(wheels), ticks), np.float32)
    motions = np.array([wheel.motion for wheel in in_lanes], float)
    treads, rails = _stack([w.tread for w in in_lanes]), _stack([w.rail for w in in_lanes])
    _integrate(lanes, motions, treads, rails, tick_s, box, force)
    return Response(box, force)


def _stack(profiles: Sequence[Profile]) -> tuple[Array, Array]:
    """Each profile's heights, closed by its first one, and its length."""
    heights = np.array([np.append(p.heights, p.heights[0]) for p in profiles], np.float32)
    return heights, np.array([profile.length for profile in profiles])


@compiled
def _integrate(
    record: Array,
    motions: Array,
    treads: tuple[Array, Array],
    rails: tuple[Array, Array],
    tick_s: float,
    box: Array,
    force: Array,
) -> None:
    """Semi-implicit Euler: velocities first, then positions from the new velocities."""
    lanes, step = record[0], np.float32(tick_s / STEPS_PER_TICK)
    missing = np.empty((STEPS_PER_TICK, LANES), np.float32)
    for tick in range(box.shape[1]):
        time = tick * tick_s
        missing[:] = 0
        _add_surface(missing, treads, motions, time, tick_s)
        _add_surface(missing, rails, motions, time, tick_s)
        for within in range(STEPS_PER_TICK):
            fade = np.float32(np.minimum((time + within * step) / FADE_IN_S, 1))
            for lane in range(LANES):
                lanes.missing[lane] = fade * missing[within, lane]
            _step_wheels(lanes, step)
            _step_modes(lanes, step)
            _step_track(lanes, step)
        for wheel in range(len(box)):
            lane = LANE_OF_WHEEL[wheel]
            rolling = lanes.rigid[lane] - lanes.rigid[LANES - 1 - lane]
            sinking = lanes.rigid[lane] + lanes.box_overhang[lane] * rolling + lanes.flexing[lane]
            box[wheel, tick] = -sinking * (1 / STEPS_PER_TICK)
            force[wheel, tick] = lanes.force_sum[lane] * (1 / STEPS_PER_TICK)
        for lane in range(LANES):
            lanes.rigid[lane] = lanes.flexing[lane] = lanes.force_sum[lane] = 0


@compiled
def _add_surface(
    missing: Array, surfaces: tuple[Array, Array], motions: Array, time: float, tick_s: float
) -> None:
    """Add the heights that pass under each wheel in this tick."""
    heights, lengths = surfaces
    points = heights.shape[1] - 1
    for lane in range(LANES):
        first_speed, gained = motions[lane, 0], motions[lane, 1] * time
        laps = (first_speed + gained / 2) * time / lengths[lane]
        place = (laps - np.floor(laps)) * points
        stride = (first_speed + gained) * (tick_s / STEPS_PER_TICK * points) / lengths[lane]
        for within in range(STEPS_PER_TICK):
            if place >= points:
                place -= points
            before = np.uint32(place)
            low, high = heights[lane, before], heights[lane, np.uint32(before + 1)]
            missing[within, lane] += low + (high - low) * np.float32(place - before)
            place += stride


@compiled
def _step_wheels(lanes: Any, step: Any) -> None:
    for i in range(LANES):
        squeeze = np.float32(1) + (lanes.closing[i] - lanes.missing[i]) / lanes.static_approach[i]
        squeeze = max(squeeze, np.float32(0))
        force = lanes.wheel_load[i] * squeeze * np.sqrt(squeeze)
        lanes.extra_force[i] = force - lanes.wheel_load[i]
        lanes.force_sum[i] += force

        suspension = lanes.primary_stiffness[i] * (lanes.bogie[i] - lanes.wheel[i])
        suspension += lanes.primary_damping[i] * (lanes.bogie_speed[i] - lanes.wheel_speed[i])
        sinking = (suspension - lanes.extra_force[i]) / lanes.unsprung_mass[i]
        lanes.bogie_speed[i] -= step * suspension / lanes.bogie_mass[i]
        lanes.wheel_speed[i] += step * sinking
        lanes.bogie[i] += step * lanes.bogie_speed[i]
        lanes.wheel[i] += step * lanes.wheel_speed[i]
        lanes.rigid[i] += sinking
        lanes.closing[i] = lanes.wheel[i]


@compiled
def _step_modes(lanes: Any, step: Any) -> None:
    for j in range(WHEEL_MODES):
        for i in range(LANES):
            lanes.opposite_flex[j, i] = lanes.flex[j, LANES - 1 - i]
        for i in range(LANES):
            omega = np.float32(2 * np.pi) * lanes.mode_hz[j, i]
            strain = lanes.flex[j, i] + lanes.mode_coupling[j, i] * lanes.opposite_flex[j, i]
            drag = np.float32(2) * lanes.mode_damping[j, i] * lanes.flex_speed[j, i]
            change = -lanes.mode_at_contact[j, i] * lanes.extra_force[i] / lanes.unsprung_mass[i]
            change -= omega * (drag + omega * strain)
            lanes.flex_speed[j, i] += step * change
            lanes.flex[j, i] += step * lanes.flex_speed[j, i]
            lanes.closing[i] += lanes.mode_at_contact[j, i] * lanes.flex[j, i]
            lanes.flexing[i] += lanes.mode_at_box[j, i] * change


@compiled
def _step_track(lanes: Any, step: Any) -> None:
    for n in range(RAIL_MODES):
        for i in range(LANES):
            pad = lanes.pad_stiffness[i] * (lanes.rail[n, i] - lanes.sleeper[n, i])
            pad += lanes.pad_damping[i] * (lanes.rail_speed[n, i] - lanes.sleeper_speed[n, i])
            ballast = lanes.ballast_stiffness[i] * lanes.sleeper[n, i]
            ballast += lanes.ballast_damping[i] * lanes.sleeper_speed[n, i]
            load = np.float32(2 / BEAM_LENGTH_M) * lanes.extra_force[i]
            load -= BENDING[n] * lanes.rail[n, i] + pad * np.float32(1 / SLEEPER_PITCH_M)
            lanes.rail_speed[n, i] += step * np.float32(1 / RAIL_MASS_PER_M) * load
            lanes.sleeper_speed[n, i] += step / lanes.sleeper_mass[i] * (pad - ballast)
            lanes.rail[n, i] += step * lanes.rail_speed[n, i]
            lanes.sleeper[n, i] += step * lanes.sleeper_speed[n, i]
            lanes.closing[i] -= lanes.rail[n, i]
