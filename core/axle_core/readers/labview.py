"""LabVIEW's measurement text: a header for the file, and one for each segment of samples."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from axle_core.arrays import Array
from axle_core.columns import Column
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.readers.base import Table
from axle_core.readers.cells import to_numbers
from axle_core.readers.text import TextFile

AXIS = "X_Value"
STEP_ROUNDING_S = 5e-7  # Delta_X is written with six decimals


def tables(path: Path, _stack: ExitStack) -> list[Table]:
    text = TextFile.open(path)
    header = {
        row[0]: [cell for cell in row[1:] if cell] or [""]
        for line, row in text.head.items()
        if line < text.layout.first_row
    }
    steps = {_seconds(cell) for cell in header.get("Delta_X", ["1"])}
    if len(steps) > 1:
        raise InputError(f"{path} has channels of several rates. Save one file for each rate.")
    (step,) = steps
    dimension = header.get("X_Dimension", ["Time"])[0]
    axis = Column.parse("time_s" if dimension == "Time" else dimension)
    columns = {
        place: axis if column.name.startswith(AXIS) else column
        for place, column in text.layout.columns.items()
    }
    has_axis = axis in columns.values()
    layout = replace(text.layout, columns=columns if has_axis or axis.is_time else {0: axis})

    def read(places: list[int]) -> Iterator[list[Array]]:
        starts: dict[str, float] = {
            key: _seconds(header[key][0]) for key in ("Time", "X0") if key in header
        }
        frames = text.frames() if has_axis else _join_segments(text.frames(), starts, step)
        return to_numbers(path, frames, layout, text.numerals, places)

    # A waveform with no timing has a step of 1. Six decimals cannot tell 50 kHz from 51.2.
    rounded = step < 100 * STEP_ROUNDING_S and "E" not in header["Delta_X"][0].upper()
    rate_hz = None if step == 1 or rounded else 1 / step
    return [Table(list(layout.columns.values()), read, text.rows, Hints(rate_hz=rate_hz))]


def _seconds(cell: object) -> float:
    """Of a number, or a time of day."""
    fields = str(cell).replace(",", ".").split(":")
    return sum(float(field) * 60.0**power for power, field in enumerate(reversed(fields)))


def _join_segments(
    frames: Iterable[pd.DataFrame], starts: dict[str, float], step: float
) -> Iterator[pd.DataFrame]:
    """Drop a segment's header if it starts where the last one ended. If not, a row of it stays."""
    samples, follows = 0, False
    for frame in frames:
        frame = frame.dropna(how="all")
        keep = frame[0].isna().to_numpy(copy=True)
        counted = samples + np.cumsum(keep)
        for row in np.flatnonzero(~keep):
            key = frame.iat[row, 0]
            if key in starts:
                start = _seconds(frame.iat[row, 1])
                late = abs(start - starts[key] - counted[row] * step)
                follows |= late <= step / 2 + counted[row] * STEP_ROUNDING_S
                starts[key] = start
            elif key == AXIS:
                keep[row], follows = not follows, False
                counted -= counted[row]
        samples = counted[-1] if len(counted) else samples
        yield frame[keep]
