"""Whole randomised runs: their levels, their labels, and what the fault may not touch."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from axle_train.simulator.runs import record, simulate_batch
from axle_train.simulator.scenario import Fault, draw_fault, draw_scenario
from axle_train.simulator.settings import Campaign
from axle_train.simulator.treads import Flat

ORDINARY = {
    "roughness": {"quiet_share": 0},
    "sensor": {"half_rate_share": 0, "unfiltered_share": 0},
    "look_alikes": {"out_of_round": 0},
}


def runs(campaign, numbers):
    return [
        run
        for first in range(0, len(numbers), 16)
        for run in simulate_batch(campaign, numbers[first : first + 16])
    ]


@pytest.mark.parametrize(
    ("speeds", "rms_g", "peak_g"),
    [((30, 100), 1.1, 5), ((100, 200), 2.7, 12), ((200, 300), 4.3, 17)],
)
def test_levels_of_healthy_runs(speeds, rms_g, peak_g):
    campaign = Campaign(speed={"kmh": speeds}, **ORDINARY)
    healthy = np.array([run.samples for run in runs(campaign, range(0, 192, 2))])
    assert np.median(healthy.std(axis=1)) == pytest.approx(rms_g, rel=0.25)
    assert np.median(np.abs(healthy).max(axis=1)) == pytest.approx(peak_g, rel=0.25)


def test_the_synchronous_average_peak_of_a_new_20_mm_flat():
    flat = {"length_mm": 20, "wear": 0, "several_share": 0}
    campaign = Campaign(speed={"kmh": (30, 100)}, flat=flat, **ORDINARY)
    found = []
    for run in runs(campaign, range(1, 192, 2)):
        wheel = draw_scenario(campaign, run.number, Fault([[]])).wheels[0]
        turns = wheel.motion.distance_at(0.5 + np.arange(8192) / 2000) / wheel.tread.length
        grid = np.arange(np.ceil(turns[0]) * 1024, np.floor(turns[-1]) * 1024) / 1024
        average = np.interp(grid, turns, run.samples).reshape(-1, 1024).mean(axis=0)
        found.append(9.81 * np.abs(average - average.mean()).max())
    assert 21 < np.median(found) < 39  # at the low end of the 21 to 104 m/s² of a tank wagon
    assert np.percentile(found, [10, 90]) == pytest.approx([13, 39], rel=0.4)


def test_the_fault_changes_no_other_draw():
    campaign = Campaign(fault="both")
    for number in range(3, 40, 4):
        faults = (Fault([[], []]), draw_fault(campaign, number))
        healthy, faulty = (draw_scenario(campaign, number, fault) for fault in faults)
        for sound, wheel, flats in zip(healthy.wheels, faulty.wheels, faults[1].flats, strict=True):
            changed = np.abs(wheel.tread.heights - sound.tread.heights) > 1e-6
            assert changed.any() == bool(flats) and changed.mean() < 0.25
        bare = [
            replace(each, fault=None, wheels=[wheel._replace(tread=None) for wheel in each.wheels])
            for each in (healthy, faulty)
        ]
        assert pickle.dumps(bare[0]) == pickle.dumps(bare[1])


def test_a_run_with_vanishing_faults_is_the_healthy_run_noise_and_all():
    campaign = Campaign(fault="both", sensor={"step_g": 1e-6, "noise_g": 0.3})
    faults = (Fault([[], []]), Fault([[Flat(1e-4)], []], 1e-9))
    healthy, faulty = record(campaign, [draw_scenario(campaign, 3, fault) for fault in faults])
    np.testing.assert_allclose(faulty, healthy, atol=0.02)


def test_a_flat_strikes_its_own_box_once_a_turn_and_the_other_box_more_gently():
    campaign = Campaign(both_boxes=True, speed={"kmh": 60, "changing_share": 0}, **ORDINARY)
    faults = (Fault([[], []]), Fault([[], [Flat(0.04)]]))
    scenarios = [draw_scenario(campaign, 3, fault) for fault in faults]
    added = np.abs(np.subtract(*record(campaign, scenarios)))
    left, _, right, right_lateral = added.max(axis=0)
    assert 0.1 * right < left < right and 0.02 * right < right_lateral < right
    impacts, _ = signal.find_peaks(added[:, 2], height=right / 2, distance=200)
    turn = scenarios[0].wheels[0].tread.length / (60 / 3.6) * 2000
    assert np.diff(impacts) == pytest.approx(turn, rel=0.04)


@pytest.mark.parametrize("fault", ["flat", "both"])
def test_a_run_does_not_depend_on_its_batch(fault):
    campaign = Campaign(fault=fault, duration_s=0.5)
    together = simulate_batch(campaign, range(16))
    for run in simulate_batch(campaign, [11, 2, 7]):
        assert run.samples.tobytes() == together[run.number].samples.tobytes()


def test_the_rows_of_a_wheelset_tell_each_wheels_truth():
    for run in runs(Campaign(fault="both", duration_s=0.5), range(32)):
        assert run.samples.shape == (1000, 4)
        assert [(row.channel, row.side, row.axis) for row in run.rows] == [
            ("0", "left", "vertical"),
            ("1", "left", "lateral"),
            ("2", "right", "vertical"),
            ("3", "right", "lateral"),
        ]
        (difference,) = {row.radius_difference_mm for row in run.rows}
        assert 2 <= difference <= 8 if run.number % 4 >= 2 else 0 <= difference < 0.3
        assert any(row.flat_depth_mm for row in run.rows) == run.number % 2
        for row in run.rows:
            chord = 2 * np.sqrt(2 * row.wheel_radius_m * 1000 * row.flat_depth_mm)
            assert row.flat_length_mm == pytest.approx(chord, abs=0.02)
            assert row.label == ("flat" if chord else "radius" if difference >= 2 else "healthy")


def test_the_defaults_span_the_speeds_the_flats_and_every_look_alike():
    rows = [run.rows[0] for run in runs(Campaign(duration_s=1), range(320))]
    speeds, lengths = [row.speed_kmh for row in rows], [row.flat_length_mm for row in rows[1::2]]
    assert 15 <= min(speeds) < 25 and 390 < max(speeds) <= 400
    assert 13 <= min(lengths) < 15 and 90 < max(lengths) <= 100
    assert {row.notes["flats"] for row in rows} == set("01234")
    for alike in (rows[::2], rows[1::2]):
        seen = {name for row in alike for name in row.notes["look_alikes"].split()}
        assert seen == {"none", *Campaign().look_alikes.model_dump()}


@pytest.mark.parametrize(("kmh", "rate_hz", "end"), [(10, 500, 0), (400, 10_000, 1), (10, 3200, 1)])
def test_the_limits_of_the_settings_stay_stable(kmh, rate_hz, end):
    campaign = Campaign(
        fault="both",
        duration_s=1,
        speed={"kmh": kmh, "changing_share": 1, "acceleration_ms2": (-3, 3)},
        flat={"length_mm": 150},
        radius={"difference_mm": 12},
        vehicle={"wheel_load_kn": (20, 180)[end], "unsprung_mass_kg": 400, "conicity": 0.5},
        sensor={"rate_hz": rate_hz},
    )
    for run in runs(campaign, range(8)):
        assert run.samples.shape == (rate_hz, 4) and run.samples.std(axis=0).max() < 100
