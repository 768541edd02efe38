"""Turn the reference set's `train.npz` into data sets: all of it, and each of five folds.

Usage: python benchmarks/reference_set.py train.npz FOLDER

`FOLDER/all` has every run. `FOLDER/without_N` and `FOLDER/only_N` are for cross-validation.
"""

import sys
from pathlib import Path

import numpy as np

from axle_core.dataset import Entry, write_manifest

FOLDS = 5
COLUMNS = ("speed_kmh", "wheel_radius_m", "flat_depth_mm", "flat_length_mm")

source, folder = dict(np.load(sys.argv[1])), Path(sys.argv[2])
(folder / "runs").mkdir(parents=True)
entries = []
for number, samples in enumerate(source["accel_centi_g"]):
    np.save(folder / f"runs/{number}.npy", samples)
    cells = {name: float(source[name][number]) for name in COLUMNS}
    entries.append(
        Entry(
            file=f"../runs/{number}.npy", rate_hz=2000, unit="0.01 g", source="reference", **cells
        )
    )

order = np.random.default_rng(0).permutation(len(entries))
sets = {"all": order}
for fold, only in enumerate(np.array_split(order, FOLDS)):
    sets |= {f"only_{fold}": only, f"without_{fold}": np.setdiff1d(order, only)}
for name, numbers in sets.items():
    (folder / name).mkdir()
    write_manifest(folder / name, [entries[number] for number in sorted(numbers)])
