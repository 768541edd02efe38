import numpy as np
import pytest

from axle_core.errors import InputError
from axle_core.recording import Hints, read_recording
from axle_core.recording.plot import plot_recording
from axle_core.recording.spectra import envelope_spectrum, power_spectrum

TIME = np.arange(32_000) / 2000


def test_white_noise_has_its_variance_over_the_band():
    noise = np.random.default_rng(0).normal(5, 2, 300_000)
    frequency, density = power_spectrum([noise[:200_000], noise[200_000:]], 2000)
    assert frequency[-1] == 1000 and density[2:-1].mean() == pytest.approx(4 / 1000, rel=0.02)


@pytest.mark.parametrize("change", [0, 0.3])
def test_the_envelope_has_the_modulations_rate_and_depth_even_as_speed_changes(change):
    speeds = 1 + change * np.linspace(-1, 1, len(TIME))
    values = (2 + 0.5 * np.cos(2 * np.pi * 7 * np.cumsum(speeds) / 2000)) * np.sin(2500 * TIME)
    frequency, amplitude = envelope_spectrum(values, 2000, speeds if change else None)
    assert (frequency[amplitude.argmax()], amplitude.max()) == pytest.approx((7, 0.5), rel=0.01)


@pytest.fixture
def recording(tmp_path):
    values = np.random.default_rng(0).normal(size=len(TIME))
    values[9000:9500] = np.nan
    np.savez(tmp_path / "a.npz", **{"$z$ <b> [g]": values, "dead_g": 0 * TIME}, rate_hz=2000)
    return read_recording(tmp_path / "a.npz", Hints(speed_kmh=72, wheel_radius_m=0.46))


def test_a_plot_marks_defects_and_the_rotation_and_keeps_names_as_text(recording, tmp_path):
    plot_recording(recording, tmp_path / "a.svg")
    picture = (tmp_path / "a.svg").read_text()
    for text in ("$z$ &lt;b&gt;", "missing values", "dead sensor", "rotation, 6.92 Hz", "denoised"):
        assert text in picture


@pytest.mark.parametrize("name", ["a.png", "a.PDF"])
def test_a_plot_replaces_only_its_own_kind(name, recording, tmp_path):
    plot_recording(recording, tmp_path / name)
    plot_recording(recording, tmp_path / name)
    (tmp_path / name).write_text("a photograph")
    with pytest.raises(InputError, match="did not write it"):
        plot_recording(recording, tmp_path / name)
    assert (tmp_path / name).read_text() == "a photograph"
