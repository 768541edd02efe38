import csv
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from axle_core.dataset import Entry, find_recordings, read_manifest, write_manifest
from axle_core.errors import InputError
from axle_core.recording import Hints, read_recording
from axle_core.rows import RowReader

ENTRY = Entry(file="a.npy", run="7", rate_hz=2000, speed_kmh=80.5, flat_depth_mm=0.25)


@pytest.fixture
def folder(tmp_path):
    np.save(tmp_path / "a.npy", np.ones(100))
    return tmp_path


def test_a_manifest_reads_back(folder):
    write_manifest(folder, [ENTRY])
    assert read_manifest(folder) == [ENTRY]


def test_a_manifest_after_a_spreadsheet(folder):
    (folder / "manifest.csv").write_text(
        "\ufeffMy wheels;;;;;\r\nFile;RUN;Rate (Hz);Speed [km/h];flat depth mm;notes\r\n"
        ";;;;;\r\na.npy;7;2000;80,5;0,25;loud\r\n"
    )
    assert read_manifest(folder) == [ENTRY.model_copy(update={"notes": {"notes": "loud"}})]


@pytest.mark.parametrize(
    "text",
    [
        'file,rate_hz,speed_kmh,channel\na.npy,"12,000",80.5,0.0',
        "file;rate_hz;speed_kmh;channel\ra.npy;12.000;80,5;0",
        "sep=;\nfile;rate_hz;speed_kmh;channel\na.npy;1,2E+04;80,5;0",
        "file\trate_hz\tspeed_kmh\tchannel\n.\\a.npy\t12\N{NO-BREAK SPACE}000\t80,5\t0",
        "file,rate_hz,speed_kmh,channel,Pr\udcfcfer\na.npy,12000,80.5,0,M\udcfcller",
    ],
)
def test_numbers_and_paths_as_spreadsheets_save_them(text, folder):
    (folder / "Manifest.CSV").write_text(text, errors="surrogateescape")
    (entry,) = read_manifest(folder)
    assert (entry.rate_hz, entry.speed_kmh, entry.channel) == (12000, 80.5, "0")
    assert (folder / entry.file).samefile(folder / "a.npy")


@given(st.text("'=+-@1.a ,\"\n;", min_size=1).filter(lambda text: text == text.strip()))
def test_any_text_reads_back_and_none_is_stored_as_a_formula(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("set")
    (folder / "a.npy").touch()
    entry = Entry(file="a.npy", label=text, notes={"remark": text})
    write_manifest(folder, [entry])
    assert read_manifest(folder) == [entry]
    with (folder / "manifest.csv").open(newline="") as file:
        stored = next(csv.DictReader(file))["label"]
    assert stored[0] not in "=+-@" or math.isfinite(float(stored))


def test_a_data_set_of_the_first_release_opens(folder):
    (folder / "manifest.csv").write_bytes(
        b"file,run,rate_hz,unit,speed_kmh,wheel_radius_m,flat_depth_mm,flat_length_mm,label,source,"
        b"format_version\r\na.npy,seed_0_run_000001,2000.0,g,190.8,0.4583,0.5316,44.15,flat,"
        b"simulated,1\r\n"
    )
    (entry,) = read_manifest(folder)
    assert (entry.flat_depth_mm, entry.label, entry.is_vertical) == (0.5316, "flat", True)
    assert RowReader(folder, [], Hints()).read(entry).speed_kmh == 190.8


def test_options_fill_in_only_what_a_row_leaves_empty(folder):
    recording = RowReader(folder, [], Hints(rate_hz=500, unit="g")).read(ENTRY)
    assert (recording.rate_hz, recording.channels["0"][0]) == (2000, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name\na.npy\n", "column `file`"),
        ("file\nb.npy\n", "line 2: there is no file b.npy"),
        ("file,rate_hz\na.npy,fast\n", "line 2: rate_hz"),
        ("file,flat_depth_mm\na.npy,nan\n", "line 2: flat_depth_mm"),
        ("file,flat_depth_mm\na.npy,0,25\n", "more cells than the header"),
        ("file,label,Label\na.npy,flat,healthy\n", "two columns"),
        ("file,format_version\na.npy,2\n", "format version 2"),
    ],
)
def test_a_bad_manifest_is_refused(text, message, folder):
    (folder / "manifest.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_manifest(folder)


def test_a_folder_without_a_manifest_gives_its_recordings(folder):
    for name in ("NOTES.md", "notes.txt", "._a.npy"):
        (folder / name).write_text("Bogie 3, 2026-05-04")
    assert find_recordings(folder) == (folder, [Entry(file="a.npy")])


def test_the_rows_of_one_file_share_one_reading_and_equal_their_own(tmp_path):
    values = np.random.default_rng(0).normal(size=(3000, 3)).round(3)
    values[2500:, 1] = np.nan
    path, header = tmp_path / "a.csv", "speed_kmh,left,right"
    np.savetxt(path, values[:, ::-1], delimiter=",", header=header, comments="")
    rows = [
        Entry(file="a.csv", channel="left", rate_hz=2000, unit="g"),
        Entry(file="a.csv", channel="right", rate_hz=1000, unit="m/s2"),
    ]
    alone = [read_recording(path, row.hints(Hints())) for row in rows]
    reader = RowReader(tmp_path, rows, Hints())
    for row, expected in zip(rows, alone, strict=True):
        found = reader.read(row)
        path.unlink(missing_ok=True)
        np.testing.assert_equal(found.channels, expected.channels)
        assert (found.rate_hz, found.speed_kmh) == (expected.rate_hz, expected.speed_kmh)
        assert found.describe_defects(row.channel) == expected.describe_defects(row.channel)


def test_one_rows_bad_column_does_not_cost_the_others_theirs(tmp_path):
    lines = (f"{n % 7},{n % 5}{' g' * (n > 2000)}\n" for n in range(3000))
    (tmp_path / "a.csv").write_text("left,right\n" + "".join(lines))
    rows = [Entry(file="a.csv", channel=name) for name in ("left", "right")]
    reader = RowReader(tmp_path, rows, Hints(2000, "g"))
    assert len(reader.read(rows[0]).channels["left"]) == 3000
    with pytest.raises(InputError, match="'right' has cells like"):
        reader.read(rows[1])
