"""Signals, full disks, read-only folders, two commands at once, odd names and little memory."""

import csv
import ctypes
import os
import resource
import signal
import subprocess
import sys
import time
from threading import Event

import numpy as np
import pytest

from axle_core.cluster import map_on_dask
from axle_core.dataset import Entry, write_manifest
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.importing import import_recordings
from axle_core.outputs import reading
from axle_core.recording import read_recording
from axle_core.recording.plot import plot_recording
from axle_core.scratch import scratch_folder
from axle_core.spool import parts
from axle_host.diagnosis import diagnose
from support.tools import AXLENODE

NOISE = np.random.default_rng(0).normal(size=20_000)
IN_G = ["--rate", "2000", "--unit", "g"]
IMPORT = [AXLENODE, "import", "mes essais", "--out", "données 1", "--label", "flat", *IN_G]
PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def run(command, folder, prepare=None, **variables):
    options = {"cwd": folder, "env": os.environ | variables, "preexec_fn": prepare, "timeout": 120}
    return subprocess.run(command, capture_output=True, text=True, **options)


def limit(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


def obey_permissions():
    """As root too."""
    ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE)


@pytest.fixture
def depot(tmp_path):
    """A folder with a recording, and an earlier import of it."""
    (source := tmp_path / "mes essais").mkdir()
    np.save(source / "roue é.npy", NOISE)
    import_recordings([source], tmp_path / "données 1", label="healthy", hints=Hints(2000, "g"))
    return tmp_path


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_second_command_is_refused_and_a_signal_leaves_things_as_they_were(stop, depot):
    os.mkfifo(stuck := depot / "mes essais/z.txt")
    before = contents(depot)
    with (
        subprocess.Popen(IMPORT, cwd=depot) as process,
        stuck.open("wb"),  # which returns once the command is at work, and waits there
    ):
        second = run(IMPORT, depot)
        process.send_signal(stop)
        assert process.wait(30) == (-stop if stop == signal.SIGKILL else 128 + stop)
    assert second.returncode == 2 and "Another command is writing" in second.stderr
    if stop == signal.SIGKILL:
        assert before.items() < contents(depot).items()
        with scratch_folder(depot / "any other output"):
            pass
    assert contents(depot) == before


def test_a_kill_between_the_two_renames_is_undone_by_the_next_command(depot):
    script = """
import os, sys, axle_host.cli
sys.addaudithook(lambda event, on: event == "os.rename" and "fresh" in str(on[0]) and os._exit(9))
axle_host.cli.main()
"""
    before = contents(depot)
    assert run([sys.executable, "-c", script, *IMPORT[1:]], depot).returncode == 9
    with pytest.raises(InputError, match="--pattern"):
        import_recordings([depot / "mes essais"], depot / "données 1")
    assert contents(depot) == before


@pytest.mark.parametrize(
    ("mode", "prepare", "cause"),
    [
        (0o700, limit(resource.RLIMIT_FSIZE, 50_000), "File too large"),
        (0o500, obey_permissions, "Permission denied"),
    ],
)
def test_a_full_disk_or_a_read_only_folder_is_named_and_loses_nothing(mode, prepare, cause, depot):
    before = contents(depot)
    depot.chmod(mode)
    done = run(IMPORT, depot, prepare)
    depot.chmod(0o700)
    assert done.returncode == 2 and f"données 1 cannot be written ({cause})" in done.stderr
    assert contents(depot) == before


def test_loops_compile_where_neither_the_installation_nor_the_home_can_be_written(tmp_path):
    (tmp_path / "loop.py").write_text(
        "from axle_core.compiled import compiled\nprint(compiled(lambda x: x + 1)(1))"
    )
    tmp_path.chmod(0o500)
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "home"))
    done = run([sys.executable, "loop.py"], tmp_path, obey_permissions, **home)
    tmp_path.chmod(0o700)
    assert done.stdout == "2\n", done.stderr


def test_a_result_is_not_replaced_while_it_is_read(depot):
    manifest = depot / "données 1/manifest.csv"
    with reading(manifest):
        process = subprocess.Popen(IMPORT, cwd=depot, stderr=subprocess.PIPE, text=True)
        assert "Waiting for another command" in process.stderr.readline()
        assert "healthy" in manifest.read_text()
    process.communicate(timeout=60)
    assert process.returncode == 0 and "healthy" not in manifest.read_text()


def test_long_work_on_other_threads_stops_with_the_command():
    started, ended, deadline = Event(), Event(), time.monotonic() + 20

    def work(is_long):
        if not is_long:
            started.wait()
            raise KeyboardInterrupt
        try:
            while time.monotonic() < deadline:
                started.set()
                list(parts(NOISE))
        finally:
            ended.set()

    with pytest.raises(KeyboardInterrupt):
        list(map_on_dask(work, [True, False], workers=2))
    assert ended.wait(5)


def test_names_stay_text_in_a_report_and_an_unread_date_is_named(tmp_path, caplog):
    name = '=1+1 <b>"é"</b> $x^$'
    np.savetxt(tmp_path / "<i>.csv", NOISE[:100], header="<u>z", comments="")
    write_manifest(tmp_path, [Entry(file="<i>.csv", notes={"wheel": name, "date": "3/7/26"})])
    diagnose([tmp_path], hints=Hints(2000, "g"), out=(out := tmp_path / "report"))
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;" in page and not any(tag in page for tag in ("<b>", "<i>", "<u>"))
    (row,) = csv.DictReader((out / "diagnoses.csv").read_text().splitlines())
    assert row["wheel"] == f"'{name}, <u>z"
    assert "Dates like '3/7/26'" in caplog.text


def test_a_name_in_another_encoding_is_plotted_but_not_put_in_a_manifest(tmp_path):
    np.save(path := tmp_path / os.fsdecode(b"Z\xfcrich.npy"), NOISE[:100])
    plot_recording(read_recording(path, hints := Hints(2000, "g")), tmp_path / "plot.svg")
    assert "Z?rich" in (tmp_path / "plot.svg").read_text()
    with pytest.raises(InputError, match="not UTF-8"):
        import_recordings([path], tmp_path / "data", label="flat", hints=hints)


def test_a_recording_that_is_larger_than_the_memory_allowed_is_read(tmp_path):
    with (tmp_path / "long.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (1200 * len(NOISE),)}
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines([NOISE.data] * 1200)
    command, little = (
        [AXLENODE, "inspect", "long.npy", *IN_G],
        limit(resource.RLIMIT_DATA, 180_000_000),
    )
    done = run([*command, "--json"], tmp_path, little, OPENBLAS_NUM_THREADS="1")
    assert '"samples": 24000000' in done.stdout, done.stderr
    done = run(command, tmp_path, limit(resource.RLIMIT_FSIZE, 1 << 20))
    assert "(TMPDIR) cannot be written" in done.stderr
    (tmp_path / "long.npy").unlink()


def test_onnx_runtime_keeps_no_telemetry(tmp_path, monkeypatch):
    """With it on, it leaves an identifier and a queue of events in these folders."""
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    (home := tmp_path / "home").mkdir()
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "TMPDIR"], str(home))
    done = run([AXLENODE, "export", "--int8", "--out", "bundle"], tmp_path, **folders)
    assert done.returncode == 0 and contents(home) == {}
