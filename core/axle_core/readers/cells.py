"""From the cells of a text file or a sheet to numbers. A cell that holds none becomes NaN."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from axle_core.arrays import Array
from axle_core.errors import InputError
from axle_core.numerals import Numerals
from axle_core.readers.base import seconds_or_values
from axle_core.readers.layout import TIME_OF_DAY, Layout, is_value, is_word

HALF_DAY_S = 12 * 3600
MISSPELT_SHARE = 0.02  # more than this is the file's way of writing numbers, and not damage


def to_numbers(
    path: Path,
    frames: Iterable[pd.DataFrame],
    layout: Layout,
    numerals: Numerals,
    wanted: list[int],
) -> Iterator[list[Array]]:
    """`frames` have the layout's width, and one column more that a sound row leaves empty."""
    places = [list(layout.columns)[index] for index in wanted]
    timed = any(layout.columns[place].is_time for place in places)
    clocks = {place: Timestamps() for place in layout.timestamps}
    for frame in frames:
        # One empty row is layout. With no time to tell, several in a row may be lost samples.
        empty = frame.isna().all(axis=1).to_numpy()
        beside_another = np.r_[False, empty[:-1]] | np.r_[empty[1:], False]
        frame = frame[~empty | (beside_another & (not timed))] if empty.any() else frame
        remarks = np.zeros(len(frame), bool) if layout.tagged else _remarks(frame[0])
        unsound = remarks | _holds_value(frame[layout.width])
        if timed:  # time will show whether samples are missing where a remark stands
            frame, unsound = frame[~remarks], unsound[~remarks]
        if unsound.any():
            frame = frame.mask(np.broadcast_to(unsound[:, None], frame.shape))
        yield [
            clocks[place].seconds(frame[place])
            if place in clocks
            else _numbers(path, layout.columns[place].header, frame[place], numerals)
            for place in places
        ]


def _remarks(first_cells: pd.Series) -> Array:
    """Comments, repeated headers and totals begin with a word."""
    remarks = np.zeros(len(first_cells), bool)
    if not pd.api.types.is_numeric_dtype(first_cells):
        text = first_cells.astype(str)
        odd = np.flatnonzero(text.notna() & ~text.str.match(r"\s*[-+]?\d", na=False))
        remarks[odd] = [is_word(cell.strip()) for cell in text.iloc[odd]]
    return remarks


def _holds_value(cells: pd.Series) -> Array:
    holds: Array = cells.notna().to_numpy(copy=True)
    holds[holds] = [not is_word(str(cell).strip()) for cell in cells[holds]]
    return holds


def _numbers(path: Path, header: str, cells: pd.Series, numerals: Numerals) -> Array:
    if pd.api.types.is_numeric_dtype(cells):
        return np.asarray(cells, float)
    items = cells.to_numpy(object)
    numbers = np.array([_number(item, numerals) for item in items], float)
    misspelt = [item for item in items[np.isnan(numbers)] if is_value(str(item).strip())]
    if len(misspelt) > max(2, MISSPELT_SHARE * len(items)):
        raise InputError(
            f"{path}: column {header!r} has cells like {str(misspelt[0])!r}. "
            "Write plain numbers, such as -1.5, and put the unit in the header."
        )
    return numbers


def _number(item: object, numerals: Numerals) -> float:
    if isinstance(item, str):
        return numerals.parse(item)
    return float(item) if isinstance(item, float | int) else math.nan


class Timestamps:
    """Outside ISO 8601 a date's order is in doubt, and the time of day shows all that matters."""

    def __init__(self) -> None:
        self.is_iso: bool | None = None
        self.last = math.nan

    def seconds(self, cells: pd.Series) -> Array:
        text = cells.astype(str).str.strip().str.replace(",", ".")
        if self.is_iso is None and text.notna().any():
            self.is_iso = text.str.match(r"\d{4}-\d\d-\d\d[T ]", na=False).any()
        if self.is_iso:
            stamps = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
            return seconds_or_values(stamps.dt.tz_localize(None).to_numpy())
        hours, minutes, seconds = text.str.extract(TIME_OF_DAY).to_numpy(float).T
        times: Array = np.nan_to_num(hours) * 3600 + minutes * 60 + seconds
        known = np.isfinite(times)
        if known.any():  # the clock starts again at midnight, and with AM and PM at one o'clock
            before = times[known][0] if math.isnan(self.last) else self.last
            times[known] = np.unwrap(np.r_[before, times[known]], period=HALF_DAY_S)[1:]
            self.last = times[known][-1]
        return times
