"""Paper 2's batch labelling: a table of slices and their features, from a data set."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from axle_core.dataset import Entry, find_recordings
from axle_core.errors import InputError
from axle_core.flats import flat_depth
from axle_core.hints import Hints
from axle_core.model import HEALTHY
from axle_core.outputs import output_folder, reading
from axle_core.progress import progress
from axle_core.recording import Recording
from axle_core.rows import RowReader
from axle_core.screening import STANDING_BELOW_KMH
from axle_core.subjects import read_channels, vertical_channels
from axle_core.table import write_rows
from axle_train.papers.slicing import SHORTEST_REVOLUTION, Slice, find_slices

TABLE = "slices.csv"
FORMAT_VERSION = 1
STEADY_S = 3  # a speed column is taken as constant for this long

Row = dict[str, Any]


def label(data: Path, out: Path, hints: Hints | None = None) -> list[Row]:
    """Write `slices.csv` in the folder `out`, with a row for each slice of each revolution."""
    with output_folder(out, "table of slices") as folder, reading(data):
        rows = slice_recordings(data, hints or Hints())
        write_rows(folder / TABLE, rows)
    return rows


def slice_recordings(data: Path, hints: Hints) -> list[Row]:
    folder, entries = find_recordings(data)
    entries = [entry for entry in entries if entry.is_vertical]
    reader = RowReader(folder, entries, hints)
    rows = [
        row
        for entry in progress(entries, "Slicing", len(entries))
        for row in _slice_entry(reader, entry)
    ]
    if not rows:
        raise InputError(f"{data} has no sound stretch of a whole revolution. Give longer ones.")
    return rows


def revolution_samples(rate_hz: float, speed_kmh: float, radius_m: float) -> float:
    return rate_hz * 2 * math.pi * radius_m * 3.6 / speed_kmh


def slice_row(entry: Entry, speed_kmh: float, radius_m: float, piece: Slice) -> Row:
    """A healthy wheel's slices are all normal, however they were cut."""
    depth = entry.flat_depth_mm
    if depth is None and entry.flat_length_mm is not None:
        depth = round(flat_depth(entry.flat_length_mm, 1000 * radius_m), 4)
    no_flat = depth == 0 or entry.class_name in (HEALTHY, "radius")
    faulty = piece.part == "fault" and not no_flat
    return {
        "file": entry.file,
        "channel": entry.channel,
        "run": entry.run or entry.file,
        "source": entry.source,
        "speed_kmh": round(speed_kmh, 1),
        **piece._asdict(),
        "label": "fault" if faulty else "normal",
        "flat_depth_mm": depth if faulty else 0,
        "wheel": HEALTHY if no_flat else "flat" if depth or entry.label else "unlabelled",
        "format_version": FORMAT_VERSION,
    }


def _slice_entry(reader: RowReader, entry: Entry) -> Iterator[Row]:
    for (recording, channel), _ in vertical_channels(read_channels(reader, entry), reader.hints):
        speed, radius = recording.speed_kmh, recording.wheel_radius_m
        if speed is None or not radius:
            missing = ["--speed"] * (speed is None) + ["--radius"] * (not radius)
            raise InputError(
                f"{recording.path}: slicing needs the time of a revolution. "
                f"Give {' and '.join(missing)}."
            )
        named, values = entry.model_copy(update={"channel": channel}), recording.channels[channel]
        for part, speed in _steady_parts(recording, channel):
            revolution = revolution_samples(recording.rate_hz, speed, radius)
            if revolution < SHORTEST_REVOLUTION:
                raise InputError(
                    f"{recording.path} has {revolution:.0f} samples a revolution. "
                    "Give a higher rate."
                )
            for piece in find_slices(values[part], recording.rate_hz, revolution):
                piece = piece._replace(start=piece.start + part.start, stop=piece.stop + part.start)
                yield slice_row(named, speed, radius, piece)


def _steady_parts(recording: Recording, channel: str) -> Iterator[tuple[slice, float]]:
    """The sound parts in which the train rolls, each with its speed."""
    trace, step = recording.timelines[channel].speeds_kmh, recording.samples_in(STEADY_S)
    for stretch in recording.stretches(channel):
        if trace is None:
            if (speed := recording.speed_kmh or 0) >= STANDING_BELOW_KMH:
                yield stretch, speed
            continue
        for start in range(stretch.start, stretch.stop, step):
            part = slice(start, min(start + step, stretch.stop))
            speeds = np.abs(trace[part][np.isfinite(trace[part])])
            if len(speeds) and speeds.min() >= STANDING_BELOW_KMH:
                yield part, float(speeds.mean())
