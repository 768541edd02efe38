"""Everything that is drawn for one run, and its fault."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.random import Generator

from axle_train.simulator.motion import KMH, Clock, draw_motion
from axle_train.simulator.profiles import draw_finishes
from axle_train.simulator.rails import draw_rails
from axle_train.simulator.sensor import Sensor, draw_sensor
from axle_train.simulator.settings import Campaign
from axle_train.simulator.structures import draw_track, draw_vehicle
from axle_train.simulator.treads import Flat, draw_flats, draw_wear, tread_profile
from axle_train.simulator.vertical import Rolling


class Stream(IntEnum):
    """Each has its own random numbers, so that neither a fault nor a setting moves the others."""

    MOTION, STRUCTURES, FINISH, TREADS, RAILS, SENSOR, NOISE, LATERAL, FLATS, RADIUS = range(10)

    def of(self, campaign: Campaign, number: int) -> Generator:
        return np.random.default_rng(
            np.random.SeedSequence(campaign.seed, spawn_key=(number, self))
        )


@dataclass(frozen=True)
class Fault:
    flats: list[list[Flat]]
    """Each wheel's, the deepest first."""
    left_larger_by: float = 0.0


@dataclass(frozen=True)
class Scenario:
    number: int
    fault: Fault
    reported_kmh: float
    wheels: list[Rolling]
    """One, or left and right."""
    look_alikes: list[list[str]]
    quieter_db: float
    sensor: Sensor


def campaign_clock(campaign: Campaign) -> Clock:
    rate_hz = campaign.sensor.rate_hz
    return Clock(rate_hz, round(campaign.duration_s * rate_hz))


def draw_fault(campaign: Campaign, number: int) -> Fault:
    """Odd runs have the campaign's fault. With both, four runs have none, flat, radius and both."""
    odd, second_pair = number % 2 == 1, number % 4 >= 2
    flats: list[list[Flat]] = [[] for _ in range(campaign.wheels)]
    if odd and campaign.fault != "radius":
        flats = draw_flats(Stream.FLATS.of(campaign, number), campaign.flat, campaign.wheels)
    unequal = {"flat": False, "radius": odd, "both": second_pair}[campaign.fault]
    sizes_mm = campaign.radius.difference_mm if unequal else campaign.radius.healthy_mm
    rng = Stream.RADIUS.of(campaign, number)
    return Fault(flats, sizes_mm.uniform(rng) / 1000 * (1 if rng.random() < 0.5 else -1))


def draw_scenario(campaign: Campaign, number: int, fault: Fault) -> Scenario:
    """A new vehicle, track and sensor. The fault takes no part in any draw."""

    def rng(stream: Stream) -> Generator:
        return stream.of(campaign, number)

    clock, shares = campaign_clock(campaign), campaign.look_alikes
    reported_kmh, motion = draw_motion(rng(Stream.MOTION), campaign.speed, clock)
    structures, treads = rng(Stream.STRUCTURES), rng(Stream.TREADS)
    vehicle = draw_vehicle(structures, campaign.vehicle, campaign.wheels)
    track, radius = draw_track(structures), vehicle.wheel_radius
    wheel_finish, rail_finish, quieter_db = draw_finishes(rng(Stream.FINISH), campaign.roughness)
    rails = draw_rails(
        rng(Stream.RAILS), shares, rail_finish, quieter_db, motion, clock, campaign.wheels
    )
    wheels, look_alikes = [], []
    for flats, (rail, on_rail) in zip(fault.flats, rails, strict=True):
        wear, on_wheel = draw_wear(treads, shares, wheel_finish, radius, reported_kmh * KMH)
        tread = tread_profile(wear, flats, wheel_finish, radius)
        wheels.append(Rolling(vehicle, track, motion, tread, rail))
        look_alikes.append(on_wheel + on_rail)
    sensor = draw_sensor(rng(Stream.SENSOR), campaign.sensor)
    return Scenario(number, fault, reported_kmh, wheels, look_alikes, quieter_db, sensor)
