"""The shipped flat model behind an ADXL372 and the node's resampling: coarse_sensor.py train.npz

The sensor has steps of 0.1 g, a clock that is off, and 0.3 g of noise, all of it within its band.
"""

import sys

import numpy as np
import soxr
from scipy.signal import butter, sosfilt

from axle_core.arrays import Array
from axle_core.front_end import Signal
from axle_core.model import SHIPPED
from axle_core.screening import screen
from axle_core.verdict import WindowScores, judge, run_probabilities, telling_windows
from axle_export.scoring import Int8Model
from axle_firmware import sensing

NOISE_G, STEP_G, BAND_HZ, DEEP_MM = 0.3, 0.1, 800, 0.2


def through_the_node(run: Array, signal: Signal, clock_error: float, seed: int) -> Array:
    sampled = soxr.resample(run, 2000, sensing.SENSOR_HZ * (1 + clock_error))
    band = butter(4, BAND_HZ, fs=sensing.SENSOR_HZ, output="sos")
    noise = sosfilt(band, np.random.default_rng(seed).normal(size=len(sampled)))
    steps = ((sampled + noise * NOISE_G / noise.std()) / STEP_G).round().astype(int)
    counts = sensing.resample_as_the_node(steps * sensing.COUNTS_PER_STEP, signal)
    windows = counts[: len(counts) // signal.window * signal.window].reshape(-1, 1, signal.window)
    return signal.frames(windows.astype(np.int16), np.zeros((len(windows), 2), np.int16))


def main(path: str) -> None:
    data, model = np.load(path), Int8Model.open(SHIPPED["flat"])
    card, network, depths = model.card, model.network(), data["flat_depth_mm"]
    chosen = (depths == 0) | (depths >= DEEP_MM)
    runs, deep = data["accel_centi_g"][chosen] / 100, depths[chosen] > 0
    print("| clock | found at 1 % false alarms | verdict `flat` | healthy condemned | cleared |")
    print("|---|" + "--:|" * 4)
    for error in (-0.05, 0.05):
        probabilities, verdicts = np.zeros(len(runs)), np.zeros(len(runs), object)
        for index, run in enumerate(runs):
            frames = through_the_node(run, card.signal, error, index)
            doubts = screen(card, frames, np.full(len(frames), np.nan))
            scores = WindowScores(np.arange(len(frames)), network(frames)[0], None, doubts)
            telling = scores.logits[telling_windows(card, scores)]
            probabilities[index] = run_probabilities(card, telling)[1]
            verdicts[index] = judge(card, scores).verdict
        found = probabilities[deep] > np.quantile(probabilities[~deep], 0.99, method="higher")
        flat, healthy = verdicts == "flat", verdicts == "healthy"
        shares = (found, flat[deep], flat[~deep], healthy[~deep])
        print(f"| {error:+.0%} | " + " | ".join(f"{share.mean():.1%}" for share in shares) + " |")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
