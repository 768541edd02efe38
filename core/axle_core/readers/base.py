"""What every reader gives: columns that were sampled together, read in blocks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from axle_core.arrays import Array
from axle_core.columns import Column
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.spool import BLOCK_VALUES, release

MAX_WHOLE_BYTES = 2 << 30
MIN_BLOCK_ROWS = 4096


class Vector(Protocol):
    """An array, or a column in a file that is read when it is sliced."""

    def __len__(self) -> int: ...
    def __getitem__(self, rows: slice, /) -> Any: ...


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    read: Callable[[list[int]], Iterator[list[Array]]]
    """Blocks of the columns at these places. NaN stands for a missing value."""
    rows: int
    """An estimate will do: it only scales the progress bar."""
    stated: Hints = field(default_factory=Hints)
    jumps: Sequence[tuple[int, float]] = ()
    """Rows before which the file says that time jumps, and by how many seconds."""
    is_cut: bool = False
    """Whether the file says that it has another length."""

    @classmethod
    def of_vectors(cls, columns: list[Column], vectors: Sequence[Vector], stated: Hints) -> Self:
        def read(places: list[int]) -> Iterator[list[Array]]:
            rows = block_rows(len(vectors))
            for start in range(0, len(vectors[0]), rows):
                blocks = [vectors[place][start : start + rows] for place in places]
                yield [seconds_or_values(block) for block in blocks]
                for block in blocks:
                    release(block)

        return cls(columns, read, len(vectors[0]), stated)

    def select(self, places: list[int]) -> "Table":
        return replace(
            self,
            columns=[self.columns[place] for place in places],
            read=lambda chosen: self.read([places[index] for index in chosen]),
        )


def vector_tables(groups: list[tuple[dict[Column, Vector], Hints]]) -> list[Table]:
    """A table for each group. One with no time takes the file's only time vector of its length."""
    clocks = [item for vectors, _ in groups for item in vectors.items() if item[0].is_time]
    tables = []
    for vectors, stated in groups:
        length = len(next(iter(vectors.values())))
        fitting = [(column, clock) for column, clock in clocks if len(clock) == length]
        if len(fitting) == 1:
            vectors = dict(fitting) | vectors
        tables.append(Table.of_vectors(list(vectors), list(vectors.values()), stated))
    return tables


def block_rows(columns: int) -> int:
    return max(MIN_BLOCK_ROWS, 4 * BLOCK_VALUES // max(columns, 4))


def seconds_or_values(block: Array) -> Array:
    """Timestamps and durations become seconds."""
    if block.dtype.kind == "M":
        block = block - np.datetime64(0, "s")
    return block / np.timedelta64(1, "s") if block.dtype.kind == "m" else block


def check_whole_size(path: Path, size: int) -> None:
    """For the formats whose library cannot read a part of a file."""
    if size > MAX_WHOLE_BYTES:
        raise InputError(
            f"{path} holds more than {MAX_WHOLE_BYTES >> 30} GiB, and its format must be read "
            "whole. Save it as CSV, WAV, Parquet, TDMS or MAT v7.3, which stream."
        )
