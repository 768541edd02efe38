"""Delimited text as people and spreadsheets save it: separators, title rows, column names."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

from axle_core.errors import InputError

ENCODING = "utf-8-sig"
SAMPLE_LINES = 1000
SEPARATORS = "\t;|,"  # the comma comes last, because it may be a decimal mark

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding=ENCODING) as file:
            yield file
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} is not a table in UTF-8 text. Save it as CSV UTF-8.") from error


def find_separator(path: Path) -> str:
    """The first separator that most of the sampled lines hold. Title lines are the minority."""
    with open_text(path) as file:
        lines = [line for line in islice(file, SAMPLE_LINES) if line.strip()]
    lines = lines[len(lines) // 2 :]
    for separator in SEPARATORS:
        if 2 * sum(separator in line for line in lines) > len(lines):
            return separator
    return ","


def read_rows(path: Path, separator: str, limit: int | None = None) -> dict[int, list[str]]:
    """The trimmed cells of each row that holds any, by row number."""
    with open_text(path) as file:
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
        rows = [[cell.strip() for cell in row] for row in islice(reader, limit)]
    return {line: row for line, row in enumerate(rows, 1) if any(row)}


def plain_name(header: str) -> str:
    """`Speed (km/h)` and `speed_km_h` are the same name."""
    return "_".join(re.findall(r"[^\W_]+", header.casefold()))
