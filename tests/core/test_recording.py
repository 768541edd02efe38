import numpy as np
import pytest

from axle_core.errors import InputError
from axle_core.front_end import Signal
from axle_core.recording import Hints, read_recording

LEFT_G = np.round(np.sin(np.arange(40)), 3)
ROWS = [f"{i / 2000:.4f},72,{g},{g * 9.80665:.8f}" for i, g in enumerate(LEFT_G)]
HEADER = "time_s,speed_kmh,left [g],right (m/s2)"
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"


def read(tmp_path, text, **hints):
    (tmp_path / "run.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_recording(tmp_path / "run.csv", Hints(**hints))


UNTIDY = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "quoted decimal commas": "\n".join(
        ",".join(f'"{cell.replace(".", ",")}"' for cell in row.split(","))
        for row in CLEAN.split("\n")[:-1]
    ),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title rows": "Bogie 3, axle 1\nSerial,1234\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "padding": CLEAN.replace(",", " ,  "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "other spellings": CLEAN.replace(HEADER, "Time (S),Speed [km/h],left_G,right [m/s²]"),
    "a quoted title of two lines": '"Bogie 3\naxle 1"\n' + CLEAN,
    "another word for time": CLEAN.replace("time_s", "Zeit [s]"),
    "timestamps": CLEAN.replace("time_s", "timestamp").replace("\n0.", "\n2026-05-04T10:20:30."),
    "a row of units": CLEAN.replace(HEADER, "time,speed,left,right\ns,km/h,g,m/s^2"),
}


@pytest.mark.parametrize("form", UNTIDY)
def test_untidy_files_read_like_the_clean_one(form, tmp_path):
    recording = read(tmp_path, UNTIDY[form])
    assert (recording.rate_hz, recording.speed_kmh) == (2000, 72)
    assert list(recording.channels) == ["left", "right"]
    np.testing.assert_allclose(list(recording.channels.values()), [LEFT_G, LEFT_G], atol=1e-8)


@pytest.mark.parametrize(
    ("text", "hints", "message"),
    [
        (CLEAN.replace("time_s", "time"), {}, "--rate"),
        (CLEAN.replace(HEADER, "time_s,speed,left,right"), {}, "--unit"),
        (CLEAN, {"rate_hz": 1000}, "gives 2000 Hz, not 1000"),
        (CLEAN, {"unit": "g"}, "not in g"),
        (CLEAN, {"unit": "volts"}, "not known"),
        (CLEAN, {"channel": "middle"}, "Choose among"),
        (CLEAN.replace(ROWS[9] + "\n", ""), {}, "from 0.004 to 0.005 in data row 10"),
        (CLEAN.replace(ROWS[9], ROWS[3]), {}, "time goes from"),
        (CLEAN.replace(ROWS[9], "0.0045,72,,1"), {}, "no number in data row 10"),
        (CLEAN.replace(ROWS[0], "0,72,ERR,1"), {}, "line 2 has 'ERR'"),
        (CLEAN.replace(ROWS[9], ROWS[9] + ",5,6"), {}, "line 11"),
        (CLEAN.replace("right (m/s2)", "left [g]"), {}, "same name"),
        (CLEAN.replace("time_s", "Frequency [Hz]"), {}, "spectrum"),
        ("z_g\n" + "1,25\n" * 9, {"rate_hz": 2000}, "1 column names above rows of 2"),
        ("time_s,z_g\n0,1\n1,2\n2,1\n", {}, "sampled at 1 Hz"),
        ("0,0.5\n1,0.3\n2,0.4\n", {"rate_hz": 2000, "unit": "g"}, "column '0' only rises"),
        ("time_s,z_g\n0,1\n1,ERR\n2,1\n3,1\n4,1\n", {}, "line 3 has 'ERR'"),
        ("z_g\n1\n3\n2\nNaN\n1\n2\n", {"rate_hz": 2000}, "no number in data row 4"),
        ('time_s,z_mg\n0.001,"1,234"\n0.002,987\n', {}, "decimals or thousands"),
        ("0,52\n-1,25\n", {"rate_hz": 2000, "unit": "g"}, "Add a header"),
        ("z [mV]\n1\n3\n2\n", {"rate_hz": 2000, "unit": "g", "channel": "z"}, "no acceleration"),
        ("x_g,z_g\nRate,2000\n1,1\n2,1\n3,1\n", {"channel": "z"}, "line 2 has 'Rate'"),
        (
            "t_ms,z_g\n" + "".join(f"{i + max(0, i - 20) / 2},1\n" for i in range(50)),
            {},
            "rate changes",
        ),
        (HEADER, {}, "no rows of numbers"),
        ("", {}, "no rows of numbers"),
        (CLEAN.encode("utf-16"), {}, "UTF-8"),
    ],
)
def test_bad_files_are_refused_with_the_cause(text, hints, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **hints)


@pytest.mark.parametrize("name", ["right", "RIGHT (m/s2)"])
def test_a_channel_is_named_with_or_without_its_unit(name, tmp_path):
    assert list(read(tmp_path, CLEAN, channel=name).channels) == ["right"]


def test_numbered_columns_are_a_header_and_not_a_sample(tmp_path):
    recording = read(tmp_path, "0,1\n0.5,0.2\n0.1,0.1\n", rate_hz=2000, unit="g")
    assert recording.channels["1"].tolist() == [0.2, 0.1]


def test_npy_takes_rate_and_unit_from_the_hints(tmp_path):
    np.save(tmp_path / "pair.npy", np.full((100, 2), 9.80665) * [1, 2])
    recording = read_recording(tmp_path / "pair.npy", Hints(rate_hz=800, unit="m/s²"))
    assert {name: v[0] for name, v in recording.channels.items()} == pytest.approx({"0": 1, "1": 2})


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{"a": 1}]), "not a NumPy array of numbers"),
        (np.zeros((2, 5000)), r"\[samples, channels\]"),
        (np.array([1, np.nan]), r"missing or infinite value at \[1\]"),
        (np.array(["a"]), "real numbers"),
    ],
)
def test_bad_npy_is_refused(array, message, tmp_path):
    np.save(tmp_path / "bad.npy", array)
    with pytest.raises(InputError, match=message):
        read_recording(tmp_path / "bad.npy", Hints(rate_hz=2000, unit="g"))


@pytest.mark.parametrize(("rate", "alias_hz"), [(1000, 0), (3200, 1500), (25_600, 5100)])
def test_resampling_keeps_a_tone_and_drops_gravity_and_what_would_alias(rate, alias_hz, tmp_path):
    time = np.arange(2 * rate) / rate
    np.save(tmp_path / "a.npy", 1 + np.sin(2 * np.pi * np.outer(time, [100, alias_hz])).sum(axis=1))
    counts = read_recording(tmp_path / "a.npy", Hints(rate, "g")).counts("0", Signal())
    expected = 160 * np.sin(2 * np.pi * 100 * np.arange(4000) / 2000)
    np.testing.assert_allclose(counts[50:-50], expected[50:-50], atol=1.5)


def test_less_than_a_window_is_refused(tmp_path):
    with pytest.raises(InputError, match="less than one window"):
        read(tmp_path, CLEAN).counts("left", Signal())


def test_the_measured_train_reads_as_its_source_describes(shared):
    recording = read_recording(shared / "data/measured-corrugation/normal_rail.csv")
    assert (recording.rate_hz, round(recording.speed_kmh)) == (2000, 67)
    rms = {name: values.std() * 9.80665 for name, values in recording.channels.items()}
    assert rms == pytest.approx({"left": 1.8, "right": 1.6}, abs=0.05)
