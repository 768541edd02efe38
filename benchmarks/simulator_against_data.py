"""The simulator beside others' data. Usage: simulator_against_data.py DATA_FOLDER PLOT.png

The folder holds measured-corrugation, flat-profiles and simpack-flats; see docs/simulator.md.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import optimize, signal, stats

from axle_core.columns import STANDARD_GRAVITY
from axle_train.simulator.runs import batch_size, simulate_batch
from axle_train.simulator.settings import Campaign, LookAlikeShares
from axle_train.simulator.treads import Flat

OCTAVES_HZ = 1000 / 2.0 ** np.arange(7, -1, -1)
PERCENTILES = [10, 50, 90]


def simulated(faulty, count=192, **settings):
    """[runs, samples] in m/s²."""
    campaign = Campaign(**settings)
    batches = np.arange(faulty, 2 * count, 2).reshape(-1, batch_size(campaign)).tolist()
    runs = np.array([run.samples for each in batches for run in simulate_batch(campaign, each)])
    return STANDARD_GRAVITY * (runs - runs.mean(axis=1, keepdims=True))


def octave_db(frequency, density):
    edges = np.searchsorted(frequency, OCTAVES_HZ)
    return 10 * np.log10(np.add.reduceat(density, edges, axis=-1)[..., :-1] * frequency[1])


def show(name, values):
    print(f"  {name:42}", *(f"{value:7.2f}" for value in np.atleast_1d(values)))


def healthy_spectra(folder, plots):
    print("Healthy at 67 km/h. Octaves in dB re 1 m/s², from", OCTAVES_HZ[:-1].round(), "Hz")
    sensor = {"half_rate_share": 0, "unfiltered_share": 0}
    for plot, name in zip(plots, ("normal_rail", "corrugated_rail"), strict=False):
        shares = {"corrugation": float(name == "corrugated_rail")}
        runs = simulated(False, speed={"kmh": 67}, sensor=sensor, look_alikes=shares)
        frequency, density = signal.welch(runs, 2000, nperseg=1024)
        low, median, high = np.percentile(density, PERCENTILES, axis=0)
        plot.fill_between(frequency, low, high, alpha=0.2, label="simulated, 10 to 90 %")
        plot.loglog(frequency, median, label="simulated, median")
        measured = pd.read_csv(folder / f"{name}.csv")[["left_ms2", "right_ms2"]].to_numpy().T
        theirs = signal.welch(measured, 2000, nperseg=1024)[1].mean(axis=0)
        plot.loglog(frequency, theirs, "k", label="measured")
        plot.set(title=name, xlabel="Hz", ylabel="(m/s²)²/Hz", xlim=(4, 1000), ylim=(1e-6, 1e2))
        levels, their_levels = octave_db(frequency, density), octave_db(frequency, theirs)
        show(f"{name}: measured RMS", measured.std(axis=1))
        show("simulated RMS, 10, 50 and 90 %", np.percentile(runs.std(axis=1), PERCENTILES))
        show("measured less simulated median, by octave", their_levels - np.median(levels, axis=0))
        show("share of simulated runs that are quieter", (levels < their_levels).mean(axis=0))
        pieces = measured[:, : 6 * 8192].reshape(-1, 8192)
        kurtosis = [np.median(stats.kurtosis(x, axis=1, fisher=False)) for x in (pieces, runs)]
        show("median kurtosis, measured and simulated", kurtosis)


def flat_shapes(folder, plots, radius=0.459):
    print("Flats: depth mm, chord mm, best wear, RMS misfit µm, centre drop mm (theirs, ours)")
    across = np.arange(-60, 61) / 1000
    deepest_traces = ("0.2/flat_0p3_03.dat", "0.4/flat_0p4_05.dat", "0.6/flat_0p6_05.dat")
    for plot, name in zip(plots, deepest_traces, strict=True):
        table = pd.read_csv(
            folder / name, sep="\t", decimal=",", skiprows=16, header=None, encoding="latin-1"
        )
        trace = -table[1].to_numpy() * 1e-6
        theirs = trace.take(trace.argmax() + np.arange(-60, 61), mode="wrap")
        theirs -= np.linspace(theirs[:10].mean(), theirs[-10:].mean(), len(theirs))
        chord = 2 * np.sqrt(2 * radius * theirs.max())

        def shape(x, wear, middle_mm, chord=chord):
            return 1e6 * Flat(chord, wear).missing(radius, x - middle_mm / 1000)

        fit = optimize.curve_fit(shape, across, theirs * 1e6, [0.2, 0], bounds=([0, -9], [0.8, 9]))
        ours = shape(across, *fit[0])
        their_drop = (theirs + (across[:, None] - across) ** 2 / (2 * radius)).min(axis=1).max()
        our_drop = Flat(chord, fit[0][0]).centre_drop(radius, across).max()
        misfit = np.sqrt(np.mean((ours - theirs * 1e6)[np.abs(across) < chord] ** 2))
        figures = [theirs.max() * 1e3, chord * 1e3, fit[0][0], misfit]
        show(name, [*figures, their_drop * 1e3, our_drop * 1e3])
        plot.plot(across * 1000, -theirs * 1e6, "k", label="measured")
        plot.plot(across * 1000, -ours, label="simulated, same depth, best wear")
        plot.set(title=name, xlabel="mm", ylabel="µm")


def impacts(samples, rate=1000, turn_s=0.52):
    """[impacts, samples], from 30 ms before each peak to 120 ms after."""
    found = signal.find_peaks(np.abs(samples[30:-120]), distance=0.8 * turn_s * rate)[0]
    found = found[np.abs(samples[found + 30]) > 0.3 * np.abs(samples[found + 30]).max()]
    return samples[found[:, None] + np.arange(150)]


def simpack_flat(folder, plots):
    print("A new 30 mm flat at 20 km/h, 1 kHz and no filter, in m/s²")
    table = pd.read_csv(folder / "L030_TI_High_VEL020_fs1000.csv").to_numpy()
    healthy, theirs = (table[:, 1:] - table[:, 1:].mean(axis=0)).T
    settings = {
        "speed": {"kmh": 20, "changing_share": 0},
        "flat": {"length_mm": 30, "wear": 0, "several_share": 0},
        "vehicle": {"wheel_radius_m": 0.46},
        "roughness": {"quiet_share": 1, "quieter_db": 30},
        "look_alikes": dict.fromkeys(LookAlikeShares.model_fields, 0),
        "sensor": {"rate_hz": 1000, "half_rate_share": 0, "unfiltered_share": 1}
        | {"noise_g": 0.002, "step_g": 0.001},
    }
    ours, their_impacts = [impacts(run) for run in simulated(True, **settings)], impacts(theirs)
    peaks = np.array([np.median(np.abs(each).max(axis=1)) for each in ours])
    quiet = simulated(False, 32, **settings).std(axis=1)
    show("healthy RMS, SIMPACK and simulated median", [healthy.std(), np.median(quiet)])
    show("SIMPACK's median peak", np.median(np.abs(their_impacts).max(axis=1)))
    show("simulated, 10, 50 and 90 %", np.percentile(peaks, PERCENTILES))
    show("RMS over 150 ms, SIMPACK", their_impacts.std())
    show("simulated, 10, 50 and 90 %", np.percentile([x.std() for x in ours], PERCENTILES))
    frequency, their_density = signal.periodogram(their_impacts, 1000)
    density = [signal.periodogram(each, 1000)[1].mean(axis=0) for each in ours]
    low, median, high = np.percentile(density, PERCENTILES, axis=0)
    plots[0].plot(their_impacts[10], "k", label="SIMPACK")
    plots[0].plot(ours[peaks.argsort()[len(peaks) // 2]][2], label="simulated, median peak")
    plots[0].set(title="one impact", xlabel="ms", ylabel="m/s²")
    plots[1].fill_between(frequency[1:], low[1:], high[1:], alpha=0.2, label="10 to 90 %")
    plots[1].semilogy(frequency[1:], median[1:], label="simulated, median")
    plots[1].semilogy(frequency[1:], their_density.mean(axis=0)[1:], "k", label="SIMPACK")
    plots[1].set(title="impact spectrum", xlabel="Hz", ylabel="(m/s²)²/Hz")


def main(data, picture):
    figure, plots = plt.subplot_mosaic("aaabbb;ccddee;fffggg", figsize=(14, 11), layout="tight")
    healthy_spectra(data / "measured-corrugation", [plots[key] for key in "ab"])
    flat_shapes(data / "flat-profiles", [plots[key] for key in "cde"])
    simpack_flat(data / "simpack-flats", [plots[key] for key in "fg"])
    for plot in plots.values():
        plot.legend()
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
