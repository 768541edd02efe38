"""The accelerometer: its filter, sampling, gain, offset, noise and step."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import signal

from axle_core.arrays import Array
from axle_core.columns import STANDARD_GRAVITY
from axle_train.simulator.draws import log_uniform
from axle_train.simulator.dynamics import STEP_S

RATE_HZ = 2000
FULL_SCALE_G = 200


@dataclass(frozen=True)
class Sensor:
    bandwidth_hz: float = 800.0
    gain: float = 1.0
    offset_g: float = 0.0
    noise_g: float = 0.0
    step_g: float = 1e-6

    def measure(self, acceleration: Array, rng: Generator) -> Array:
        """From m/s² at every step to g at `RATE_HZ`. It filters first, or it would alias."""
        low_pass = signal.butter(6, self.bandwidth_hz, fs=1 / STEP_S, output="sos")
        sampled = signal.sosfilt(low_pass, acceleration)[:: round(1 / (STEP_S * RATE_HZ))]
        sensed = sampled * self.gain / STANDARD_GRAVITY
        sensed += rng.normal(self.offset_g, self.noise_g, len(sensed))
        stepped: Array = np.round(sensed / self.step_g) * self.step_g
        return stepped.clip(-FULL_SCALE_G, FULL_SCALE_G)


def draw_sensor(rng: Generator) -> Sensor:
    """From a laboratory sensor to a coarse MEMS one; some have the band of a 1 kHz logger."""
    noise_g = log_uniform(rng, 0.005, 0.3)
    return Sensor(
        bandwidth_hz=rng.uniform(350, 500) if rng.random() < 0.15 else rng.uniform(700, 850),
        gain=rng.uniform(0.9, 1.1),
        offset_g=rng.uniform(-0.2, 0.2),
        noise_g=noise_g,
        step_g=noise_g * rng.uniform(0.2, 1),
    )
