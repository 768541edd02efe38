import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st

from axle_core.front_end import FRACTION_BITS, STEPS_PER_UNIT, FrontEnd, Signal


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


@given(st.integers(-20_000, 20_000))
def test_an_offset_changes_nothing(offset):
    frames = noise(0, 300)
    np.testing.assert_array_equal(FrontEnd()(frames + np.int16(offset)), FrontEnd()(frames))


def test_a_louder_signal_has_the_same_waveform_and_a_higher_level():
    quiet, loud = (FrontEnd()(noise(0, 300) * gain)[0].astype(int) for gain in (1, 4))
    assert np.abs(quiet[:, 0] - loud[:, 0]).max() <= 1
    assert quiet[:, 0].std() == pytest.approx(STEPS_PER_UNIT, rel=0.01)
    assert set(loud[:, 1] - quiet[:, 1]) == {16}


def test_counts_clip_like_a_sensor():
    assert Signal().to_counts(np.array([1, -300, 300])).tolist() == [160, -32768, 32767]
