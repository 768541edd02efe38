"""The recordings of a data set's rows. A file with a row for each channel is parsed only once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from axle_core.arrays import Array
from axle_core.dataset import Entry
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.readers import open_tables
from axle_core.readers.base import Table
from axle_core.recording import Recording, read_recording, recording_of
from axle_core.recording.loading import read_blocks
from axle_core.spool import Spool, parts


class RowReader:
    """It keeps the last file's columns, so the rows of one file should follow one another."""

    def __init__(self, folder: Path, entries: Iterable[Entry], hints: Hints) -> None:
        self.folder, self.hints = folder, hints
        self._channels: dict[str, set[str]] = defaultdict(set)
        self._kept: dict[str, list[Table]] = {}
        for entry in entries:
            if entry.channel:
                self._channels[entry.file].add(entry.channel)

    def read(self, entry: Entry) -> Recording:
        """What the row says of its file goes before `hints`."""
        path, hints = self.folder / entry.file, entry.hints(self.hints)
        if not entry.channel or len(channels := self._channels[entry.file]) < 2:
            return read_recording(path, hints)
        if entry.file not in self._kept:
            try:
                with open_tables(path) as tables:
                    self._kept = {entry.file: [_spooled(path, table, channels) for table in tables]}
            except InputError:  # one row's bad column must not cost the others theirs
                channels.clear()
                return read_recording(path, hints)
        return recording_of(path, self._kept[entry.file], hints)


def _spooled(path: Path, table: Table, channels: set[str]) -> Table:
    """The table with its clocks, speeds and these channels read, so that its file may be closed."""
    spools = {
        place: Spool()
        for place, column in enumerate(table.columns)
        if column.is_time or column.is_train_speed or any(map(column.answers_to, channels))
    }
    for block in read_blocks(path, table, list(spools)) if spools else ():
        for spool, values in zip(spools.values(), block, strict=True):
            spool.append(values.astype(np.promote_types(values.dtype, "f4")))
    arrays = {place: spool.finish() for place, spool in spools.items()}

    def read(places: list[int]) -> Iterator[list[Array]]:
        chosen = [arrays[place] for place in places]
        return ([array[part] for array in chosen] for part in parts(*chosen))

    return replace(table, read=read)
