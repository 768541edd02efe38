"""Parquet. A unit may be in a column's name or its metadata, and the rate in the file's."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pyarrow import parquet, types

from axle_core.arrays import Array
from axle_core.columns import Column
from axle_core.hints import Hints
from axle_core.readers.base import Table, block_rows, seconds_or_values
from axle_core.readers.cells import Timestamps

BUFFER_BYTES = 1 << 20  # without it, a row group is read whole


def tables(path: Path, stack: ExitStack) -> list[Table]:
    file = stack.enter_context(
        parquet.ParquetFile(path, buffer_size=BUFFER_BYTES, pre_buffer=False)
    )
    fields = [field for field in file.schema_arrow if _is_number(field.type) or _is_time(field)]

    def read(places: list[int]) -> Iterator[list[Array]]:
        names, timestamps = [fields[place].name for place in places], Timestamps()
        for batch in file.iter_batches(block_rows(len(names)), columns=names, use_threads=False):
            yield [
                timestamps.seconds(values.to_pandas())
                if _is_text(values.type)
                else seconds_or_values(values.to_numpy(zero_copy_only=False))
                for values in map(batch.column, names)
            ]

    columns = [
        Column.parse(field.name, "s" if _is_time(field) else _texts(field).get("unit", ""))
        for field in fields
    ]
    metadata = _texts(file.schema_arrow)
    metadata |= json.loads(metadata.get("PANDAS_ATTRS", "{}"))
    stated = Hints.stated_in(f"{key}: {str(value)[:100]}" for key, value in metadata.items())
    return [Table(columns, read, file.metadata.num_rows, stated)]


def _is_number(kind: Any) -> bool:
    return bool(types.is_integer(kind) or types.is_floating(kind))


def _is_time(field: Any) -> bool:
    if _is_text(field.type):
        return Column.parse(field.name).is_time
    return bool(types.is_timestamp(field.type) or types.is_duration(field.type))


def _is_text(kind: Any) -> bool:
    return bool(types.is_string(kind) or types.is_large_string(kind))


def _texts(owner: Any) -> dict[str, str]:
    pairs = (owner.metadata or {}).items()
    return {key.decode(errors="replace"): text.decode(errors="replace") for key, text in pairs}
