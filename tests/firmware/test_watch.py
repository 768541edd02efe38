"""The node alone with its sensors, which are faked at the level of their registers."""

import os

import numpy as np
import pytest

from axle_core.hints import Hints
from axle_core.model import SHIPPED, Model
from axle_core.recording import read_recording
from axle_export.export import export
from axle_firmware import sensing
from axle_firmware.build import build
from axle_firmware.emulator import emulate, run_image
from axle_firmware.playback import Mishap, Playback
from axle_host.diagnosis import diagnose
from axle_host.field import configure, fetch
from axle_host.monitor import monitor
from axle_train.simulator.campaign import simulate
from support.nodes import NATIVE, after_playing, playing, reading_after

SIGNAL = Model.open(SHIPPED["flat"]).card.signal
SOAK_HOURS = float(os.environ.get("AXLENODE_SOAK_HOURS", "0.1"))


@pytest.fixture
def elf(native_node):
    return native_node[1]


@pytest.fixture(scope="module")
def wheelset(tmp_path_factory):
    """The radius model's firmware, and half a minute of a wheelset that is 7 mm out."""
    folder = tmp_path_factory.mktemp("wheelset")
    export(SHIPPED["radius"], folder / "bundle", "generic")
    text = "duration_s = 30\n[speed]\nkmh = 120\nchanging_share = 0\n[radius]\ndifference_mm = 7"
    (folder / "campaign.toml").write_text(text)
    entry = simulate(folder / "data", 2, 3, campaign=folder / "campaign.toml", fault="radius")[-1]
    elf = build(folder / "bundle", "native", flags=["-O3"]).elf
    return elf, np.load(folder / "data" / entry.file).T


def as_the_node_samples(playback):
    """What should reach the model, in g, if no sample is lost."""
    counts = (playback.accelerations_g[:, 0, 1] * 10).round().astype(int) * 16
    return sensing.resample_as_the_node(counts, SIGNAL) / 160


@pytest.mark.parametrize(("hertz", "gain"), [(30, 1), (700, 1), (1200, 0), (1590, 0)])
def test_resampling_keeps_the_band_and_stops_aliases(hertz, gain):
    tone = 100 * np.sin(2 * np.pi * hertz * np.arange(9000) / sensing.SENSOR_HZ)
    found = as_the_node_samples(Playback(tone[:, None, None].repeat(2, axis=2)))
    assert found.std() / tone.std() == pytest.approx(gain, abs=0.01)


def test_a_flat_raises_an_alarm_on_unbroken_samples_as_diagnose_would(elf, wheel, tmp_path):
    playback = playing(wheel[1], rush_s=40)
    with after_playing(elf, playback) as (port, reading):
        fetch(port, tmp_path / "window.csv")
    assert (reading["windows"], reading["lost_windows"], reading["alarms_raised"]) == (39, 0, 1)
    window = read_recording(tmp_path / "window.csv").channels["z"]
    # The sensor's first sample falls anywhere among the five phases of the resampler.
    for skipped in range(8):
        stream = as_the_node_samples(Playback(playback.accelerations_g[skipped:]))
        heads = np.lib.stride_tricks.sliding_window_view(stream, 16)
        if starts := np.flatnonzero(np.abs(heads - window[:16]).max(axis=1) < 1e-4).tolist():
            break
    np.testing.assert_allclose(stream[starts[0] :][: SIGNAL.window], window, atol=1e-4)

    np.save(tmp_path / "run.npy", stream[starts[0] % SIGNAL.window :][: 39 * SIGNAL.window])
    (diagnosis,) = diagnose([tmp_path / "run.npy"], hints=Hints(2000, "g"))
    assert (reading["verdict"], reading["alarm"]["action"]) == ("flat", diagnosis.action)
    assert reading["probability"] == pytest.approx(diagnosis.finding.probability, abs=1e-5)
    assert reading["size_mm"] == pytest.approx(diagnosis.finding.size_mm, abs=0.006)


def test_an_alarm_outlives_a_restart_and_only_a_mild_one_clears_itself(elf, wheel, tmp_path):
    flash = tmp_path / "flash"
    raised = reading_after(elf, playing(wheel[1], rush_s=12), flash)["alarm"]
    with after_playing(elf, playing(wheel[0], rush_s=1900), flash) as (port, later):
        mild = configure(port, limits_mm=(40, 300))["alarm"]
    assert (raised["action"], later["verdict"], later["alarm"]) == ("remove", "healthy", raised)
    assert reading_after(elf, playing(wheel[0], rush_s=600), flash)["alarm"] == mild
    assert reading_after(elf, playing(wheel[0], rush_s=1900), flash)["alarm"] is None


def test_a_parked_train_is_neither_healthy_nor_raises_an_alarm(elf, wheel):
    parked = np.random.default_rng(0).normal(0, 0.3, 2000 * 600)
    stopped = reading_after(elf, playing(np.r_[wheel[0], parked], rush_s=100))
    assert (stopped["verdict"], stopped["sensor"]) == ("unknown", "sound")
    knocked = playing(np.r_[wheel[0], wheel[0], wheel[1][:12_000], parked], rush_s=700)
    assert reading_after(elf, knocked)["alarms_raised"] == 0


def test_another_faults_firmware_takes_over_only_the_wheels_name(elf, wheelset, wheel, tmp_path):
    with after_playing(elf, playing(wheel[1], rush_s=12), tmp_path / "flash") as (port, _):
        assert configure(port, "7L")["alarm"]
    with run_image(wheelset[0], NATIVE, flash=tmp_path / "flash") as node:
        reading = configure(node.port)
    assert (reading["wheel"], reading["limits_mm"], reading["alarm"]) == ("7L", [2, 4], None)


def test_the_host_sets_the_limits_and_clears_an_alarm(elf, wheel):
    with after_playing(elf, playing(wheel[1], rush_s=12)) as (port, reading):
        assert reading["alarm"]["action"] == "remove"
        changed = configure(port, "Wagen 7, Achse 2 ä", 0.43, (200, 300))
        assert (changed["wheel"], changed["alarm"]["action"]) == ("Wagen 7, Achse 2 ä", "watch")
        cleared = configure(port, clear_alarm=True)
    assert (cleared["alarm"], cleared["verdict"], cleared["wheel_radius_m"]) == (
        None,
        "unknown",
        0.43,
    )


def test_a_speed_of_zero_from_the_host_means_standing(elf, wheel):
    with run_image(elf, NATIVE, playing(wheel[0])) as node:
        reading = next(r for r in monitor(node.port, speed_kmh=0) if r["windows"] >= 3)
    assert (reading["speed_kmh"], reading["reason"]) == (0, "the train is standing")


@pytest.mark.parametrize(
    ("mishap", "state"),
    [
        (Mishap.UNPLUGGED, "absent"),
        (Mishap.SILENT, "silent"),
        (Mishap.STUCK, "stuck"),
        (Mishap.OVERRUN, "overrun"),
    ],
)
def test_a_failing_sensor_is_named_clears_no_wheel_and_may_recover(mishap, state, elf, wheel):
    during = reading_after(elf, playing(wheel[0], rush_s=20, mishap=mishap, mishap_s=(12, 99)))
    assert during["sensor"] == state and during["verdict"] == "unknown"
    after = reading_after(elf, playing(wheel[0], rush_s=30, mishap=mishap, mishap_s=(5, 5.9)))
    assert (after["sensor"], after["verdict"]) == ("sound", "healthy") and after["lost_windows"]


def test_a_clipping_sensor_is_named(elf, wheel):
    reading = reading_after(elf, playing(100 * wheel[1], rush_s=6))
    assert (reading["sensor"], reading["verdict"]) == ("clipping", "unknown")
    assert reading["clipped_samples"] and not reading["alarm"]


@pytest.mark.parametrize("clock_errors", [(0, 0), (0.05, -0.05), (-0.05, 0.05)])
def test_two_sensors_whose_clocks_differ_stay_in_step(clock_errors, wheelset):
    elf, channels = wheelset
    reading = reading_after(elf, playing(*channels, rush_s=200, clock_errors=clock_errors))
    assert reading["windows"] == pytest.approx(198 * (1 + clock_errors[0]) / 2.048, abs=1)
    assert not reading["lost_windows"]
    assert any(clock_errors) or reading["verdict"] == "radius"


def test_swapped_axes_lose_the_window_and_no_more(wheelset):
    elf, channels = wheelset
    playback = playing(*channels, rush_s=10, mishap=Mishap.SWAP, mishap_s=(9, 9.01))
    assert reading_after(elf, playback)["sensor"] == "swapped"
    later = reading_after(
        elf, playing(*channels, rush_s=29, mishap=Mishap.SWAP, mishap_s=(9, 9.01))
    )
    assert (later["lost_windows"], later["verdict"]) == (1, "radius")


def test_a_long_watch_loses_no_window(elf, wheel):
    seconds = round(SOAK_HOURS * 3600)
    reading = reading_after(elf, playing(wheel[0], rush_s=seconds))
    assert reading["windows"] == pytest.approx(seconds / SIGNAL.window_s, abs=1)
    assert (reading["lost_windows"], reading["alarms_raised"], reading["verdict"]) == (
        0,
        0,
        "healthy",
    )


def test_the_cortex_m55_watches_by_interrupt(wheel, tmp_path):
    export(None, tmp_path / "bundle", "cortex-m55")
    with emulate(tmp_path / "bundle", "mps3-an547", playing(wheel[1])) as node:
        reading = next(r for r in monitor(node.port) if r["windows"] >= 3)
    assert (reading["verdict"], reading["lost_windows"]) == ("flat", 0)
    assert reading["stack_headroom_bytes"] > 1024
