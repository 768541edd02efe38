"""ASAM MDF 4. Each channel group has a master channel, which is its time."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from asammdf import MDF
from asammdf.blocks import v4_constants as standard

from axle_core.arrays import Array
from axle_core.columns import Column
from axle_core.errors import InputError
from axle_core.readers.base import Table, block_rows

ARITHMETIC = re.compile(r"(X1?|[\d\s.eE+\-/()]|\*(?!\*))*")
FRAGMENT_BYTES = 4 << 20


def tables(path: Path, stack: ExitStack) -> list[Table]:
    # Given a name, asammdf maps the file, and what it has read then stays in memory.
    file = stack.enter_context(MDF(stack.enter_context(path.open("rb")), process_bus_logging=False))
    if not file.version.startswith("4"):
        raise InputError(f"{path} is MDF {file.version}. Convert it to MDF 4.")
    file.configure(read_fragment_size=FRAGMENT_BYTES)
    return [_table(path, file, number) for number in range(len(file.groups))]


def _table(path: Path, file: MDF, number: int) -> Table:
    group = file.groups[number]
    indexes = [
        index
        for index, channel in enumerate(group.channels)
        if channel.data_type <= standard.DATA_TYPE_REAL_MOTOROLA
        and not group.channel_dependencies[index]
    ]
    rows, step = group.channel_group.cycles_nr, block_rows(len(indexes))

    def values(index: int, start: int) -> Array:
        samples, invalid = file.get(
            group=number,
            index=index,
            record_offset=start,
            record_count=step,
            samples_only=True,
            ignore_invalidation_bits=True,  # so that such samples are marked, and not left out
        )
        if samples.dtype.kind not in "iuf":  # converted to words
            return np.full(len(samples), np.nan)
        return np.asarray(samples) if invalid is None else np.where(invalid, np.nan, samples)

    def read(places: list[int]) -> Iterator[list[Array]]:
        for place in places:
            _check_formulas(path, group.channels[indexes[place]].conversion)
        for start in range(0, rows, step):
            yield [values(indexes[place], start) for place in places]

    name = group.channel_group.acq_name or str(number)
    return Table([_column(group.channels[index], name) for index in indexes], read, rows)


def _column(channel: Any, group: str) -> Column:
    if channel.channel_type in standard.MASTER_TYPES:
        is_time = channel.sync_type == standard.SYNC_TYPE_TIME  # then in seconds, by the standard
        return Column.parse("time_s" if is_time else "position", group=group)
    unit = channel.unit or (channel.conversion.unit if channel.conversion else "")
    return Column.parse(channel.name, unit, group)


def _check_formulas(path: Path, conversion: Any) -> None:
    """asammdf would run a conversion's formula as Python."""
    if not ARITHMETIC.fullmatch(formula := getattr(conversion, "formula", "")):
        raise InputError(
            f"{path} converts a channel by the formula {formula[:40]!r}, and only + - * / are "
            "evaluated. Export it with physical values."
        )
    for inner in getattr(conversion, "referenced_blocks", {}).values():
        _check_formulas(path, inner)
