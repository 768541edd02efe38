"""Delimited text, with or without a logger's header block."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import pandas as pd

from axle_core.arrays import Array
from axle_core.columns import Column
from axle_core.errors import InputError
from axle_core.numerals import NUMBER, Numerals
from axle_core.outputs import MAKER
from axle_core.readers.base import Table
from axle_core.readers.cells import to_numbers
from axle_core.readers.layout import SAMPLE_ROWS, Layout, find_layout
from axle_core.stored import check_version
from axle_core.table import SPACES, Rows, find_separator, open_text, split_rows

OWN_MARK, OWN_VERSION = f"# {MAKER} in format version ", 1  # the first line of a fetched window
MAX_LINE = 1 << 16
BLOCK_CHARACTERS = 1 << 21
SPLIT_DECIMAL = re.compile(r"[+-]?\d+(,\d+([eE][+-]?\d+)?)?")
MANY_EMPTY_LINES = re.compile(r"\n\n\n\n\n+")
SURELY_DECIMAL = re.compile(r"-0,|,0\d")


def tables(path: Path, _stack: ExitStack) -> list[Table]:
    text = TextFile.open(path)
    return [Table(list(text.layout.columns.values()), text.read, text.rows, text.layout.stated)]


@dataclass(frozen=True)
class TextFile:
    path: Path
    separator: str
    head: Rows
    layout: Layout
    numerals: Numerals
    rows: int

    @classmethod
    def open(cls, path: Path) -> Self:
        with open_text(path) as file:
            lines = list(islice(iter(lambda: file.readline(MAX_LINE), ""), SAMPLE_ROWS))
        if lines and (own := re.match(rf"{OWN_MARK}(\d+)", lines[0])):
            check_version(path, int(own[1]), OWN_VERSION)
        if any(len(line) == MAX_LINE for line in lines):
            raise InputError(
                f"{path} has a line of over {MAX_LINE:,} characters. Save one sample to a line."
            )
        separator = find_separator(path, lines)
        if separator == "," and _is_one_column_with_decimal_commas(path, lines):
            separator = ";"
        head = split_rows(path, (_for_layout(line, separator) for line in lines), separator)
        if (layout := find_layout(path, head)) is None:
            raise InputError(
                f"{path} has no rows of numbers in its first {SAMPLE_ROWS} lines. "
                "Separate the columns by commas, semicolons, tabs or spaces."
            )
        data = [row for line, row in head.items() if line >= layout.first_row]
        if separator == SPACES and layout.width > max(map(len, data)):
            raise InputError(
                f"{path} has {layout.width} words above rows of {len(data[0])} values. "
                "Separate the columns by tabs, or take the spaces out of their names."
            )
        cells = [row[place] for row in data for place in layout.columns if place < len(row)]
        if separator == ";":
            _check_points_are_decimal(path, cells)
        numerals = Numerals.of(path, cells, comma_is_decimal=separator == ";")
        rows = path.stat().st_size * len(lines) // sum(map(len, lines))
        return cls(path, separator, head, layout, numerals, rows)

    def read(self, places: list[int]) -> Iterator[list[Array]]:
        return to_numbers(self.path, self.frames(), self.layout, self.numerals, places)

    def frames(self) -> Iterator[pd.DataFrame]:
        with open_text(self.path) as file:
            for _ in range(self.layout.first_row - 1):
                file.readline()
            while block := file.read(BLOCK_CHARACTERS) + file.readline(MAX_LINE):
                if self.layout.width == 1:  # where a missing value is an empty line
                    block = MANY_EMPTY_LINES.sub("\nNaN\n", block)
                try:
                    yield self._parse(block)
                except pd.errors.ParserError:
                    yield self._parse("\n".join(self._mark_garbled(block.split("\n"))))

    def _parse(self, block: str) -> pd.DataFrame:
        with warnings.catch_warnings(action="ignore", category=pd.errors.ParserWarning):
            return pd.read_csv(
                io.BytesIO(block.encode()),
                sep=r"\s+" if self.separator == SPACES else self.separator,
                decimal=self.numerals.decimal,
                header=None,
                names=range(self.layout.width + 1),
                index_col=False,
                skipinitialspace=True,
                keep_default_na=False,  # a row of `NaN` is missing values, and not a blank row
                na_values=[""],
                low_memory=False,
            )

    def _mark_garbled(self, lines: Iterable[str]) -> Iterator[str]:
        """A line that ran into the next, or has a stray quote, becomes a row of missing values."""
        for line in lines:
            bare = _unquoted(line, self.separator)
            cells = bare.split(None if self.separator == SPACES else self.separator)
            yield "NaN" if '"' in bare or len(cells) > self.layout.width + 1 else line


def _check_points_are_decimal(path: Path, cells: list[str]) -> None:
    """Where semicolons separate, `1.304` beside `704` is more likely a thousand than one."""
    marked = [cell for cell in cells if "." in cell or "," in cell]
    hundreds = any(re.fullmatch(r"-?\d{3}", cell) for cell in cells)
    if hundreds and marked and all(re.fullmatch(r"-?[1-9]\d?\.\d{3}", cell) for cell in marked):
        raise InputError(
            f"{path}: the point in {marked[0]} may mark decimals or thousands. "
            "Save it with no thousands marks."
        )


def _for_layout(line: str, separator: str) -> str:
    """Without a comment mark that would count as a column, or a quote that never closes."""
    if separator == SPACES:
        return line.lstrip("#%").replace(", ", " ")
    return "NaN\n" if line[:1].isdigit() and '"' in _unquoted(line, separator) else line


def _unquoted(line: str, separator: str) -> str:
    return re.sub(rf'(?<![^\s{separator}])"[^"]*"', "quoted", line)


def _is_one_column_with_decimal_commas(path: Path, lines: list[str]) -> bool:
    filled = [line.strip() for line in lines if line.strip()]
    start = next((i for i, line in enumerate(filled) if NUMBER.fullmatch(line)), len(filled))
    data, header = filled[start:], filled[start - 1] if start else ""
    later = filled[len(filled) // 2 :]
    if "," in header or not all(map(SPLIT_DECIMAL.fullmatch, later)) or "," not in "".join(later):
        return False
    if Column.parse(header).is_acceleration or any(map(SURELY_DECIMAL.search, data)):
        return True
    raise InputError(
        f"{path} may be one column with decimal commas, or two. Add a header, such as z [g]."
    )
