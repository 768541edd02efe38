import numpy as np
import pytest

from axle_core.dataset import Entry, find_recordings, read_manifest, write_manifest
from axle_core.errors import InputError
from axle_core.recording import Hints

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
    assert read_manifest(folder) == [ENTRY]


def test_options_fill_in_only_what_a_row_leaves_empty(folder):
    recording = ENTRY.read(folder, Hints(rate_hz=500, unit="g"))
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
    (folder / "NOTES.md").touch()
    assert find_recordings(folder) == (folder, [Entry(file="a.npy")])
