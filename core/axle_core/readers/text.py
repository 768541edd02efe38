"""Recordings in delimited text. A cell that holds no number becomes NaN."""

import re
from dataclasses import replace
from pathlib import Path
from statistics import median_high

import pandas as pd

from axle_core.arrays import Array
from axle_core.columns import KNOWN_UNITS, Column, plain_unit
from axle_core.errors import InputError
from axle_core.table import NUMBER, SAMPLE_LINES, find_separator, open_text, read_rows

Rows = dict[int, list[str]]

FULL_ROWS = 2  # of numbers, one after another, show that the data has begun
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
SPLIT_DECIMAL = re.compile(r"[+-]?\d+,\d+")


def read_text(path: Path) -> dict[Column, Array]:
    separator = find_separator(path)
    rows = read_rows(path, separator, SAMPLE_LINES)
    first_line = _first_data_line(path, rows)
    above = [row for line, row in rows.items() if line < first_line]
    data = [row for line, row in rows.items() if line >= first_line]
    if not above and all(SPLIT_DECIMAL.fullmatch(separator.join(row)) for row in data):
        raise InputError(f"{path} may be one column with decimal commas, or two. Add a header.")
    columns, decimal = _columns(path, above, data[0]), _decimal_mark(path, data)
    with open_text(path) as file:
        try:
            table = pd.read_csv(
                file,
                sep=separator,
                decimal=decimal,
                skiprows=first_line - 1,
                header=None,
                skipinitialspace=True,
                keep_default_na=False,  # a row of `NaN` is a gap, not a blank row
                na_values=[""],
                low_memory=False,
            ).dropna(how="all")
        except pd.errors.ParserError as error:
            raise InputError(f"{path}: {str(error).strip()}. Mend or remove that line.") from error
    return dict(_numbers(column, table[index], decimal) for index, column in columns.items())


def _numbers(column: Column, cells: pd.Series, decimal: str) -> tuple[Column, Array]:
    if not pd.api.types.is_numeric_dtype(cells):
        text = cells.astype(str).str.replace(decimal, ".")
        cells = pd.to_numeric(text, errors="coerce")
        if column.is_time and cells.isna().all():
            stamps = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
            column, cells = replace(column, unit="s"), (stamps - stamps.min()).dt.total_seconds()
    return column, cells.to_numpy(float)


def _decimal_mark(path: Path, data: list[list[str]]) -> str:
    numbers = [cell for row in data for cell in row if NUMBER.fullmatch(cell)]
    commas = [number for number in numbers if "," in number]
    if commas and (
        any("." in number for number in numbers) or all(map(THOUSANDS.fullmatch, commas))
    ):
        raise InputError(
            f"{path}: the comma in {commas[0]} may mark decimals or thousands. "
            "Save the file with one decimal mark and no thousands separator."
        )
    return "," if commas else "."


def _first_data_line(path: Path, rows: Rows) -> int:
    """Where the rows of numbers begin. Those of a title block end at the header."""
    lines = list(rows)
    numeric = [{i for i, cell in enumerate(row) if NUMBER.fullmatch(cell)} for row in rows.values()]
    usual = median_high([len(places) for places in numeric[len(lines) // 2 :]] or [0])
    full = [len(places) >= usual > 0 for places in numeric]
    start = next((i for i in range(len(lines)) if all(full[i : i + FULL_ROWS])), None)
    if start is None:
        raise InputError(
            f"{path} has no rows of numbers in its first {SAMPLE_LINES} lines. "
            "Separate the columns by commas, semicolons or tabs."
        )
    # A row with a missing value is still data, so that it is reported and not skipped.
    expected = numeric[start]
    while start and 2 * len(numeric[start - 1]) >= usual:
        start -= 1
        for place, cell in enumerate(rows[lines[start]]):
            if place in expected - numeric[start] and cell.casefold() not in ("", "nan"):
                raise InputError(
                    f"{path}, line {lines[start]} has {cell!r} among numbers. "
                    "Mend or remove that line."
                )
    numbered = rows[lines[start]] == [str(place) for place in range(usual)]  # pandas' default names
    return lines[start + 1] if numbered and start == 0 and len(lines) > 1 else lines[start]


def _columns(path: Path, above: list[list[str]], first_row: list[str]) -> dict[int, Column]:
    """Name the columns after the row above the data, or the two rows if the last holds units."""
    if not above:
        return {index: Column.parse(str(index)) for index in range(len(first_row))}
    headers = above[-1]
    units = [plain_unit(cell) in KNOWN_UNITS for cell in headers if cell]
    if len(above) > 1 and 2 * sum(units) > len(units):
        headers = [f"{name} [{unit}]" for name, unit in zip(above[-2], headers, strict=False)]
    if any(first_row[len(headers) :]) or any(headers[len(first_row) :]):
        raise InputError(
            f"{path} has {len(headers)} column names above rows of {len(first_row)} values. "
            "Put the names right above the numbers, and use semicolons with decimal commas."
        )
    columns = {index: Column.parse(header) for index, header in enumerate(headers) if header}
    if len(set(columns.values())) < len(columns):
        raise InputError(f"{path} has two columns of the same name. Rename one.")
    return columns
