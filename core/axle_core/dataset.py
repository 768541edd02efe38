"""A data set: a folder of recordings and a `manifest.csv` that a person can edit."""

import csv
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

from pydantic import Field, NonNegativeFloat, PositiveFloat, ValidationError

from axle_core.errors import InputError
from axle_core.readers import READERS
from axle_core.recording import Hints, Recording, read_recording
from axle_core.stored import Record, check_version, first_problem
from axle_core.table import NUMBER, find_separator, plain_name, read_rows

MANIFEST = "manifest.csv"
FORMAT_VERSION = 1
TEXT_COLUMNS = {"file", "run", "channel", "axle", "side", "axis", "unit", "label", "source"}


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

    def read(self, folder: Path, hints: Hints) -> Recording:
        """The row's recording. `hints` fill in what the row leaves empty."""
        stated = {field.name: getattr(self, field.name) for field in fields(Hints)}
        hints = replace(hints, **{key: value for key, value in stated.items() if value is not None})
        return read_recording(folder / self.file, hints)


def read_manifest(folder: Path) -> list[Entry]:
    """The rows of a folder's manifest. Columns that axlenode does not know are the user's own."""
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} has no {MANIFEST}. Write one, or run `axlenode simulate`.")
    names: list[str] = []
    entries = []
    for line, row in read_rows(path, find_separator(path)).items():
        if "file" in names:
            entries.append(_entry(path, line, names, row))
        else:
            names = [_column_name(cell) for cell in row]
    if any(name and names.count(name) > 1 for name in names):
        raise InputError(f"{path} has two columns of the same name. Remove one.")
    if not entries:
        raise InputError(f"{path} lists no recordings. It needs a column `file`, and a row each.")
    return entries


def write_manifest(folder: Path, entries: Sequence[Entry]) -> None:
    rows = [
        entry.model_dump(exclude_none=True, exclude={"notes"}) | entry.notes for entry in entries
    ]
    used = dict.fromkeys(name for row in rows for name in row)
    names = list(dict.fromkeys([*(name for name in Entry.model_fields if name in used), *used]))
    with (folder / MANIFEST).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, names)
        writer.writeheader()
        writer.writerows(rows)


def find_recordings(path: Path) -> tuple[Path, list[Entry]]:
    """The folder and the entries of a recording, a data set, or a plain folder of recordings."""
    if not path.is_dir():
        return path.parent, [Entry(file=path.name)]
    if (path / MANIFEST).exists():
        return path, read_manifest(path)
    files = [file for file in sorted(path.iterdir()) if file.suffix.lower() in READERS]
    if not files:
        raise InputError(f"{path} has no {MANIFEST} and no file in {', '.join(READERS)}.")
    return path, [Entry(file=file.name) for file in files]


def _column_name(header: str) -> str:
    """`Speed (km/h)` is `speed_kmh`."""
    known = {name.replace("_", ""): name for name in Entry.model_fields if name != "notes"}
    return known.get(plain_name(header).replace("_", ""), "")


def _entry(path: Path, line: int, names: list[str], row: list[str]) -> Entry:
    if any(row[len(names) :]):
        raise InputError(
            f"{path}, line {line} has more cells than the header. Quote cells that hold commas."
        )
    cells = {name: cell for name, cell in zip(names, row, strict=False) if name and cell}
    for name in cells.keys() - TEXT_COLUMNS:
        if NUMBER.fullmatch(cells[name]):
            cells[name] = cells[name].replace(",", ".")
    if NUMBER.fullmatch(cells.get("format_version", "")):
        check_version(path, float(cells["format_version"]), FORMAT_VERSION)
    try:
        entry = Entry.model_validate(cells)
    except ValidationError as error:
        raise InputError(f"{path}, line {line}: {first_problem(error)}. Mend that cell.") from error
    if not (path.parent / entry.file).is_file():
        raise InputError(f"{path}, line {line}: there is no file {entry.file}. Mend the name.")
    return entry
