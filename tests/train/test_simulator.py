"""The vertical model against closed forms and published behaviour."""

import numpy as np
import pytest
from scipy import signal

from axle_train.simulator.motion import Clock, Motion
from axle_train.simulator.profiles import Finish, Profile
from axle_train.simulator.sensor import Sensor
from axle_train.simulator.structures import RAIL_BENDING_STIFFNESS, SLEEPER_PITCH_M, Track, Vehicle
from axle_train.simulator.treads import TREAD_POINTS, Flat, tread_profile
from axle_train.simulator.vertical import Rolling, respond

NOMINAL, VEHICLE, TRACK = Finish(), Vehicle(), Track()
SMOOTH = Profile(np.zeros(TREAD_POINTS), 1.0)
TICK_S = 1e-4
HERTZ_STIFFNESS = 1.5 * VEHICLE.wheel_load / VEHICLE.static_approach


def new_flat(depth_mm):
    return Flat(2 * np.sqrt(2 * VEHICLE.wheel_radius * depth_mm / 1000))


def rolling(flats, speed_kmh, vehicle=VEHICLE, track=TRACK):
    tread = tread_profile(SMOOTH.heights, flats, NOMINAL, vehicle.wheel_radius)
    return Rolling(vehicle, track, Motion(speed_kmh / 3.6), tread, SMOOTH)


def roll(depth_mm, speed_kmh, vehicle=VEHICLE, track=TRACK, tick_s=TICK_S):
    """The box's acceleration and the contact force over a new flat on smooth track."""
    wheel = rolling([new_flat(depth_mm)], speed_kmh, vehicle, track)
    return [part[0] for part in respond([wheel], round(0.6 / tick_s), tick_s)]


def after_a_bump(vehicle):
    """Frequency, then the spectra of a small bump, the contact force and the box's acceleration."""
    bump = np.zeros(2**17)
    bump[3000] = 1e-6
    wheel = Rolling(vehicle, TRACK, Motion(1.0), SMOOTH, Profile(bump, len(bump) * TICK_S))
    (box,), (force,) = respond([wheel], len(bump), TICK_S)
    over_ticks = 0.6 * bump + 0.4 * np.roll(bump, -1)  # the mean of five steps between two points
    parts = np.fft.rfft([over_ticks, force - vehicle.wheel_load, box])
    return np.fft.rfftfreq(len(bump), TICK_S)[1:], *parts[:, 1:]


@pytest.fixture(scope="module")
def receptance():
    """Under a wheel that cannot move, the contact and the rail take up the whole bump."""
    frequency, bump, force, _ = after_a_bump(VEHICLE._replace(unsprung_mass=1e15))
    return frequency, -bump / force - 1 / HERTZ_STIFFNESS


def peaks(frequency, values, low, high):
    band = (frequency > low) & (frequency < high)
    return frequency[band][signal.find_peaks(np.log(np.abs(values[band])), prominence=0.02)[0]]


def test_hertz_approach_and_stiffness():
    assert VEHICLE.static_approach == pytest.approx(72e-6, rel=0.01)
    assert pytest.approx(1.46e9, rel=0.01) == HERTZ_STIFFNESS


def test_a_smooth_wheel_on_smooth_track_is_still():
    assert not respond([rolling([], 100)], 5000, TICK_S).box_acceleration.any()


def test_static_track_stiffness_is_that_of_a_beam_on_an_elastic_foundation(receptance):
    frequency, rail = receptance
    support = 1 / (1 / TRACK.pad_stiffness + 1 / TRACK.ballast_stiffness) / SLEEPER_PITCH_M
    expected = 8 * RAIL_BENDING_STIFFNESS * (support / (4 * RAIL_BENDING_STIFFNESS)) ** 0.75
    assert expected == pytest.approx(154e6, rel=0.01)
    assert 1 / abs(rail[np.searchsorted(frequency, 2)]) == pytest.approx(expected, rel=0.01)


def test_peaks_of_the_rails_receptance(receptance):
    assert peaks(*receptance, 20, 800) == pytest.approx([102, 409], rel=0.03)


def test_the_wheel_bounces_on_the_track_at_57_hz_and_flexes_at_its_modes():
    frequency, _, force, box = after_a_bump(VEHICLE)
    assert peaks(frequency, force, 30, 80) == pytest.approx([57], rel=0.05)
    for mode in VEHICLE.mode_hz:
        assert len(peaks(frequency, box / force, 0.96 * mode, 1.04 * mode)) == 1


def test_the_bogie_bounces_at_6_hz():
    lightly_damped, step = VEHICLE._replace(primary_damping=500.0), np.full(2, 1e-4)
    wheel = Rolling(lightly_damped, TRACK, Motion(1.0), SMOOTH, Profile(step, 1.0))
    ringing = respond([wheel], 2**17, TICK_S).contact_force[0, 5000:] - VEHICLE.wheel_load
    spectrum = np.abs(np.fft.rfft(ringing))
    assert np.fft.rfftfreq(len(ringing), TICK_S)[spectrum.argmax()] == pytest.approx(6.2, abs=0.1)


@pytest.mark.parametrize(("depth_mm", "holds_at", "lost_at"), [(0.2, 165, 185), (0.5, 54, 62)])
def test_the_speed_at_which_contact_is_lost(depth_mm, holds_at, lost_at):
    short = TICK_S / 4  # the force is a mean over a tick, and the first loss of contact is brief
    assert roll(depth_mm, holds_at, tick_s=short)[1].min() > 0
    assert roll(depth_mm, lost_at, tick_s=short)[1].min() == 0


def test_a_shallow_flat_never_loses_contact():
    assert all(roll(0.1, speed)[1].min() > 0 for speed in range(30, 301, 30))


def test_loss_of_contact_in_wu_and_thompsons_case():
    vehicle = VEHICLE._replace(wheel_load=100e3, unsprung_mass=600.0)
    track = TRACK._replace(pad_stiffness=350e6, ballast_stiffness=50e6)
    assert roll(2, 30, vehicle, track)[1].min() > 0
    assert roll(2, 40, vehicle, track)[1].min() == 0


@pytest.mark.parametrize(
    ("depth_mm", "peaks_g"), [(0.05, [0.5, 0.7, 0.3]), (0.2, [2.5, 4.5, 1.9]), (1.2, [19, 17, 9])]
)
def test_filtered_peaks_at_30_100_and_300_kmh(depth_mm, peaks_g):
    rng, clock = np.random.default_rng(0), Clock(2000, 1000)
    for speed, expected in zip((30, 100, 300), peaks_g, strict=True):
        box = roll(depth_mm, speed)[0]
        at_any_phase = [Sensor().measure(box[late:], clock, rng) for late in range(5)]
        assert np.abs(at_any_phase).max() == pytest.approx(expected, rel=0.08, abs=0.05)


def test_a_finer_step_hardly_moves_a_peak():
    coarse, fine = (roll(0.5, 100, tick_s=tick_s)[1] for tick_s in (TICK_S, TICK_S / 4))
    assert coarse.max() == pytest.approx(fine.reshape(-1, 4).mean(axis=1).max(), rel=0.015)


def test_the_centre_drop_of_a_new_flat_has_its_closed_form():
    flat, radius, distance = new_flat(0.5), 0.44, np.linspace(-0.04, 0.04, 201)
    expected = (flat.chord / 2 - np.abs(distance)).clip(0) ** 2 / (2 * radius)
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


def test_each_flat_strikes_once_a_turn_while_the_speed_changes():
    wheel = rolling([Flat(0.03, place=0.1), Flat(0.03, place=0.4)], 36)
    force = respond([wheel._replace(motion=Motion(10.0, 1.0))], 40_000, TICK_S).contact_force[0]
    time = signal.find_peaks(-force, height=-0.7 * VEHICLE.wheel_load, distance=300)[0] * TICK_S
    turns = (10 * time + time**2 / 2)[time > 0.25] / (2 * np.pi * VEHICLE.wheel_radius)
    expected = np.add.outer(np.arange(1, 18), [0.1, 0.4]).ravel()
    assert turns == pytest.approx(expected[expected < 48 / 2.765], abs=0.01)


def test_the_axle_carries_a_flat_to_the_other_box_in_a_pair_of_modes():
    vehicle = VEHICLE._replace(mode_coupling=np.array([0, 0, 0, 0.1, 0]))
    wheels = [rolling(flats, 20, vehicle) for flats in ([new_flat(0.2)], [], [], [])]
    own, opposite, *other_wheelset = respond(wheels, 5000, TICK_S).box_acceleration
    assert 0 < np.abs(opposite).max() < np.abs(own).max() and not np.any(other_wheelset)
    found = peaks(np.fft.rfftfreq(5000, TICK_S), np.fft.rfft(opposite), 420, 520)
    assert found == pytest.approx(470 * np.sqrt([0.9, 1.1]), rel=0.015)


def test_the_sensors_filter_is_a_sixth_order_butterworth():
    rng = np.random.default_rng(0)
    shaking = rng.normal(size=10_000)
    expected = signal.sosfilt(signal.butter(6, 800, fs=10_000, output="sos"), shaking)[::5]
    measured = Sensor().measure(shaking, Clock(2000, 2000), rng)
    np.testing.assert_allclose(measured, expected / 9.80665, atol=2e-6)


def test_a_slow_logger_with_no_filter_aliases():
    tone = 9.80665 * np.sin(2 * np.pi * 900 * np.arange(15_000) * TICK_S)
    sensor = Sensor(bandwidth_hz=None, half_rate=True)
    measured = sensor.measure(tone, Clock(2000, 2000), np.random.default_rng(0))
    spectrum = np.abs(np.fft.rfft(measured)) / 1000
    assert (spectrum.argmax(), spectrum.max()) == (100, pytest.approx(1, rel=0.01))


def test_a_sensors_noise_and_step():
    sensor = Sensor(noise_g=0.2, step_g=0.05)
    measured = sensor.measure(np.zeros(50_000), Clock(2000, 8192), np.random.default_rng(0))
    assert measured.std() == pytest.approx(0.2, rel=0.03)
    assert np.diff(np.unique(measured)).min() == pytest.approx(0.05, rel=1e-3)


def test_an_abrupt_flat_is_followed_along_its_chord():
    flat, radius, distance = Flat(0.04, abrupt=True), 0.44, np.linspace(-0.03, 0.03, 61)
    under_the_circle = np.sqrt(radius**2 - distance**2) - np.sqrt(radius**2 - 0.02**2)
    np.testing.assert_allclose(
        flat.centre_drop(radius, distance), under_the_circle.clip(0), atol=1e-6
    )
