"""A data set: a folder of recordings and a `manifest.csv` that a person can edit."""

import math
import re
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from pydantic import Field, NonNegativeFloat, PositiveFloat, ValidationError

from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.numerals import Numerals
from axle_core.placement import axis_of
from axle_core.readers import READERS
from axle_core.stored import Record, check_version, first_problem
from axle_core.table import (
    UNREADABLE,
    find_separator,
    open_text,
    plain_name,
    split_rows,
    unguard,
    write_rows,
)

MANIFEST = "manifest.csv"
FORMAT_VERSION = 1
MAX_MANIFEST_BYTES = 1 << 30
TEXT_COLUMNS = {"file", "run", "channel", "axle", "side", "axis", "unit", "label", "source"}
HEALTHY_WORDS = {"healthy", "normal", "ok", "good"}

WHOLE_NUMBER = re.compile(r"(\d+)[.,]0+")


class Entry(Record):
    """One row of a manifest."""

    file: str
    run: str | None = None
    channel: str | None = None
    axle: str | None = None
    side: str | None = None
    axis: str | None = None
    rate_hz: PositiveFloat | None = None
    unit: str | None = None
    speed_kmh: NonNegativeFloat | None = None
    wheel_radius_m: PositiveFloat | None = None
    flat_depth_mm: NonNegativeFloat | None = None
    flat_length_mm: NonNegativeFloat | None = None
    radius_difference_mm: NonNegativeFloat | None = None
    label: str | None = None
    source: str | None = None
    format_version: int = FORMAT_VERSION
    notes: dict[str, str] = Field(default_factory=dict)
    """The cells of columns that axlenode does not interpret."""

    @property
    def is_vertical(self) -> bool:
        return axis_of(self.axis or "") in (None, "vertical")

    @property
    def class_name(self) -> str | None:
        """The label, in one spelling."""
        label = self.label and self.label.casefold()
        return "healthy" if label in HEALTHY_WORDS else label

    def hints(self, given: Hints) -> Hints:
        """What the row says of its file, and `given` where it is empty."""
        return Hints(*(getattr(self, field.name) for field in fields(Hints))).over(given)


COLUMNS = {name.replace("_", ""): name for name in Entry.model_fields if name != "notes"}


def find_manifest(folder: Path) -> Path | None:
    return min(folder.glob("".join(f"[{c}{c.upper()}]" for c in MANIFEST)), default=None)


def read_manifest(folder: Path, must_exist: bool = True) -> list[Entry]:
    """The rows of a folder's manifest. Columns that axlenode does not know are the user's own."""
    if (path := find_manifest(folder)) is None:
        raise InputError(
            f"{folder} has no {MANIFEST}. Write one, or run `axlenode import` or `simulate`."
        )
    if path.stat().st_size > MAX_MANIFEST_BYTES:
        raise InputError(f"{path} is larger than {MAX_MANIFEST_BYTES >> 30} GiB. Split it.")
    with open_text(path) as file:
        lines = list(file)
    separator, header_line = _find_header(path, lines)
    rows = split_rows(path, lines, separator)
    headers = rows[header_line]
    names = [_column_name(header) for header in headers]
    if any(name and names.count(name) > 1 for name in names):
        raise InputError(f"{path} has two columns of the same name. Remove one.")
    rows = {line: row for line, row in rows.items() if line > header_line}
    if not rows:
        raise InputError(f"{path} lists no recordings. Add a row for each.")
    numeric = [place for place, name in enumerate(names) if name and name not in TEXT_COLUMNS]
    numbers = (row[place] for row in rows.values() for place in numeric if place < len(row))
    numerals = Numerals.of(path, numbers, comma_is_decimal=separator != ",")
    entries = {
        line: _entry(path, line, headers, names, row, numerals) for line, row in rows.items()
    }
    for line, entry in entries.items():
        if must_exist and not (folder / entry.file).is_file():
            raise InputError(f"{path}, line {line}: there is no file {entry.file}. Mend the name.")
    return list(entries.values())


def write_manifest(folder: Path, entries: Sequence[Entry]) -> None:
    rows = [e.model_dump(exclude_none=True, exclude={"notes"}) | e.notes for e in entries]
    write_rows(folder / MANIFEST, rows, first=list(COLUMNS.values()))


def find_recordings(path: Path) -> tuple[Path, list[Entry]]:
    """The folder and the entries of a recording, a data set, or a plain folder of recordings."""
    if not path.is_dir():
        return path.parent, [Entry(file=path.name)]
    if find_manifest(path):
        return path, read_manifest(path)
    files = [file for file in sorted(path.iterdir()) if is_recording(file)]
    if not files:
        raise InputError(f"{path} has no {MANIFEST} and no file in {', '.join(READERS)}.")
    return path, [Entry(file=file.name) for file in files]


def is_recording(path: Path) -> bool:
    """By its name, and for a `.txt` or `.dat` file, which may as well be a note, by its rows."""
    if path.suffix.lower() not in READERS or path.name.startswith((".", "~$")) or path.is_dir():
        return False
    if path.suffix.lower() not in (".txt", ".dat"):
        return path.name.lower() != MANIFEST
    with open_text(path) as file:
        lines = file.read(1 << 16).splitlines()
    return sum(sum(map(str.isdigit, line)) > sum(map(str.isalpha, line)) for line in lines) >= 10


def _find_header(path: Path, lines: list[str]) -> tuple[str, int]:
    """The separator and the line of the first row that has a column `file`."""
    for separator in dict.fromkeys([find_separator(path, lines), *",;\t"]):
        for line, row in split_rows(path, lines[:1000], separator).items():
            if "file" in map(_column_name, row):
                return separator, line
    raise InputError(f"{path} lists no recordings. It needs a column `file`, and a row each.")


def _column_name(header: str) -> str:
    """`Speed (km/h)` is `speed_kmh`."""
    return COLUMNS.get(plain_name(header).replace("_", ""), "")


def _entry(
    path: Path, line: int, headers: list[str], names: list[str], row: list[str], numerals: Numerals
) -> Entry:
    place = f"{path}, line {line}"
    if any(row[len(names) :]):
        raise InputError(f"{place} has more cells than the header. Quote cells that hold commas.")
    cells: dict[str, object] = {}
    notes = {}
    for header, name, cell in zip(headers, names, map(unguard, row), strict=False):
        if name and UNREADABLE in cell:
            raise InputError(f"{place}: {cell!r} is not UTF-8. Save the file as CSV UTF-8.")
        if name in TEXT_COLUMNS and cell:
            whole = WHOLE_NUMBER.fullmatch(cell) if name in ("run", "channel", "axle") else None
            cells[name] = whole[1] if whole else cell
        elif name and cell:
            cells[name] = number = numerals.parse(cell)
            if math.isnan(number):
                raise InputError(f"{place}: {name} is {cell!r}. Write a plain number, or nothing.")
            if name == "format_version":
                check_version(path, number, FORMAT_VERSION)
        elif header and cell:
            notes[unguard(header)] = cell
    if "file" not in cells:
        raise InputError(f"{place} names no file. Fill that in, or remove the row.")
    try:
        entry = Entry.model_validate(cells | {"notes": notes})
    except ValidationError as error:
        raise InputError(f"{place}: {first_problem(error)}. Mend that cell.") from error
    if "\\" in entry.file and not (path.parent / entry.file).exists():  # as typed on Windows
        return entry.model_copy(update={"file": entry.file.replace("\\", "/")})
    return entry
