"""Which of a file's columns are acceleration, time and speed, and what their values mean in g."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from axle_core.columns import (
    ACCELERATION_UNITS,
    KNOWN_UNITS,
    Column,
    plain_unit,
)
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.readers.base import Table
from axle_core.table import plain_name

LISTED_COLUMNS = 20
MAX_CHANNELS = 256
SHORTEST_SIGNAL = 64  # beside longer tables, a shorter one holds settings or a summary
TIME_NAME = re.compile(r"(t|time|timestamp|zeit)(\d|_|$)")
SCALED_UNIT = re.compile(r"\s*(\d*\.?\d+(?:[eE][+-]?\d+)?)?\s*(.*)", re.DOTALL)


@dataclass(frozen=True)
class Choice:
    tables: list[Table]
    """All that are histories in time, each with at most one time column."""
    channels: dict[int, dict[str, int]]
    """For a table's index, its channels' places by name."""
    unread: list[str]
    """The headers of other columns that may be sensors."""


def choose_channels(path: Path, tables: list[Table], wanted: str | None) -> Choice:
    histories = [part for table in tables if not _is_spectrum(table) for part in _by_clock(table)]
    if tables and not histories:
        raise InputError(f"{path} is a spectrum. Give the acceleration over time.")
    columns = {
        (number, place): column
        for number, table in enumerate(histories)
        for place, column in enumerate(table.columns)
    }
    signals = {key: column for key, column in columns.items() if column.is_signal}
    if wanted is None:
        shortest = min(SHORTEST_SIGNAL, max((table.rows for table in histories), default=0))
        long = {key: c for key, c in columns.items() if histories[key[0]].rows >= shortest}
        chosen = (
            {key: column for key, column in long.items() if column.is_acceleration}
            or {key: c for key, c in long.items() if c.is_signal and c.unit is None}
            or {key: column for key, column in long.items() if column.is_signal}
        )
    else:
        chosen = {key: column for key, column in columns.items() if column.header == wanted}
        chosen = chosen or {key: c for key, c in columns.items() if c.answers_to(wanted)}
    if not 0 < len(chosen) <= (MAX_CHANNELS if wanted is None else 1):
        raise InputError(_no_choice(path, list(columns.values()), wanted, len(chosen)))
    names = dict(zip(chosen, _distinct_names(path, list(chosen.values())), strict=True))
    channels: dict[int, dict[str, int]] = {}
    for (number, place), name in names.items():
        channels.setdefault(number, {})[name] = place
    unread = [column.header for key, column in signals.items() if key not in chosen and not wanted]
    return Choice(histories, channels, unread)


def time_place(table: Table) -> int | None:
    return next((place for place, column in enumerate(table.columns) if column.is_time), None)


def seconds_per_unit(table: Table) -> float | None:
    """Of the table's time column."""
    place = time_place(table)
    return None if place is None else table.columns[place].seconds_per_unit


def speed_place(table: Table) -> int | None:
    """Metres a second, and a longer name, are more likely those of some other speed."""
    speeds = {place: column for place, column in enumerate(table.columns) if column.is_train_speed}
    return min(
        speeds, key=lambda p: (speeds[p].unit in ("ms", "mps"), len(speeds[p].name)), default=None
    )


def _by_clock(table: Table) -> list[Table]:
    """Loggers write a time before each channel, and other times and durations among them."""
    ranks = {
        place: (column.seconds_per_unit is None, not TIME_NAME.match(plain_name(column.name)))
        for place, column in enumerate(table.columns)
        if column.is_time
    }
    clocks = [place for place, rank in ranks.items() if rank == min(ranks.values())]
    clocks = [place for place in clocks if place - 1 not in clocks]
    bounds = pairwise([0, *clocks[1:], len(table.columns)])
    return [
        table.select([place for place in range(*bound) if place in clocks or place not in ranks])
        for bound in bounds
    ]


def g_per_unit(path: Path, column: Column, stated: Hints, hint: str | None) -> float | None:
    """None if neither the file nor the user says. `hint` is a unit, or a scale such as `10 g`."""
    own = ACCELERATION_UNITS.get(column.unit or stated.unit or "")
    scale, given = None, None
    if hint:
        scale, unit = next(SCALED_UNIT.finditer(hint.replace(",", "."))).groups()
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
    return time_place(table) is None and any(
        column.is_density or (column.is_frequency and (place == 0 or "freq" in column.name.lower()))
        for place, column in enumerate(table.columns)
    )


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
