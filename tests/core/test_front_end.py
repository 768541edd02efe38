import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal

from axle_core.front_end import FRACTION_BITS, STEPS_PER_UNIT, FrontEnd, Rhythm, Signal, rhythm


def noise(seed, spread, window=1024):
    return np.random.default_rng(seed).normal(0, spread, (1, window)).round().astype(np.int16)


@given(st.integers(0, 999), st.floats(2, 6000), st.integers(1, 5), st.integers(0, 44))
def test_denoising_equals_pywavelets(seed, spread, levels, eighths):
    (frame,) = frames = noise(seed, spread)
    approximation, *details = pywt.wavedec(frame - frame.mean(), "db8", "periodization", levels)
    threshold = np.sort(np.abs(details[-1]))[256] * eighths / 8
    shrunk = [pywt.threshold(detail, threshold, "soft") for detail in details]
    expected = pywt.waverec([approximation, *shrunk], "db8", "periodization")

    found = FrontEnd(levels=levels, threshold_eighths=eighths).denoise(frames)[0]
    np.testing.assert_allclose(found / 2**FRACTION_BITS, expected, atol=0.5 + spread / 1000)


RHYTHMIC = Signal(window=2048, front_end=FrontEnd(levels=0, rhythm=Rhythm()))
RINGING = [1, -1.8 * np.cos(0.3), 0.81]


def planes_of(window, expected=(0, 0), signal=RHYTHMIC):
    frames = signal.frames(np.round(window).astype(np.int16)[None, None], np.array([expected]))
    return signal.int8_input(frames)[0].astype(int).T


def pulses(period, height):
    """Band-limited, so that they may fall between samples."""
    return height * np.sinc(0.8 * (np.arange(2048)[:, None] - np.arange(50, 2048, period))).sum(1)


@given(st.integers(-20_000, 20_000))
def test_an_offset_changes_nothing(offset):
    window = noise(0, 300, 2048)[0]
    np.testing.assert_array_equal(planes_of(window + offset), planes_of(window))


def test_a_louder_signal_has_the_same_waveform_and_a_higher_level():
    quiet, loud = (planes_of(noise(0, 300)[0] * gain, signal=Signal()) for gain in (1, 4))
    assert np.abs(quiet[0] - loud[0]).max() <= 1
    assert quiet[0].std() == pytest.approx(STEPS_PER_UNIT, rel=0.01)
    assert set(loud[1] - quiet[1]) == {16}


@given(st.integers(0, 999))
def test_whitening_equals_scipys_linear_prediction(seed):
    fine = np.round(signal.lfilter([1], RINGING, noise(seed, 40, 2048)[0]))
    lagged = np.correlate(fine, fine, "full")[2047:][:33]
    taps = linalg.solve_toeplitz(np.r_[lagged[0] * (1 + 2**-13), lagged[1:32]], lagged[1:])
    expected = signal.lfilter(np.r_[1, -taps], [1], fine)[32:]
    np.testing.assert_allclose(
        rhythm.whiten(fine, 32)[32:] / 2**rhythm.RESIDUAL_BITS, expected, atol=0.3
    )


@given(st.floats(1e-3, 3), st.floats(20, 32_000))
def test_no_pure_tone_derails_the_whitening(step, height):
    tone = planes_of(height * np.sin(step * np.arange(2048)))
    assert tone[1, 1] < planes_of(noise(0, 300, 2048)[0])[1, 1] - 40


@pytest.mark.parametrize("period", np.geomspace(45, 700, 12))
def test_the_period_is_found_and_averaging_lifts_its_pulses_out_of_the_noise(period):
    excitation = pulses(period, 100 * np.sqrt(period)) + noise(1, 100, 2048)[0]
    _, _, white, averaged = planes_of(signal.lfilter([1], RINGING, excitation))
    found, _ = rhythm.find_period(white.astype(np.float32), 40, 1408, np.zeros(2, int))
    assert found / 2**rhythm.PERIOD_BITS == pytest.approx(period, rel=0.002)
    before, after = (np.corrcoef(plane, pulses(period, 1))[0, 1] for plane in (white, averaged))
    assert 0.4 < before < after


def test_the_speed_settles_a_faint_rhythm_but_does_not_overrule_a_clear_one():
    def period(height, expected):
        white = np.round(pulses(300, height) + noise(2, 16, 2048)[0]).astype(np.float32)
        return round(rhythm.find_period(white, 40, 1408, np.array(expected))[0] / 256)

    assert period(45, (0, 0)) != 300 == period(45, (280, 320))
    assert period(120, (410, 440)) == 300


def test_counts_clip_like_a_sensor():
    assert Signal().to_counts(np.array([1, -300, 300])).tolist() == [160, -32768, 32767]
