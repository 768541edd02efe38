"""Each binary format, written by its own library, and public samples from other programs."""

import sys
from datetime import datetime, timedelta

import asammdf
import h5py
import nptdms
import numpy as np
import openpyxl
import pandas as pd
import pytest
import pyuff
import soundfile
from scipy import io

from axle_core import readers
from axle_core.errors import InputError
from axle_core.readers import base, matlab
from axle_core.recording import Hints, read_recording

G = 9.80665
TIME = np.arange(9000) / 2000
Z = np.random.default_rng(0).normal(0, 0.2, len(TIME))
SPEED = np.linspace(60, 84, len(TIME))


def write_xlsx(path):
    book = openpyxl.Workbook()
    book.active.append(["Bogie 3", 2026])
    book.active.title, book.active.sheet_state = "Cover", "hidden"
    book.create_sheet("Notes").append(["Recorded in the rain"])
    sheet = book.create_sheet("Data")
    for row in ([], [None, "Axle box"], [None, "Time [s]", "z [m/s²]", "Speed (km/h)"]):
        sheet.append(row)
    for row in zip(TIME, Z * G, SPEED, strict=True):
        sheet.append([None, *row])
    book.save(path)


def write_mat(path):
    io.savemat(path, {"Fs": 2000, "run": {"z_g": Z, "speed_kmh": 72, "gains": [1, 2, 3]}})


def write_mat73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        unit = np.array([[ord(letter)] for letter in "m/s^2"], np.uint16)
        for name, value in {
            "z": [Z * G],
            "time_s": [TIME],
            "speed_kmh": [SPEED],
            "unit": unit,
        }.items():
            kind = "char" if name == "unit" else "double"
            file.create_dataset(name, data=value).attrs["MATLAB_class"] = np.bytes_(kind)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_tdms(path):
    with nptdms.TdmsWriter(path) as writer:
        for half in np.split(Z, 2):
            timing = {"wf_increment": 5e-4, "unit_string": "g"}
            writer.write_segment([nptdms.ChannelObject("box", "z", half, timing)])
        slow = {"wf_increment": 0.5, "unit_string": "m/s"}
        writer.write_segment([nptdms.ChannelObject("bus", "speed", np.full(10, 20.0), slow)])


def write_mf4(path, **options):
    with asammdf.MDF(version="4.10") as file:
        file.append([asammdf.Signal(np.array([60.0, 84]), np.array([0, 4.5]), "km/h", "VehSpd")])
        file.append([asammdf.Signal(Z * G, TIME, "m/s^2", "z", **options)])
        file.save(path)


def write_uff(path):
    function = pyuff.prepare_58(
        binary=0, func_type=1, rsp_ent_name="z", rsp_node=1, rsp_dir=3, ref_ent_name="NONE",
        ref_node=0, ref_dir=0, data=Z, x=TIME, abscissa_spacing=1, abscissa_spec_data_type=17,
        ordinate_spec_data_type=12, orddenom_spec_data_type=0, ordinate_axis_units_lab="g",
    )  # fmt: skip
    pyuff.UFF(str(path)).write_sets(function)


def write_parquet(path):
    stamps = pd.Timestamp("2026-05-04", tz="CET") + pd.to_timedelta(np.arange(len(Z)) * 500, "us")
    table = pd.DataFrame({"z [g]": Z, "speed_kmh": SPEED, "remark": "dry"}, stamps)
    table.to_parquet(path, row_group_size=1000)


WRITERS = {
    "a.xlsx": (write_xlsx, {}),
    "a.mat": (write_mat, {}),
    "v73.MAT": (write_mat73, {}),
    "a.tdms": (write_tdms, {}),
    "a.mf4": (write_mf4, {}),
    "a.uff": (write_uff, {"speed_kmh": 72}),
    "a.parquet": (write_parquet, {}),
    "a.npz": (lambda p: np.savez_compressed(p, z=Z, unit="g", rate_hz=2000, v_kmh=SPEED), {}),
    "fields.npy": (
        lambda p: np.save(p, np.rec.fromarrays([TIME, Z], names="t_s,z_g")),
        {"speed_kmh": 72},
    ),
    "a.npy": (lambda p: np.save(p, Z * G), {"rate_hz": 2000, "unit": "m/s²", "speed_kmh": 72}),
    "a.wav": (
        lambda p: io.wavfile.write(p, 2000, (Z / 50 * 2**31).astype(np.int32)),
        {"unit": "50 g", "speed_kmh": 72},
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_recording(name, tmp_path, monkeypatch):
    monkeypatch.setattr(base, "BLOCK_VALUES", 1)  # so that it takes several blocks
    write, hints = WRITERS[name]
    write(tmp_path / name)
    recording = read_recording(tmp_path / name, Hints(**hints))
    ((channel, values),) = recording.channels.items()
    assert (channel, recording.rate_hz) == ("0" if name in ("a.npy", "a.wav") else "z", 2000)
    assert recording.speed_kmh == pytest.approx(72, abs=0.01)
    np.testing.assert_allclose(values, Z, atol=1e-7)
    assert not recording.surveys[channel].defects


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_of_another_format_is_refused_by_name(name, tmp_path):
    (tmp_path / name).write_text("time_s,z_g\n0,1\n" * 30)
    with pytest.raises(InputError, match=name):
        read_recording(tmp_path / name, Hints(2000, "g"))


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    write_parquet(tmp_path / "a.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.delitem(sys.modules, f"{readers.__name__}.parquet", raising=False)
    with pytest.raises(InputError, match=r"`parquet` is missing.*pip install 'pyarrow"):
        read_recording(tmp_path / "a.parquet")


def test_invalid_mf4_samples_are_missing(tmp_path):
    write_mf4(tmp_path / "a.mf4", invalidation_bits=np.arange(len(Z)) == 5000)
    assert read_recording(tmp_path / "a.mf4").stretches("z") == [slice(0, 5000), slice(5001, 9000)]


def test_an_mf4_formula_is_evaluated_only_if_it_is_arithmetic(tmp_path):
    write_mf4(tmp_path / "sum.mf4", conversion={"formula": "2 * X + 1"})
    np.testing.assert_allclose(read_recording(tmp_path / "sum.mf4").channels["z"], 2 * Z + 1 / G)
    write_mf4(tmp_path / "code.mf4", conversion={"formula": f"open('{tmp_path}/ran', 'w') and X"})
    with pytest.raises(InputError, match="formula"):
        read_recording(tmp_path / "code.mf4")
    assert not (tmp_path / "ran").exists()


def test_sheets_of_like_columns_are_told_apart_and_excels_dates_are_a_clock(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        stamps = [datetime(2026, 5, 4, 10) + timedelta(seconds=t) for t in TIME[:2000]]
        for side, sign in (("left", 1), ("right", -1)):
            pd.DataFrame({"When": stamps, "z_g": sign * Z[:2000]}).to_excel(book, sheet_name=side)
    recording = read_recording(tmp_path / "a.xlsx")
    assert (recording.rate_hz, list(recording.channels)) == (2000, ["left/z", "right/z"])
    alone = read_recording(tmp_path / "a.xlsx", Hints(channel="right/z"))
    np.testing.assert_allclose(alone.channels["z"], -Z[:2000])


@pytest.mark.parametrize("matrix", [np.c_[Z, -Z], np.c_[Z, -Z].T])
def test_a_matlab_matrix_has_its_channels_on_the_short_side(matrix, tmp_path):
    io.savemat(tmp_path / "a.mat", {"acc_g": matrix, "sample_rate": 2000})
    channels = read_recording(tmp_path / "a.mat").channels
    np.testing.assert_allclose([channels["acc_0"], channels["acc_1"]], [Z, -Z])


@pytest.mark.parametrize("compressed", [False, True])
def test_long_matlab_arrays_are_mapped_with_the_values_that_scipy_loads(
    compressed, tmp_path, monkeypatch
):
    content = {"z": Z, "fs": 2000, "phase": Z * 1j, "a_longer_name": np.int16(100 * np.c_[Z, -Z])}
    io.savemat(tmp_path / "a.mat", content, do_compression=compressed)
    loaded = read_recording(tmp_path / "a.mat", Hints(unit="g")).channels
    monkeypatch.setattr(matlab, "MAPPED_FROM_VALUES", 100)
    np.testing.assert_equal(read_recording(tmp_path / "a.mat", Hints(unit="g")).channels, loaded)
    assert list(loaded) == ["z", "a_longer_name_0", "a_longer_name_1"]


def test_matlabs_own_files_map_as_scipy_loads_them(shared, monkeypatch):
    monkeypatch.setattr(matlab, "MAPPED_FROM_VALUES", 8)
    for name, variable in (("v5_cwru_105", "X105_FE_time"), ("testdouble_6.1_SOL2", "testdouble")):
        path = shared / f"data/formats/{name}.mat"
        mapped = read_recording(path, Hints(12_000, "g")).channels[variable]
        np.testing.assert_array_equal(mapped, io.loadmat(path)[variable].ravel())


def test_a_time_vector_elsewhere_in_the_file_shows_a_gap(tmp_path):
    late = TIME + (TIME >= 2)
    io.savemat(tmp_path / "a.mat", {"out": {"time_s": late, "signals": {"z_g": Z}}})
    stamps = (pd.Timestamp("2026-05-04") + pd.to_timedelta(late, "s")).astype(str)
    pd.DataFrame({"time": stamps, "z_g": Z}).to_parquet(tmp_path / "a.parquet")
    for name in ("a.mat", "a.parquet"):
        assert read_recording(tmp_path / name).stretches("z") == [slice(0, 4000), slice(4000, 9000)]


def test_slow_and_short_tables_beside_a_waveform_are_listed_and_not_read(tmp_path):
    content = {
        "box": {"z_g": Z, "fs": 2000},
        "bus": {"x_g": Z[:99], "rate_hz": 10},
        "peaks_g": Z[:3],
    }
    io.savemat(tmp_path / "a.mat", content)
    recording = read_recording(tmp_path / "a.mat")
    assert (list(recording.channels), recording.unread) == (["z"], ["peaks_g", "x"])


def test_channels_of_two_rates_are_not_mixed(tmp_path):
    io.savemat(tmp_path / "a.mat", {"a": {"z_g": Z, "fs": 2000}, "b": {"z_g": Z, "fs": 500}})
    with pytest.raises(InputError, match="'b/z' at 500 Hz"):
        read_recording(tmp_path / "a.mat")


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{"a": 1}]), "not a NumPy array of numbers"),
        (np.zeros((2, 5000)), r"\[samples, channels\]"),
        (np.array([np.nan, np.nan]), "no number"),
        (np.array(["a"]), "real numbers"),
    ],
)
def test_bad_npy_is_refused(array, message, tmp_path):
    np.save(tmp_path / "bad.npy", array)
    with pytest.raises(InputError, match=message):
        read_recording(tmp_path / "bad.npy", Hints(rate_hz=2000, unit="g"))


@pytest.mark.parametrize(
    ("name", "hints", "rate", "channels", "samples"),
    [
        ("formats/raw1.tdms", {"unit": "10 g"}, 50_000, 7, 2000),
        ("formats/big_endian.tdms", {"unit": "g"}, 1000, 2, 3500),
        ("formats/test_batch.mf4", {"unit": "g"}, 100, 3, 1051),
        ("formats/Sample_UFF58b_bin.uff", {"unit": "1 g"}, 65_536, 1, 79_292),
        ("formats/binary8byte.uff", {}, 100, 1, 250),
        ("formats/time-history-not-all-columns-filled.uff", {}, 20_000, 1, 13),
        ("formats/v5_cwru_105.mat", {"rate_hz": 12_000, "unit": "g"}, 12_000, 3, 121_265),
        ("formats/testhdf5_7.4_GLNX86.mat", {"rate_hz": 500, "unit": "g"}, 500, 1, 9),
        ("formats/test-8000Hz-le-3ch-5S-24bit.wav", {"unit": "g"}, 8000, 3, 5),
        ("formats/test-44100Hz-le-1ch-4bytes-rf64.wav", {"unit": "g"}, 44_100, 1, 4410),
        ("formats/long_single_header_multi_ch.lvm", {}, 1 / 0.000977, 3, 16_384),
        ("formats/short.lvm", {}, 25_600, 1, 10),
        ("tram-cabin/L9_Lanfranconi_Riviera.csv", {"rate_hz": 500, "unit": "m/s2"}, 500, 3, 79_000),
    ],
)
def test_public_samples_read_as_their_sources_describe(
    name, hints, rate, channels, samples, shared
):
    recording = read_recording(shared / "data" / name, Hints(**hints))
    assert recording.rate_hz == pytest.approx(rate, rel=1e-5)
    counted = [survey.samples for survey in recording.surveys.values()]
    assert counted == pytest.approx([samples] * channels, rel=0.005)


@pytest.mark.parametrize(
    ("name", "message"),
    [("sample_dataset58_psd.uff", "spectrum"), ("ActiGraph13_timestamps_headers.csv", "1 Hz")],
)
def test_public_samples_that_are_no_waveform_are_refused(name, message, shared):
    with pytest.raises(InputError, match=message):
        read_recording(shared / "data/formats" / name)


def test_the_measured_train_reads_as_its_source_describes(shared):
    recording = read_recording(shared / "data/measured-corrugation/normal_rail.csv")
    assert (recording.rate_hz, round(recording.speed_kmh)) == (2000, 67)
    rms = {name: survey.rms_g * G for name, survey in recording.surveys.items()}
    assert rms == pytest.approx({"left": 1.8, "right": 1.6}, abs=0.05)
    assert not any(survey.defects for survey in recording.surveys.values())


@pytest.mark.parametrize("form", ["WAV", "RF64", "stale header", "tdms"])
def test_a_file_that_was_cut_says_so(form, tmp_path):
    path, hints = tmp_path / ("a.tdms" if form == "tdms" else "a.wav"), Hints(unit="g")
    if form == "tdms":
        with nptdms.TdmsWriter(path) as writer:
            writer.write_segment([nptdms.ChannelObject("box", "z", Z, {"wf_increment": 0.0005})])
    else:
        soundfile.write(path, Z, 2000, "DOUBLE", format="RF64" if form == "RF64" else "WAV")
    (channel,) = (whole := read_recording(path, hints)).channels
    assert whole.describe_defects(channel) == []
    content = path.read_bytes()
    path.write_bytes(content + Z.tobytes() if form == "stale header" else content[: -8 * 5000])
    expected = "cut short at 4.4995 s" if form == "stale header" else "cut short at 1.9995 s"
    assert read_recording(path, hints).describe_defects(channel) == [expected]


@pytest.mark.parametrize("key", ["wf_start_time", "wf_start_offset"])
@pytest.mark.parametrize(
    ("starts_s", "defects"),
    [
        ([0, 1.5, 3], []),
        ([0, 0, 0], []),
        ([0, 1.5, 3.001], ["gap at 2.9995 s"]),
        ([0, 1, 2.5], ["backwards time at 1.4995 s"]),
    ],
)
def test_tdms_segments_that_do_not_join_are_kept_apart(key, starts_s, defects, tmp_path):
    with nptdms.TdmsWriter(tmp_path / "a.tdms") as writer:
        for start, third in zip(starts_s, np.split(Z, 3), strict=True):
            date = datetime(2026, 3, 7) + timedelta(seconds=start)
            timing = {"wf_increment": 0.0005, key: date if key == "wf_start_time" else float(start)}
            writer.write_segment([nptdms.ChannelObject("box", "z", third, timing)])
    recording = read_recording(tmp_path / "a.tdms", Hints(unit="g"))
    assert recording.describe_defects("z") == defects
    assert len(recording.stretches("z")) == 1 + len(defects)
