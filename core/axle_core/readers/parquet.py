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

BUFFER_BYTES = 1 << 20  # without it, a row group is read whole


def tables(path: Path, stack: ExitStack) -> list[Table]:
    file = stack.enter_context(
        parquet.ParquetFile(path, buffer_size=BUFFER_BYTES, pre_buffer=False)
    )
    fields = [
        field for field in file.schema_arrow if _is_number(field.type) or _is_time(field.type)
    ]

    def read(places: list[int]) -> Iterator[list[Array]]:
        names = [fields[place].name for place in places]
        for batch in file.iter_batches(block_rows(len(names)), columns=names, use_threads=False):
            yield [seconds_or_values(batch[name].to_numpy(zero_copy_only=False)) for name in names]

    columns = [
        Column.parse(field.name, "s" if _is_time(field.type) else _texts(field).get("unit", ""))
        for field in fields
    ]
    metadata = _texts(file.schema_arrow)
    metadata |= json.loads(metadata.get("PANDAS_ATTRS", "{}"))
    stated = Hints.stated_in(f"{key}: {str(value)[:100]}" for key, value in metadata.items())
    return [Table(columns, read, file.metadata.num_rows, stated)]


def _is_number(kind: Any) -> bool:
    return bool(types.is_integer(kind) or types.is_floating(kind))


def _is_time(kind: Any) -> bool:
    return bool(types.is_timestamp(kind) or types.is_duration(kind))


def _texts(owner: Any) -> dict[str, str]:
    pairs = (owner.metadata or {}).items()
    return {key.decode(errors="replace"): text.decode(errors="replace") for key, text in pairs}
