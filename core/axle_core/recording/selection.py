"""Which of a file's columns are acceleration, time and speed, and what their values mean in g."""

import re
from collections import Counter
from pathlib import Path

from axle_core.columns import (
    ACCELERATION_UNITS,
    KNOWN_UNITS,
    SPEED_UNITS,
    TIME_UNITS,
    Column,
    plain_unit,
)
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.readers.base import Table

LISTED_COLUMNS = 20
MAX_CHANNELS = 256
SCALED_UNIT = re.compile(r"\s*(\d*\.?\d+(?:[eE][+-]?\d+)?)?\s*(.*)", re.DOTALL)

Choice = tuple[Table, dict[str, int]]
"""A table, and the places of its channels by name."""


def choose_channels(path: Path, tables: list[Table], wanted: str | None) -> list[Choice]:
    histories = [table for table in tables if not _is_spectrum(table)]
    if tables and not histories:
        raise InputError(f"{path} is a spectrum. Give the acceleration over time.")
    columns = {
        (number, place): column
        for number, table in enumerate(histories)
        for place, column in enumerate(table.columns)
    }
    if wanted is None:
        signals = {key: column for key, column in columns.items() if column.is_signal}
        chosen = (
            {key: column for key, column in columns.items() if column.is_acceleration}
            or {key: column for key, column in signals.items() if column.unit is None}
            or signals
        )
    else:
        chosen = {key: column for key, column in columns.items() if column.header == wanted}
        chosen = chosen or {key: c for key, c in columns.items() if c.answers_to(wanted)}
    if not 0 < len(chosen) <= (MAX_CHANNELS if wanted is None else 1):
        raise InputError(_no_choice(path, list(columns.values()), wanted, len(chosen)))
    names = dict(zip(chosen, _distinct_names(path, list(chosen.values())), strict=True))
    return [
        (histories[number], {name: key[1] for key, name in names.items() if key[0] == number})
        for number in dict.fromkeys(number for number, _ in chosen)
    ]


def time_place(table: Table) -> int | None:
    """A column with a unit goes before one without, and seconds before what may be a duration."""
    places = [place for place, column in enumerate(table.columns) if column.is_time]
    return min(places, key=lambda place: table.columns[place].unit not in TIME_UNITS, default=None)


def speed_place(table: Table) -> int | None:
    speeds = (i for i, c in enumerate(table.columns) if c.is_speed and c.unit in SPEED_UNITS)
    return next(speeds, None)


def g_per_unit(path: Path, column: Column, stated: Hints, hint: str | None) -> float | None:
    """None if neither the file nor the user says. `hint` is a unit, or a scale such as `10 g`."""
    own = ACCELERATION_UNITS.get(column.unit or stated.unit or "")
    scale, given = None, None
    if hint:
        scale, unit = next(SCALED_UNIT.finditer(hint)).groups()
        given = ACCELERATION_UNITS.get(plain_unit(unit), 0) * float(scale or 1)
        if not given:
            raise InputError(
                f"{path}: the unit {hint!r} is not known. Use g, m/s2, or a scale such as '0.1 g'."
            )
    if own and given and own != given:
        raise InputError(f"{path}: {column.header!r} is not in {hint}. Leave the unit out.")
    if not own and column.unit in KNOWN_UNITS and not scale:
        raise InputError(
            f"{path}: {column.header!r} is no acceleration. If it is a sensor's output, say what "
            "one of its units stands for: --unit '10 g' for volts at 100 mV/g."
        )
    return own or given


def _is_spectrum(table: Table) -> bool:
    return time_place(table) is None and any(column.is_spectral for column in table.columns)


def _distinct_names(path: Path, columns: list[Column]) -> list[str]:
    for form in ("{0.name}", "{0.header}", "{0.group}/{0.name}", "{0.group}/{0.header}"):
        names = [form.format(column) for column in columns]
        if len(set(names)) == len(names):
            return names
    ((twice, _),) = Counter(column.header for column in columns).most_common(1)
    raise InputError(f"{path} has two columns of the same name, {twice!r}. Rename one.")


def _no_choice(path: Path, columns: list[Column], wanted: str | None, found: int) -> str:
    counts = Counter(column.header for column in columns)
    headers = [
        f"{c.group}/{c.header}" if c.group and counts[c.header] > 1 else c.header for c in columns
    ]
    listed = ", ".join(map(repr, headers[:LISTED_COLUMNS])) + ", ..." * (
        len(headers) > LISTED_COLUMNS
    )
    if wanted is not None:
        return f"{path} has no single column {wanted!r}. Choose among {listed}."
    if found:
        return f"{path} has over {MAX_CHANNELS} channels. Choose with --channel among {listed}."
    return (
        f"{path} has no acceleration among its columns ({listed}). "
        "Name the column with --channel and its unit with --unit."
    )
