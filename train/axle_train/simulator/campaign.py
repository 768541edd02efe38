"""Labelled runs, each with a new wheel, vehicle, track and sensor."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from axle_core.arrays import Array
from axle_core.dataset import Entry, write_manifest
from axle_core.outputs import output_folder
from axle_core.progress import progress
from axle_train.simulator.draws import log_uniform
from axle_train.simulator.dynamics import STEP_S, Vehicle, draw_track, draw_vehicle, respond
from axle_train.simulator.sensor import RATE_HZ, draw_sensor
from axle_train.simulator.surfaces import Finish, Flat, draw_rail, draw_wheel, flat_profile

RUN_SAMPLES = 8192
SETTLING_S = 0.5
SPEEDS_KMH = (20, 300)
FLAT_DEPTHS_MM = (0.05, 2.0)
QUIET_SHARE = 0.3


def simulate(out: Path, runs: int = 2000, seed: int = 0) -> list[Entry]:
    """Write a data set in which every second run has a flat.

    A run depends on `seed` and its own number alone, whatever the number of cores.
    """
    with output_folder(out, "data set") as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        try:
            pending = pool.map(partial(_write_run, folder, seed), range(runs))
            entries = list(progress(pending, "Simulating", runs))
        finally:
            pool.shutdown(cancel_futures=True)
        write_manifest(folder, entries)
    return entries


def simulate_run(
    rng: Generator, vehicle: Vehicle, speed_kmh: float, flat: Flat | None, quieter_db: float = 0
) -> Array:
    """One run's acceleration in g. The flat changes none of the random draws."""
    time = np.arange(round((SETTLING_S + RUN_SAMPLES / RATE_HZ) / STEP_S)) * STEP_S
    true_speed = speed_kmh / 3.6 * rng.uniform(0.99, 1.01)
    distance = true_speed * (time + rng.uniform(-0.0025, 0.0025) * time**2 / 2)

    slope, patch = rng.uniform(17, 23), rng.uniform(5e-3, 7e-3)
    wheel_finish = Finish(rng.uniform(-8, 6) - quieter_db, slope, patch)
    rail_finish = Finish(rng.uniform(-4, 12) - quieter_db, slope, patch)
    missing = draw_wheel(rng, vehicle.wheel_radius, wheel_finish).at(distance)
    missing += draw_rail(rng, distance[-1], speed_kmh, rail_finish).at(distance)
    flat_place = rng.uniform(0, 2 * np.pi * vehicle.wheel_radius)
    if flat:
        missing += flat_profile(flat, vehicle.wheel_radius, wheel_finish).at(distance + flat_place)

    fade_in = np.minimum(time / (SETTLING_S / 2), 1)
    response = respond(vehicle, draw_track(rng), missing * fade_in)
    return draw_sensor(rng).measure(response.box_acceleration, rng)[-RUN_SAMPLES:]


def _write_run(folder: Path, seed: int, number: int) -> Entry:
    rng = np.random.default_rng([seed, number])
    vehicle, speed_kmh = draw_vehicle(rng), round(rng.uniform(*SPEEDS_KMH), 1)
    depth_mm, wear = round(log_uniform(rng, *FLAT_DEPTHS_MM), 4), rng.uniform(0, 0.8)
    quieter_db = rng.uniform(0, 25) if rng.random() < QUIET_SHARE else 0
    flat = Flat(depth_mm / 1000, wear) if number % 2 else None
    name = f"run_{number:06d}"
    samples = simulate_run(rng, vehicle, speed_kmh, flat, quieter_db)
    np.save(folder / f"{name}.npy", samples.astype(np.float32))
    return Entry(
        file=f"{name}.npy",
        run=f"seed_{seed}_{name}",
        rate_hz=RATE_HZ,
        unit="g",
        speed_kmh=speed_kmh,
        wheel_radius_m=vehicle.wheel_radius,
        flat_depth_mm=depth_mm if flat else 0,
        flat_length_mm=round(flat.chord(vehicle.wheel_radius) * 1000, 2) if flat else 0,
        label="flat" if flat else "healthy",
        source="simulated",
    )
