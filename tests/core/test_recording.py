"""Defects, resampling and streaming, whatever the file's format."""

import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from axle_core import spool
from axle_core.dataset import Entry
from axle_core.errors import InputError
from axle_core.front_end import FrontEnd, Rhythm, Signal
from axle_core.recording import Hints, clock, read_recording, survey
from axle_core.recording.defects import Defect
from axle_core.rows import RowReader
from axle_core.stretches import common_stretches
from axle_core.subjects import read_subjects

LENGTH = 12_000
TIME = np.arange(LENGTH) / 2000
NOISE = np.random.default_rng(0).normal(size=LENGTH)


def read(folder, values=NOISE, times=TIME, **hints):
    np.savez(folder / "a.npz", time_s=times, z_g=values)
    return read_recording(folder / "a.npz", Hints(**hints))


def counts_of(recording, channel="z"):
    return [stretch.counts[0] for stretch in common_stretches([(recording, channel)], Signal())]


def found(recording):
    return {kind: spans.tolist() for kind, spans in recording.surveys["z"].defects.items()}


@pytest.fixture(scope="module", autouse=True)
def short_parts():
    """So that defects fall on the seams."""
    with pytest.MonkeyPatch.context() as patch:
        for module in (clock, survey):
            patch.setattr(module, "parts", partial(spool.parts, rows=1000))
        yield


def spoil(defect, start, size):
    """Values, times, and the span that is now unsound."""
    values, times, later = NOISE.copy(), TIME.copy(), slice(start, None)
    match defect:
        case Defect.GAP:
            times[later] += size / 2000
            return values, times, [start, start]
        case Defect.BACKWARDS:
            times[later] -= (size + 1) / 2000
            return values, times, [start, start]
        case Defect.MISSING_TIME:
            times[later][:size] = np.nan
        case Defect.MISSING:
            values[later][:size] = np.nan
        case Defect.CLIPPING:
            size = 4 + size % 20
            values[later][:size] = -16
        case Defect.DEAD:
            size += 40
            values[later][:size] = 0.25
    return values, times, [start, start + size]


@given(
    st.sampled_from([defect for defect in Defect if defect not in (Defect.RATE, Defect.CUT)]),
    st.integers(1, 10).map(lambda n: 1000 * n) | st.integers(1, LENGTH - 1100),
    st.integers(1, 900),
)
def test_a_defect_is_found_where_it_is_and_no_window_spans_it(
    tmp_path_factory, defect, start, size
):
    values, times, (start, stop) = spoil(defect, start, size)
    recording = read(tmp_path_factory.mktemp("run"), values, times)
    assert (found(recording), recording.rate_hz) == ({defect: [[start, stop]]}, 2000)
    expected = [part - part.mean() for part in (NOISE[:start], NOISE[stop:]) if len(part) >= 1024]
    counts = counts_of(recording)
    assert list(map(len, counts)) == list(map(len, expected))
    np.testing.assert_allclose(np.concatenate(counts), 160 * np.concatenate(expected), atol=0.5)


CLOCKS = {
    "jitter": (2000, lambda t: t + np.random.default_rng(1).uniform(0, 4e-4, len(t))),
    "milliseconds at 2 kHz": (2000, lambda t: np.floor(t * 1000 + 1e-6) / 1000),
    "milliseconds at 3.2 kHz": (3200, lambda t: t.round(3)),
    "milliseconds at 1024 Hz": (1024, lambda t: t.round(3)),
    "milliseconds at 800 Hz": (800, lambda t: t.round(3)),
    "four decimals at 25.6 kHz": (25_600, lambda t: t.round(4)),
    "a stamp for each tenth of a second": (2000, lambda t: np.floor(t * 10 + 0.37) / 10),
    "since 1970": (2000, lambda t: t + 1.8e9),
}


@pytest.mark.parametrize("name", CLOCKS)
def test_an_imperfect_clock_gives_the_rate_and_only_real_gaps(name, tmp_path):
    rate, written = CLOCKS[name]
    true = np.arange(LENGTH) / rate
    recording = read(tmp_path, times=written(true))
    assert (recording.rate_hz, found(recording)) == (rate, {})
    recording = read(tmp_path, times=written(true + 20 / rate * (true >= true[5000])))
    ((start, stop),) = found(recording)[Defect.GAP]
    assert start <= 5000 <= stop < start + 200
    assert recording.rate_hz == pytest.approx(rate, rel=1e-3)


@pytest.mark.parametrize("later_rate", [1000, 1800, 2500, 4000])
def test_a_part_at_another_rate_is_left_out(later_rate, tmp_path):
    recording = read(tmp_path, times=np.r_[TIME[:8000], 4 + np.arange(4000) / later_rate])
    (stretch,) = recording.stretches("z", 0.5)
    assert (recording.rate_hz, stretch.start) == (2000, 0)
    assert stretch.stop == pytest.approx(8000, abs=300)


@pytest.mark.parametrize("stands", [slice(0, 500), slice(4000, 6500), slice(11_000, None)])
def test_a_clock_that_stands_vouches_for_nothing(stands, tmp_path):
    times = np.cumsum(np.where(np.isin(np.arange(LENGTH), np.arange(LENGTH)[stands]), 0, 5e-4))
    used = np.zeros(LENGTH, bool)
    for stretch in read(tmp_path, times=times).stretches("z", 0.01):
        used[stretch] = True
    assert not used[stands][1:-1].any() and used.sum() > LENGTH - len(used[stands]) - 5


@pytest.mark.parametrize(
    "values",
    [
        np.round(NOISE * 10) / 10,
        np.round(NOISE * 0.4),
        np.repeat(NOISE[::8], 8),
        np.sin(2 * np.pi * 100 * TIME),
        np.round(np.sin(2 * np.pi * 7.3 * TIME), 2),
    ],
    ids=["stepped", "quieter than its step", "held", "a tone", "a stepped tone"],
)
def test_repeated_values_alone_are_no_defect(values, tmp_path):
    assert found(read(tmp_path, values)) == {}


def test_peaks_that_each_clip_for_one_sample_are_found(tmp_path):
    values = np.round(NOISE + 30 * (np.arange(LENGTH) % 2000 == 700), 1).clip(-16, 16)
    assert found(read(tmp_path, values)) == {
        Defect.CLIPPING: [[start, start + 1] for start in range(700, LENGTH, 2000)]
    }


def test_the_user_is_told_what_is_left_out(tmp_path, caplog):
    values, times, _ = spoil(Defect.GAP, 3000, 2000)
    values[6000:] = 1
    read(tmp_path, values, times)
    (subject,) = read_subjects(RowReader(tmp_path, [], Hints()), [Entry(file="a.npz")], Signal())
    subject.warn_of_what_is_left_out(Signal())
    assert "50% is used; gap at 1.4995 s; dead sensor at 4 s (6,000 samples)" in caplog.text


def test_a_dead_channel_has_no_window(tmp_path):
    assert counts_of(read(tmp_path, np.ones(LENGTH))) == []


@pytest.mark.parametrize("rate", [1000, 2000, 3200])
@pytest.mark.parametrize("offset", [-1, 37.5])
def test_gravity_and_offsets_change_nothing(rate, offset, tmp_path):
    values = NOISE.clip(-3.5, 9)
    plain, shifted = (read(tmp_path, values + o, np.arange(LENGTH) / rate) for o in (0, offset))
    assert shifted.surveys["z"].rms_g == pytest.approx(values.std(), rel=1e-12)
    assert found(shifted) == found(plain)
    counts = [np.concatenate(counts_of(recording)) for recording in (plain, shifted)]
    np.testing.assert_array_equal(*counts)


@pytest.mark.parametrize(("rate", "alias_hz"), [(3200, 1050), (25_600, 5100), (65_536.5, 1900)])
def test_resampling_keeps_a_tone_and_drops_what_would_alias(rate, alias_hz, tmp_path):
    time = np.arange(5 * rate) / rate
    np.save(tmp_path / "a.npy", np.sin(2 * np.pi * np.outer(time, [410, alias_hz])).sum(axis=1))
    recording = read_recording(tmp_path / "a.npy", Hints(rate, "g"))
    (counts,) = counts_of(recording, "0")
    expected = 160 * np.sin(2 * np.pi * 410 * np.arange(10_000) / 2000)
    np.testing.assert_allclose(counts[200:9800], expected[200:9800], atol=1)


def test_raising_the_rate_keeps_a_tone_and_rings_little_before_an_impact(tmp_path):
    values = 0.1 * np.sin(2 * np.pi * 200 * TIME * 2)
    values[6000:6010] += 8 * (-0.8) ** np.arange(10)
    (counts,) = counts_of(read(tmp_path, values, TIME * 2))
    assert len(counts) == 2 * LENGTH
    assert counts[1000:11_000].std() == pytest.approx(16 / np.sqrt(2), rel=0.02)
    assert np.abs(counts[11_900:11_990]).max() < 2 * 16


def test_too_slow_a_rate_for_any_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="slowly"):
        counts_of(read(tmp_path, times=TIME * 20))


def test_a_wheelsets_window_spans_no_defect_of_any_channel_and_knows_its_speed(tmp_path):
    left, right = NOISE.copy(), NOISE[::-1].copy()
    left[3000], right[7000] = np.nan, np.nan
    speeds = np.where(np.arange(LENGTH) % 100, np.nan, np.where(TIME < 3.5, 72, 144))
    np.savez(tmp_path / "a.npz", time_s=TIME, right_z_g=right, left_z_g=left, speed_kmh=speeds)
    signal = Signal(window=2048, channels=2, front_end=FrontEnd(rhythm=Rhythm()))
    rows = [Entry(file="a.npz", wheel_radius_m=0.5)]
    (axle,) = read_subjects(RowReader(tmp_path, rows, Hints()), rows, signal)
    assert [(len(s), s.start_s) for s in axle.stretches] == [
        (3000, 0),
        (3999, 1.5005),
        (4999, 3.5005),
    ]
    first, _, last = (next(stretch.frames(signal))[0] for stretch in axle.stretches)
    np.testing.assert_allclose(first[:2048], 160 * (left - left[:3000].mean())[:2048], atol=0.5)
    assert first[-2] < 100 * np.pi < first[-1] and last[-2] < 50 * np.pi < last[-1] < first[-2]


PEAK_MEMORY = """
import re, sys
from pathlib import Path
from axle_core.front_end import Signal
from axle_core.recording import Hints, read_recording
from axle_core.stretches import common_stretches
recording = read_recording(Path(sys.argv[1]), Hints(2500, "g"))
(stretch,) = common_stretches([(recording, "0")], Signal())
print(len(stretch), re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""


def test_a_recording_takes_less_memory_than_its_file(tmp_path):
    np.save(tmp_path / "long.npy", np.random.default_rng(0).standard_normal(25_000_000))
    printed = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, tmp_path / "long.npy"])
    samples, kilobytes = map(int, printed.split())
    assert samples == 20_000_000 and kilobytes < 130_000
