"""Arrays longer than memory: written block by block to a temporary file, and read part by part."""

import mmap
import tempfile
from collections.abc import Iterator
from typing import IO

import numpy as np

from axle_core.abandoning import stop_if_abandoned
from axle_core.arrays import Array
from axle_core.scratch import TEMPORARY, writing

BLOCK_VALUES = 1 << 17  # a block of doubles stays in the cache


class Spool:
    """Collects blocks of one type. They move to a nameless file once they pass `memory_bytes`."""

    def __init__(self, memory_bytes: int = 4 << 20) -> None:
        self.length = 0
        self._room = memory_bytes
        self._blocks: list[Array] = []
        self._file: IO[bytes] | None = None
        self._dtype: np.dtype = np.dtype(float)

    def append(self, block: Array) -> None:
        stop_if_abandoned()
        if self.length == 0:
            self._dtype = block.dtype
        self.length += len(block)
        self._blocks.append(np.ascontiguousarray(block, self._dtype))
        self._room -= block.nbytes
        if self._room < 0:
            with writing(TEMPORARY):
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
                self._file.writelines(block.data for block in self._blocks)
            self._blocks.clear()

    def finish(self) -> Array:
        if self._file is None:
            return np.concatenate(self._blocks or [np.empty(0)])
        with writing(TEMPORARY), self._file as file:
            file.flush()
            return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), self._dtype)


def parts(*arrays: Array, rows: int = BLOCK_VALUES) -> Iterator[slice]:
    """Slices that cover arrays of one length. What a slice mapped in is let go before the next."""
    for start in range(0, len(arrays[0]), rows):
        stop_if_abandoned()
        yield slice(start, min(start + rows, len(arrays[0])))
        for array in arrays:
            release(array)


def release(array: Array) -> None:
    """Drop a mapped array's pages from this process. Reading them again brings them back."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    mapping = owner.obj if isinstance(owner, memoryview) else owner
    if isinstance(mapping, mmap.mmap) and hasattr(mapping, "madvise"):
        mapping.madvise(mmap.MADV_DONTNEED)
