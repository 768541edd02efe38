"""The vertical model against closed forms and published behaviour."""

import numpy as np
import pytest
from scipy import signal

from axle_core.dataset import read_manifest
from axle_train.simulator.campaign import simulate, simulate_run
from axle_train.simulator.dynamics import (
    SLEEPER_PITCH_M,
    STEP_S,
    Track,
    Vehicle,
    draw_vehicle,
    hertz_constant,
    respond,
)
from axle_train.simulator.sensor import Sensor
from axle_train.simulator.surfaces import Finish, Flat, flat_profile

NOMINAL = Finish(level_db=0, slope_db_per_decade=20, patch_half_length=6e-3)
VEHICLE, TRACK = Vehicle(), Track()


def roll(depth_mm, speed_kmh, vehicle=VEHICLE, track=TRACK, step=STEP_S):
    """One pass of a new flat on smooth track."""
    profile = flat_profile(Flat(depth_mm / 1000), vehicle.wheel_radius, NOMINAL)
    distance = np.arange(0.4 * profile.length, profile.length, speed_kmh / 3.6 * step)
    return respond(vehicle, track, profile.at(distance), step)


@pytest.fixture(scope="module")
def spectra():
    """Frequency, then the contact force, rail deflection and box acceleration after a tiny bump."""
    bump = np.zeros(2**19)
    bump[0] = 1e-8
    box, force, rail = respond(VEHICLE, TRACK, bump)
    parts = np.fft.rfft([force - VEHICLE.wheel_load, rail, box])
    return np.fft.rfftfreq(len(bump), STEP_S)[1:], *parts[:, 1:]


def peaks(frequency, values, low, high):
    band = (frequency > low) & (frequency < high)
    return frequency[band][signal.find_peaks(np.log(np.abs(values[band])), prominence=0.02)[0]]


def test_hertz_approach_and_stiffness():
    constant, load = hertz_constant(VEHICLE), VEHICLE.wheel_load
    assert (load / constant) ** (2 / 3) == pytest.approx(72e-6, rel=0.01)
    assert 1.5 * constant ** (2 / 3) * load ** (1 / 3) == pytest.approx(1.46e9, rel=0.01)


def test_a_smooth_wheel_on_smooth_track_is_still():
    assert np.abs(respond(VEHICLE, TRACK, np.zeros(5000)).box_acceleration).max() < 1e-9


def test_static_track_stiffness_is_that_of_a_beam_on_an_elastic_foundation(spectra):
    frequency, force, rail, _ = spectra
    support = 1 / (1 / TRACK.pad_stiffness + 1 / TRACK.ballast_stiffness) / SLEEPER_PITCH_M
    expected = 8 * TRACK.bending_stiffness * (support / (4 * TRACK.bending_stiffness)) ** 0.75
    slow = np.searchsorted(frequency, 2)
    assert expected == pytest.approx(154e6, rel=0.01)
    assert abs(force[slow] / rail[slow]) == pytest.approx(expected, rel=0.005)


def test_peaks_of_the_rails_receptance(spectra):
    frequency, force, rail, _ = spectra
    assert peaks(frequency, rail / force, 20, 800) == pytest.approx([102, 409], rel=0.03)


def test_the_wheel_bounces_on_the_track_at_57_hz_and_flexes_at_its_modes(spectra):
    frequency, force, _, box = spectra
    assert peaks(frequency, force, 20, 80) == pytest.approx([57], rel=0.05)
    for mode in VEHICLE.mode_hz:
        assert len(peaks(frequency, box / force, 0.96 * mode, 1.04 * mode)) == 1


def test_the_bogie_bounces_at_6_hz():
    lightly_damped = VEHICLE._replace(primary_damping=500.0)
    ringing = respond(lightly_damped, TRACK, np.full(2**19, 1e-6)).contact_force[25_000:]
    spectrum = np.abs(np.fft.rfft(ringing - VEHICLE.wheel_load))
    assert np.fft.rfftfreq(len(ringing), STEP_S)[spectrum.argmax()] == pytest.approx(6.2, abs=0.1)


@pytest.mark.parametrize(("depth_mm", "holds_at", "lost_at"), [(0.2, 165, 185), (0.5, 54, 62)])
def test_the_speed_at_which_contact_is_lost(depth_mm, holds_at, lost_at):
    assert roll(depth_mm, holds_at).contact_force.min() > 0
    assert roll(depth_mm, lost_at).contact_force.min() == 0


def test_a_shallow_flat_never_loses_contact():
    assert all(roll(0.1, speed).contact_force.min() > 0 for speed in range(30, 301, 30))


def test_loss_of_contact_in_wu_and_thompsons_case():
    vehicle = VEHICLE._replace(wheel_load=100e3, unsprung_mass=600.0)
    track = TRACK._replace(pad_stiffness=350e6, ballast_stiffness=50e6)
    assert roll(2, 30, vehicle, track).contact_force.min() > 0
    assert roll(2, 40, vehicle, track).contact_force.min() == 0


@pytest.mark.parametrize(
    ("depth_mm", "peaks_g"), [(0.05, [0.5, 0.7, 0.3]), (0.2, [2.5, 4.5, 1.9]), (1.2, [19, 17, 9])]
)
def test_filtered_peaks_at_30_100_and_300_kmh(depth_mm, peaks_g):
    rng = np.random.default_rng(0)
    for speed, expected in zip((30, 100, 300), peaks_g, strict=True):
        box = roll(depth_mm, speed).box_acceleration
        at_any_phase = max(np.abs(Sensor().measure(box[late:], rng)).max() for late in range(25))
        assert at_any_phase == pytest.approx(expected, rel=0.06, abs=0.05)


def test_a_finer_step_hardly_moves_a_peak():
    coarse, fine = (roll(0.5, 100, step=step).contact_force.max() for step in (STEP_S, STEP_S / 4))
    assert coarse == pytest.approx(fine, rel=0.015)


def test_the_centre_drop_of_a_new_flat_has_its_closed_form():
    flat, radius, distance = Flat(0.5e-3), 0.44, np.linspace(-0.04, 0.04, 201)
    expected = (flat.chord(radius) / 2 - np.abs(distance)).clip(0) ** 2 / (2 * radius)
    np.testing.assert_allclose(flat.centre_drop(radius, distance), expected, atol=1e-8)


def test_roughness_has_the_third_octave_level_that_it_is_given():
    rng, length, points = np.random.default_rng(0), 20.0, 10_000
    decades = np.log10(length / np.arange(1, points // 2 + 1) / 0.315)
    powers = [
        2 * np.square(np.abs(np.fft.rfft(NOMINAL.roughness(rng, points, length))[1:]) / points)
        for _ in range(100)
    ]
    band = np.mean(powers, axis=0)[np.abs(decades) < 0.05].sum()
    assert 10 * np.log10(band / 1e-12) == pytest.approx(-5 + 20, abs=1)


@pytest.mark.parametrize(
    ("speeds", "rms_g", "peak_g"),
    [((30, 100), 1.1, 5), ((100, 200), 2.7, 12), ((200, 300), 4.3, 17)],
)
def test_levels_of_healthy_runs(speeds, rms_g, peak_g):
    rng = np.random.default_rng(0)
    runs = np.array(
        [simulate_run(rng, draw_vehicle(rng), v, None) for v in np.linspace(*speeds, 60)]
    )
    assert np.median(runs.std(axis=1)) == pytest.approx(rms_g, rel=0.25)
    assert np.median(np.abs(runs).max(axis=1)) == pytest.approx(peak_g, rel=0.25)


def test_a_flat_adds_one_impact_a_revolution_and_changes_nothing_else():
    healthy, faulty = (
        simulate_run(np.random.default_rng(3), VEHICLE, 60, flat) for flat in (None, Flat(0.5e-3))
    )
    added = np.abs(faulty - healthy)
    impacts, _ = signal.find_peaks(added, height=added.max() / 2, distance=200)
    revolution = 2 * np.pi * VEHICLE.wheel_radius / (60 / 3.6) * 2000
    assert np.diff(impacts) == pytest.approx(revolution, rel=0.04)
    assert np.median(added) < 0.05 * added.max()


def test_a_run_depends_only_on_the_seed_and_its_number(tmp_path):
    for name, runs, seed in (("few", 2, 5), ("more", 6, 5), ("other", 2, 6)):
        simulate(tmp_path / name, runs, seed)
    few, more, other = (np.load(tmp_path / n / "run_000001.npy") for n in ("few", "more", "other"))
    assert (few == more).all() and (few != other).any()
    assert [entry.label for entry in read_manifest(tmp_path / "few")] == ["healthy", "flat"]
