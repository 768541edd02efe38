"""A run's clock, and the train's speed along it."""

import math
from typing import NamedTuple

from numpy.random import Generator

from axle_train.simulator.settings import SpeedSettings

KMH = 1 / 3.6
SETTLING_S = 0.5
LEAST_TICK_RATE_HZ = 10_000
MOST_SPEED_CHANGE = 0.5  # of the mean speed, so that the train never stops


class Clock(NamedTuple):
    """The models give a value every tick. The sensor samples the ticks that follow the settling."""

    rate_hz: int
    samples: int

    @property
    def ticks_per_sample(self) -> int:
        return math.ceil(LEAST_TICK_RATE_HZ / self.rate_hz)

    @property
    def tick_s(self) -> float:
        return 1 / (self.rate_hz * self.ticks_per_sample)

    @property
    def ticks(self) -> int:
        return (round(SETTLING_S * self.rate_hz) + self.samples) * self.ticks_per_sample

    @property
    def recorded_s(self) -> float:
        return self.samples / self.rate_hz

    @property
    def total_s(self) -> float:
        return self.ticks * self.tick_s


class Motion(NamedTuple):
    """The true speed at the first tick, and its steady change."""

    speed: float
    acceleration: float = 0.0

    def speed_at(self, time: float) -> float:
        return self.speed + self.acceleration * time

    def distance_at(self, time: float) -> float:
        return self.speed_at(time / 2) * time


def draw_motion(rng: Generator, settings: SpeedSettings, clock: Clock) -> tuple[float, Motion]:
    """The mean speed that the train reports, in km/h, and how it really moves."""
    draw = settings.kmh.log_uniform if settings.spread == "log" else settings.kmh.uniform
    reported_kmh = round(draw(rng), 1)
    mean = reported_kmh * KMH * rng.uniform(0.99, 1.01)
    acceleration = mean * rng.uniform(-0.0025, 0.0025)
    if rng.random() < settings.changing_share:
        acceleration = settings.acceleration_ms2.uniform(rng)
    most = MOST_SPEED_CHANGE * mean / clock.total_s
    acceleration = min(max(acceleration, -most), most)
    middle_s = clock.total_s - clock.recorded_s / 2
    return reported_kmh, Motion(mean - acceleration * middle_s, acceleration)
