"""The lateral model against closed forms."""

import numpy as np
import pytest
from scipy import signal

from axle_train.simulator.draws import Span
from axle_train.simulator.lateral import RUN_IN_M, Wheelset, draw_alignment, draw_wheelset, sway
from axle_train.simulator.motion import Motion
from axle_train.simulator.profiles import Profile
from axle_train.simulator.settings import VehicleSettings
from axle_train.simulator.structures import draw_vehicle

TICK_S = 1e-4
NOMINAL = Wheelset()
FREE = NOMINAL._replace(forward_stiffness=0.0, sideways_stiffness=0.0)


def roll(wheelset, speed, metres=200, difference=0.0, kick=0.0):
    """Straight track, but for a sideways kink of height `kick` just after the run-in."""
    heights = np.zeros(1000)
    heights[round(RUN_IN_M) + 2] = kick
    load = np.full((2, round(metres / speed / TICK_S)), wheelset.wheel_load)
    return sway(wheelset, difference, Profile(heights, 1000.0), Motion(speed), load, TICK_S)


def growth(wheelset, speed, kick=1e-5):
    _, early, _, late = np.array_split(roll(wheelset, speed, kick=kick).shift, 4)
    return np.abs(late).max() / max(np.abs(early).max(), 1e-12)


@pytest.mark.parametrize(("conicity", "wavelength"), [(0.05, 16.1), (0.15, 9.32), (0.3, 6.59)])
def test_a_free_wheelset_weaves_at_klingels_wavelength(conicity, wavelength):
    shift = roll(FREE._replace(conicity=conicity), 5.0, 100, kick=1e-5).shift[20_000:]
    crests = signal.find_peaks(shift)[0] * TICK_S * 5
    assert np.diff(crests).mean() == pytest.approx(wavelength, rel=0.01)


@pytest.mark.parametrize(("conicity", "kmh"), [(0.05, 365), (0.15, 211), (0.3, 149)])
def test_the_speed_at_which_hunting_starts(conicity, kmh):
    wheelset = NOMINAL._replace(conicity=conicity)
    assert growth(wheelset, 0.97 * kmh / 3.6) < 1 < growth(wheelset, 1.03 * kmh / 3.6)


@pytest.mark.parametrize(("wheelset", "shift_mm"), [(FREE, 3.33), (NOMINAL, 3.19)])
def test_a_larger_left_wheel_moves_the_rolling_line_to_the_right(wheelset, shift_mm):
    shift = roll(wheelset._replace(friction=100.0), 5.0, 186.4, difference=1e-3).shift
    assert shift.mean() * 1000 == pytest.approx(-shift_mm, rel=0.01)


def test_a_growing_conicity_shortens_that_shift_as_its_cubic_says():
    soft = NOMINAL._replace(forward_stiffness=0.0, conicity_growth=0.1)
    shift = -roll(soft, 10.0, difference=2e-3).shift[-1]
    assert 2 * (0.15 + 0.1 * (shift / soft.clearance) ** 2) * shift == pytest.approx(2e-3, rel=0.01)


def test_a_large_difference_ends_on_the_flange_with_creep_held_to_friction():
    result = roll(NOMINAL, 20.0, difference=8e-3)
    assert 7.5e-3 < -result.shift[-1] < 9e-3
    creep = -result.side_force[0, -1] - NOMINAL.conicity * NOMINAL.wheel_load
    assert 0.5 < creep / (NOMINAL.friction * NOMINAL.wheel_load) < 1


def test_a_healthy_wheelset_never_hunts_even_after_a_hard_kick():
    rng, settings = np.random.default_rng(0), VehicleSettings()
    for speed in np.linspace(60, 400, 100) / 3.6:
        wheelset = draw_wheelset(rng, draw_vehicle(rng, settings, 2), settings.conicity, speed)
        assert growth(wheelset, speed, kick=8e-3) < 0.5


def test_alignment_has_the_rms_that_it_is_given():
    alignment = draw_alignment(np.random.default_rng(0), Span(1.5, 1.5), 20_000, 20)
    assert alignment.heights.std() == pytest.approx(1.5e-3, rel=0.05)
