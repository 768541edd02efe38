"""Where the numbers of a text file or a sheet begin, and what the rows above them say."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median_high

from axle_core.columns import ACCELERATION_UNITS, KNOWN_UNITS, TIME_UNITS, Column, plain_unit
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.table import Rows, plain_name

SAMPLE_ROWS = 1000
UNIT_ROW_LABELS = {"unit", "units", "y_unit_label"}

TIME_OF_DAY = re.compile(r"(?:(\d{1,2}):)?(\d{1,2}):(\d{2}(?:[.,]\d+)?)")
# Wider than a number, so that `(1.5)` or `1.5 g` is refused by name and not taken for a header.
VALUE = re.compile(
    r"[-+(.,\N{MINUS SIGN}]*\d[-+\d\s.,')]*([eEdD][-+]?\d+)?(\s(g|mg|s|ms|k?m/\S+))?"
)
NO_VALUE = re.compile(
    r"|-+|[-+]?(nan|inf|infinity)|n/?a|null|none|err(or)?|ovf"
    r"|#[\w/]+[!?]|#n/a|[a-z~]+ -?\d+[.,]\d+",
    re.I,
)
COMMENT_MARKS = "#%/ "


@dataclass(frozen=True)
class Layout:
    first_row: int
    columns: dict[int, Column]
    """By place in the row. Columns of words are left out."""
    timestamps: frozenset[int]
    width: int
    tagged: bool
    """Each row of numbers begins with a word, so a word there does not mark a remark."""
    stated: Hints


def is_value(cell: str) -> bool:
    return bool(VALUE.fullmatch(unicodedata.normalize("NFKC", cell)) or _is_timestamp(cell))


def is_word(cell: str) -> bool:
    return not (is_value(cell) or NO_VALUE.fullmatch(cell))


def find_layout(path: Path, rows: Rows, group: str = "") -> Layout | None:
    """None if the rows hold no table of numbers."""
    numbers, cells = list(rows), list(rows.values())
    shapes = [frozenset(i for i, cell in enumerate(row) if is_value(cell)) for row in cells]
    kinds = [(shape, is_word(row[0])) for shape, row in zip(shapes, cells, strict=True)]
    valued = [kind for kind in kinds if kind[0]]
    if not valued:
        return None
    ((usual, tagged), _), *_ = Counter(valued[len(valued) // 2 :]).most_common()
    full = [shape >= usual and word == tagged for shape, word in kinds]
    first_full = next((i for i in range(len(full)) if all(full[i : i + 2])), full.index(True))

    names_at, units = _find_header(cells[:first_full], shapes, usual)
    if names_at is None and first_full == 0 and cells[0] == [str(i) for i in range(len(usual))]:
        names_at, first_full = 0, min(1, len(cells) - 1)  # the names that pandas gives by default
    # Rows with a value missing are data too, so that they are reported and not skipped.
    start = first_full
    while start - 1 not in (names_at, -1) and _is_damaged_data(cells[start - 1], tagged):
        start -= 1

    data = cells[first_full:]
    names = [] if names_at is None else _names(cells[names_at])
    if names and len(names) <= max(usual):
        raise InputError(
            f"{path} has {len(names)} column names above rows of {max(usual) + 1} values. "
            "Put the names right above the numbers, and use semicolons with decimal commas."
        )
    timestamps = frozenset(place for place in usual if _is_timestamp(data[0][place]))
    columns = {}
    for place in range(len(names) or max(usual) + 1):
        unit = "s" if place in timestamps else units[place] if place < len(units) else ""
        column = Column.parse(names[place] if names else str(place), unit, group)
        if place in usual or column.unit in KNOWN_UNITS:
            columns[place] = column
    above = ["\t".join(row) for i, row in enumerate(cells[:start]) if i != names_at]
    width = max(len(names), median_high(map(len, data)))
    return Layout(numbers[start], columns, timestamps, width, tagged, Hints.stated_in(above))


def _is_timestamp(cell: str) -> bool:
    return (
        ":" in cell
        and bool(TIME_OF_DAY.search(cell))
        and sum(map(str.isalpha, cell)) < 12
        and (cell[0].isdigit() or bool(re.match(r"[A-Z][a-z]{2} ", cell)))
    )


def _is_damaged_data(row: list[str], tagged: bool) -> bool:
    if is_word(row[0]) and not tagged:
        return False
    return any(map(is_value, row)) or (not any(map(is_word, row)) and "-" not in row[0])


def _find_header(
    above: list[list[str]], shapes: list[frozenset[int]], usual: frozenset[int]
) -> tuple[int | None, list[str]]:
    """The index of the row of names, which is the nearest that could be one, and the units."""
    units = next((["", *row[1:]] for row in above if _is_labelled_units(row, usual)), [])
    candidates = [
        index
        for index, row in reversed(list(enumerate(above)))
        if _may_name(row, shapes[index], usual) and not _is_labelled_units(row, usual)
    ]
    for nearer, farther in pairwise(candidates):  # rows of remarks may follow the units
        if _is_units(above[nearer]) and len(above[nearer]) > max(usual):
            return farther, _names(above[nearer])
    return next(iter(candidates), None), units


def _may_name(row: list[str], shape: frozenset[int], usual: frozenset[int]) -> bool:
    names = _names(row)
    words = [cell for cell in names if is_word(cell)]
    if (
        not words
        or re.search("[:=]", re.sub(r"\w:\w", "", names[0]))
        or Hints.stated_in(["\t".join(row)]) != Hints()
    ):
        return False
    if shape:  # `time_s,1,2`
        return len(names) > max(usual) and Column.parse(names[0]).is_time
    if len(words) == 1:  # a title, unless there is just one column to name
        return len(usual - {0}) <= 1 and bool(names[max(usual) :])
    return True


def _names(row: list[str]) -> list[str]:
    """`numpy.savetxt` and others write the names as a comment."""
    first = row[0].lstrip(COMMENT_MARKS) or (row[0] and "index")
    return [first, *row[1:]]


def _is_units(row: list[str]) -> bool:
    units = [unit for unit in map(plain_unit, row) if unit]
    ours = any(
        unit in ACCELERATION_UNITS or unit in TIME_UNITS or unit in ("v", "mv") for unit in units
    )
    return (
        ours and 2 * sum(unit in KNOWN_UNITS for unit in units) >= len(units) and "t" not in units
    )


def _is_labelled_units(row: list[str], usual: frozenset[int]) -> bool:
    return plain_name(row[0]) in UNIT_ROW_LABELS and len(row) > max(usual) > 0 and any(row[1:])
