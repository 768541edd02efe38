"""Turn the CWRU bearing recordings into two data sets: loads 0 and 1, and loads 2 and 3.

Usage: python benchmarks/bearing_set.py RECORDINGS FOLDER
"""

import csv
import sys
from pathlib import Path

from axle_core.dataset import Entry, write_manifest

source, folder = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
with (source / "index.csv").open() as file:
    rows = list(csv.DictReader(file))
for name, loads in (("train", "01"), ("test", "23")):
    entries = [
        Entry(
            file=str(source / r["file"]),
            rate_hz=r["rate_hz"],
            unit="g",
            label=r["label"],
            source="CWRU",
        )
        for r in rows
        if r["load_hp"] in loads
    ]
    (folder / name).mkdir(parents=True)
    write_manifest(folder / name, entries)
