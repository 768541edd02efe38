"""Excel workbooks. Every visible sheet that holds a table of numbers is read."""

from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import pandas as pd
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from axle_core.arrays import Array
from axle_core.errors import InputError
from axle_core.numerals import Numerals
from axle_core.readers.base import Table, block_rows, check_whole_size
from axle_core.readers.cells import to_numbers
from axle_core.readers.layout import SAMPLE_ROWS, find_layout


def tables(path: Path, stack: ExitStack) -> list[Table]:
    with ZipFile(path) as archive:
        check_whole_size(path, sum(member.file_size for member in archive.infolist()))
    book = stack.enter_context(CalamineWorkbook.from_path(path))
    sheets = [
        book.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in book.sheets_metadata
        if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    ]
    found = [table for sheet in sheets if sheet.height and (table := _table(path, sheet))]
    if not found:
        raise InputError(f"{path} has no sheet with rows of numbers. Export it again.")
    return found


def _table(path: Path, sheet: Any) -> Table | None:
    head = [list(map(_cell, row)) for row in islice(sheet.iter_rows(), SAMPLE_ROWS)]
    texts = ([_text(cell) for cell in row] for row in head)
    rows = {number: row for number, row in enumerate(texts) if any(row)}
    if (layout := find_layout(path, rows, sheet.name)) is None:
        return None
    typed = (cell for row in head[layout.first_row :] for cell in row if isinstance(cell, str))
    numerals = Numerals.of(path, typed)

    def frames() -> Iterator[pd.DataFrame]:
        remaining = islice(sheet.iter_rows(), layout.first_row, None)
        while block := list(islice(remaining, block_rows(layout.width))):
            yield pd.DataFrame([[*map(_cell, row), None] for row in block])

    def read(places: list[int]) -> Iterator[list[Array]]:
        return to_numbers(path, frames(), layout, numerals, places)

    return Table(list(layout.columns.values()), read, sheet.height, layout.stated)


def _cell(cell: Any) -> float | str | None:
    """A number, or the text that a CSV file would hold."""
    if type(cell) in (float, int):
        return float(cell)
    if isinstance(cell, timedelta):
        cell = datetime.min + cell
    if isinstance(cell, datetime | time):
        return cell.isoformat(timespec="microseconds")
    return str(cell).strip() or None


def _text(cell: float | str | None) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else cell or ""
