"""Both papers' tables, as one page and as CSV files."""

from pathlib import Path

import torch

from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.outputs import output_folder, reading
from axle_core.pages import Section, write_page
from axle_core.table import write_rows
from axle_train.papers.deep import Scale, deep_tables
from axle_train.papers.labelling import slice_recordings
from axle_train.papers.results import Comparison
from axle_train.papers.shallow import shallow_tables, simulated_slices

PAGE = "report.html"
STAND_IN = (
    "Our simulator stands in for both SIMPACK (vehicle) and the roller rig (rig: a light, smooth "
    "wheelset), at the paper's speeds, depths and rate. Each source has one vehicle and one "
    "kind of track, and each run its own roughness."
)


def reproduce(
    out: Path,
    papers: tuple[int, ...] = (1, 2),
    narrowing: int = 8,
    epochs: int = 8,
    runs: int = 256,
    seeds: int = 3,
    data: Path | None = None,
    hints: Hints | None = None,
) -> list[Comparison]:
    """Write `report.html` and a CSV file for each table in the folder `out`.

    With `narrowing` 1 and 50 `epochs`, paper 1's network and training are the paper's own. `data`
    is a data set for paper 2's tables, in place of simulated runs; Table 10 needs two sources.
    """
    if not 1 <= narrowing <= 16 or min(epochs, seeds) < 1 or runs < 20:
        raise InputError("Give a narrowing of 1 to 16, at least 20 runs, an epoch and a seed.")
    tables: list[Comparison] = []
    figures: list[Section] = []
    with output_folder(out, "reproduction") as folder, reading(data), torch.random.fork_rng():
        if 2 in papers:  # first, because it is quick and may refuse the user's data
            rows = slice_recordings(data, hints or Hints()) if data else simulated_slices()
            tables += shallow_tables(rows, seeds, f"The data is {data.name}." if data else STAND_IN)
        if 1 in papers:
            first, figures = deep_tables(Scale(narrowing, epochs, runs, seeds))
            tables = first + tables
        for table in tables:
            write_rows(folder / f"{table.name}.csv", table.rows())
        sections = [table.section() for table in tables] + figures
        write_page(folder / PAGE, "The papers' tables, reproduced", sections)
    return tables
