"""Recordings in delimited text. A cell that holds no number becomes NaN."""

from pathlib import Path
from statistics import median_high

import pandas as pd

from axle_core.arrays import Array
from axle_core.columns import KNOWN_UNITS, Column, plain_unit
from axle_core.errors import InputError
from axle_core.table import NUMBER, SAMPLE_LINES, find_separator, open_text, read_rows

FULL_ROWS = 2  # of numbers, one after another, show that the data has begun


def read_text(path: Path) -> dict[Column, Array]:
    separator = find_separator(path)
    rows = read_rows(path, separator, SAMPLE_LINES)
    first_line = _first_data_line(path, rows)
    data = [row for line, row in rows.items() if line >= first_line]
    columns = _columns(path, [row for line, row in rows.items() if line < first_line], data[0])
    commas = any("," in cell and NUMBER.fullmatch(cell) for row in data for cell in row)
    with open_text(path) as file:
        try:
            table = pd.read_csv(
                file,
                sep=separator,
                decimal="," if commas else ".",
                skiprows=first_line - 1,
                header=None,
                skipinitialspace=True,
                low_memory=False,
            ).dropna(how="all")
        except pd.errors.ParserError as error:
            raise InputError(f"{path}: {str(error).strip()}. Mend or remove that line.") from error
    return {column: _numbers(table[index]) for index, column in columns.items()}


def _numbers(cells: pd.Series) -> Array:
    if not pd.api.types.is_numeric_dtype(cells):
        cells = pd.to_numeric(cells.astype(str).str.replace(",", "."), errors="coerce")
    values: Array = cells.to_numpy(float)
    return values


def _first_data_line(path: Path, rows: dict[int, list[str]]) -> int:
    """The start of the rows that hold numbers. Those of a title block end at the header."""
    numbers = {
        line: sum(bool(NUMBER.fullmatch(cell)) for cell in row) for line, row in rows.items()
    }
    lines = list(rows)
    if usual := median_high([numbers[line] for line in lines[len(lines) // 2 :]] or [0]):
        for start in range(len(lines)):
            if all(numbers[later] >= usual for later in lines[start : start + FULL_ROWS]):
                # A row with a bad cell is still data, so that it is reported and not skipped.
                while start and 2 * numbers[lines[start - 1]] >= usual:
                    start -= 1
                return lines[start]
    raise InputError(
        f"{path} has no rows of numbers in its first {SAMPLE_LINES} lines. "
        "Separate the columns by commas, semicolons or tabs."
    )


def _columns(path: Path, above: list[list[str]], first_row: list[str]) -> dict[int, Column]:
    """Name the columns after the row above the data, or the two rows if the last holds units."""
    if not above:
        return {index: Column.parse(str(index)) for index in range(len(first_row))}
    headers = above[-1]
    if len(above) > 1 and all(plain_unit(cell) in KNOWN_UNITS for cell in headers if cell):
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
