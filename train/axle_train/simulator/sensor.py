"""The accelerometer and its logger: filter, sampling, gain, offset, noise and step."""

import math
from typing import NamedTuple

import numpy as np
import soxr
from numpy.random import Generator

from axle_core.arrays import Array
from axle_core.columns import STANDARD_GRAVITY
from axle_core.compiled import compiled
from axle_train.simulator.motion import Clock
from axle_train.simulator.settings import SensorSettings

FULL_SCALE_G = 200
FILTER_SECTIONS = 3


class Sensor(NamedTuple):
    bandwidth_hz: float | None = 800.0
    """None for no filter, so that whatever lies above half the rate aliases."""
    half_rate: bool = False
    """The logger samples at half the clock's rate, and its recording is resampled."""
    noise_g: float = 0.0
    step_g: float = 1e-6
    gain_error: float = 0.0
    most_offset_g: float = 0.0

    def measure(self, acceleration: Array, clock: Clock, rng: Generator) -> Array:
        """One channel, from m/s² at every tick to the clock's samples in g."""
        if self.bandwidth_hz:
            acceleration = _low_pass(acceleration, self.bandwidth_hz * clock.tick_s)
        slower = 2 if self.half_rate else 1
        sampled = acceleration[:: clock.ticks_per_sample * slower]
        gain = 1 + self.gain_error * rng.uniform(-1, 1)
        noise = rng.normal(self.most_offset_g * rng.uniform(-1, 1), self.noise_g, len(sampled))
        steps = np.round((sampled * (gain / STANDARD_GRAVITY) + noise) / self.step_g)
        logged: Array = (steps * self.step_g).clip(-FULL_SCALE_G, FULL_SCALE_G).astype(np.float32)
        if self.half_rate:
            # The mirror image spares the last samples the ringing of a sudden end.
            logged = soxr.resample(np.pad(logged, (0, 64), "reflect"), 1, 2)[: 2 * len(logged)]
        return logged[-clock.samples :]


def draw_sensor(rng: Generator, settings: SensorSettings) -> Sensor:
    half_rate = rng.random() < settings.half_rate_share
    bandwidth_hz = settings.bandwidth_per_rate.uniform(rng) * settings.rate_hz / (1 + half_rate)
    coarseness = rng.random()  # a noisier sensor has larger steps
    return Sensor(
        bandwidth_hz=None if rng.random() < settings.unfiltered_share else bandwidth_hz,
        half_rate=half_rate,
        noise_g=settings.noise_g.log_point(coarseness),
        step_g=settings.step_g.log_point(coarseness),
        gain_error=0.1,
        most_offset_g=0.2,
    )


@compiled
def _low_pass(values: Array, cycles_per_value: float) -> Array:
    """A sixth-order Butterworth filter. SciPy holds the GIL, and takes longer just to design it."""
    warped = math.tan(math.pi * cycles_per_value)
    damping = 2 * np.sin(np.pi * (np.arange(FILTER_SECTIONS) + 0.5) / (2 * FILTER_SECTIONS))
    scale = 1 / (1 + damping * warped + warped**2)
    gain, back_1 = warped**2 * scale, 2 * (warped**2 - 1) * scale
    back_2 = (1 - damping * warped + warped**2) * scale
    held_1, held_2 = np.zeros(FILTER_SECTIONS), np.zeros(FILTER_SECTIONS)
    filtered = np.empty_like(values)
    for now, value in enumerate(values):
        for k in range(FILTER_SECTIONS):
            fed = gain[k] * value
            value = fed + held_1[k]
            held_1[k] = 2 * fed + held_2[k] - back_1[k] * value
            held_2[k] = fed - back_2[k] * value
        filtered[now] = value
    return filtered
