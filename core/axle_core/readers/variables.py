"""Named arrays, as MATLAB and NumPy store them. Those of one length were sampled together."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from axle_core.arrays import Array
from axle_core.columns import Column
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.readers.base import Table, Vector, vector_tables

MAX_LANES = 64


@dataclass(frozen=True)
class _Lane:
    """One channel of a matrix, which may still be in its file."""

    matrix: Any
    index: int

    def __len__(self) -> int:
        return int(max(self.matrix.shape))

    def __getitem__(self, rows: slice) -> Array:
        tall = self.matrix.shape[0] >= self.matrix.shape[1]
        lane: Array = self.matrix[rows, self.index] if tall else self.matrix[self.index, rows]
        return lane


def variable_tables(path: Path, variables: dict[str, Any]) -> list[Table]:
    """`variables` are texts and arrays. A field of a structure is named `structure.field`."""
    statements: dict[str, list[str]] = defaultdict(list)
    together: dict[tuple[str, int], dict[Column, Vector]] = defaultdict(dict)
    for full_name, value in variables.items():
        group, _, name = full_name.rpartition(".")
        if isinstance(value, str):
            statements[group].append(f"{name}: {value}")
        elif value.dtype.kind in "iuf" and value.size == 1:
            statements[group].append(f"{name}: {value[...].item()}")
        elif value.dtype.kind in "iufmM" and value.size:
            for column, vector in _channels(name, group, value):
                together[group, len(vector)][column] = vector
    if not together:
        raise InputError(
            f"{path} holds no vector of real numbers, and no matrix of up to {MAX_LANES} "
            "channels. Save the acceleration over time as one."
        )
    with_vectors = {group for group, _ in together} - {""}
    shared = Hints.stated_in(
        line for group, lines in statements.items() if group not in with_vectors for line in lines
    )
    return vector_tables(
        [
            (vectors, Hints.stated_in(statements[group]).over(shared))
            for (group, _), vectors in together.items()
        ]
    )


def _channels(name: str, group: str, array: Any) -> list[tuple[Column, Vector]]:
    column = Column.parse(name, "s" if array.dtype.kind in "mM" else "", group)
    if array.ndim == 1:
        return [(column, array)]
    if array.ndim > 2 or min(array.shape) > MAX_LANES:
        return []
    if min(array.shape) == 1:
        return [(column, _Lane(array, 0))]
    return [
        (replace(column, header=f"{name}_{i}", name=f"{column.name}_{i}"), _Lane(array, i))
        for i in range(min(array.shape))
    ]
