"""Delimited text as people and spreadsheets save it: separators, title rows, column names."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TextIO

from axle_core.errors import InputError

Rows = dict[int, list[str]]
"""The trimmed cells of each row that holds any, by the number of its last line."""

SEPARATORS = "\t;|"  # a comma or a space counts only without these, since it may be inside a cell
SPACES = " "
UNREADABLE = "\N{REPLACEMENT CHARACTER}"

# A spreadsheet would run such a cell as a formula, so it is stored behind an apostrophe.
FORMULA = re.compile(r"'*(?![-+]?\d*\.?\d+(e[-+]\d+)?$)[-+=@\t\r]")
SPACED_VALUE = r"[^\s,]+(,\d\S*)?"
SPACED_ROW = re.compile(rf"\s*{SPACED_VALUE}(\s+{SPACED_VALUE})+\s*")
SPACED_CELL = re.compile(r'"([^"]*)"|(\S+(?:\s*[\[(][^\[\]()]*[\])](?!\S))?)')


def open_text(path: Path) -> TextIO:
    """Loggers put a stray byte in many a header, and it must not cost the numbers below."""
    return path.open(encoding="utf-8-sig", errors="replace")


def find_separator(path: Path, lines: Sequence[str]) -> str:
    """The separator that most of the later lines hold. Title lines come first, and are few."""
    if any("\0" in line for line in lines[:2]):
        raise InputError(f"{path} is not a table in UTF-8 text. Save it as CSV UTF-8.")
    filled = [line for line in lines if line.strip()]
    later = filled[len(filled) // 2 :]
    for separator in SEPARATORS:
        if 2 * sum(separator in line for line in later) > len(later):
            return separator
    spaced = sum(_is_spaced(line) for line in later)
    return SPACES if 2 * spaced > len(later) else ","


def split_rows(path: Path, lines: Iterable[str], separator: str) -> Rows:
    if separator == SPACES:  # a unit in brackets belongs to the name before it
        rows = {
            number: [quoted or bare for quoted, bare in SPACED_CELL.findall(line)]
            for number, line in enumerate(lines, 1)
        }
    else:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            rows = {reader.line_num: [*map(str.strip, row)] for row in reader}  # noqa: B035
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}. Mend that line.") from error
    return {number: row for number, row in rows.items() if any(row)}


def write_rows(path: Path, rows: Sequence[Mapping[str, object]], first: Sequence[str] = ()) -> None:
    """A CSV file with a column for every key in use. None is an empty cell."""
    used = dict.fromkeys(name for row in rows for name in row)
    names = list(dict.fromkeys([*(name for name in first if name in used), *used]))
    cells = (["" if row.get(name) is None else str(row[name]) for name in names] for row in rows)
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        csv.writer(file).writerows(
            [f"'{cell}" if FORMULA.match(cell) else cell for cell in row] for row in (names, *cells)
        )


def unguard(cell: str) -> str:
    """A cell as it was before `write_rows`."""
    return cell.removeprefix("'") if FORMULA.match(cell) else cell


def plain_name(header: str) -> str:
    """`Speed (km/h)` and `speed_km_h` are the same name."""
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", header).casefold()))


def _is_spaced(line: str) -> bool:
    """`1.5 2.5` and `1,5 2,5` are; `2026-05-04 10:20:30,1` and `1, 2` are not."""
    if "," in line and (":" in line or "." in line):
        return False
    return bool(SPACED_ROW.fullmatch(line)) and line.split()[-1][-1].isdigit()
