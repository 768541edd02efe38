"""Time and peak memory of `axlenode inspect` on long recordings, in each format that streams.

Usage: python benchmarks/long_recording.py [HOURS ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

RATE_HZ = 2000
BLOCK_ROWS = 120_000
FORMATS = ("csv", "npy", "npz", "wav", "tdms", "v5.mat", "v73.mat", "parquet", "mf4")
OPTIONS = {"npy": ["--rate", "2000", "--unit", "g"], "wav": ["--unit", "50 g"]}


def write(path: Path, hours: float) -> None:
    """One channel of noise, with a time and a speed column where the format has names."""
    import asammdf
    import h5py
    import nptdms
    import numpy as np
    import pyarrow
    import soundfile
    from pyarrow import csv, parquet
    from scipy.io import savemat

    z = np.random.default_rng(0).normal(size=round(hours * 3600 * RATE_HZ)).round(3)
    times, speeds = np.arange(len(z)) / RATE_HZ, np.full(len(z), 80.0)
    columns = {"time_s": times, "speed_kmh": speeds, "z_g": z}
    match "".join(path.suffixes):
        case ".csv":
            csv.write_csv(pyarrow.table(columns), path)
        case ".parquet":
            parquet.write_table(pyarrow.table(columns), path)
        case ".npy":
            np.save(path, z)
        case ".npz":
            np.savez(path, **columns)
        case ".wav":
            soundfile.write(path, z / 50, RATE_HZ, "PCM_24")
        case ".tdms":
            with nptdms.TdmsWriter(path) as writer:
                for block in np.split(z, len(z) // BLOCK_ROWS):
                    timing = {"wf_increment": 1 / RATE_HZ}
                    writer.write_segment([nptdms.ChannelObject("box", "z_g", block, timing)])
        case ".v5.mat":
            savemat(path, columns, do_compression=True)
        case ".v73.mat":
            with h5py.File(path, "w", userblock_size=512) as file:
                for name, values in columns.items():
                    file[name] = values[None]
                    file[name].attrs["MATLAB_class"] = np.bytes_("double")
            with path.open("r+b") as file:
                file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
        case ".mf4":
            with asammdf.MDF(version="4.10") as file:
                file.append(
                    [asammdf.Signal(z, times, "g", "z"), asammdf.Signal(speeds, times, "km/h", "v")]
                )
                file.save(path)


def measure(*arguments: object) -> tuple[float, int]:
    """Seconds and megabytes."""
    command = [Path(sys.executable).with_name("axlenode"), *map(str, arguments)]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss // 1000


if __name__ == "__main__":
    for suffix in FORMATS:
        results = []
        for hours in map(float, sys.argv[1:] or (1, 10)):
            with tempfile.TemporaryDirectory() as scratch:
                path = Path(scratch, f"long.{suffix}")
                # A child starts with its parent's peak memory, so this process must stay small.
                writer = get_context("spawn").Process(target=write, args=(path, hours))
                writer.start()
                writer.join()
                seconds, megabytes = measure("inspect", path, *OPTIONS.get(suffix, []))
            results.append(f"{hours:g} h: {seconds:.1f} s, {megabytes} MB")
        print(f"{suffix:8}", "; ".join(results), flush=True)
