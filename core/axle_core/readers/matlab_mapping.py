"""Maps the long arrays of a version 5 MAT-file, which SciPy can only load whole."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from axle_core.arrays import Array
from axle_core.spool import Spool

HEADER_BYTES = 128
COMPRESSED = 15
COMPLEX_FLAG = 0x800
STORED_TYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}
CHUNK_BYTES = 1 << 13  # which may inflate a thousandfold


def map_variables(path: Path, shapes: dict[int, tuple[int, ...]]) -> Iterator[tuple[int, Array]]:
    """The real arrays among the numeric variables at these places in the file's order."""
    with path.open("rb") as file:
        order = "<" if file.read(HEADER_BYTES).endswith(b"IM") else ">"
        for place in range(max(shapes, default=-1) + 1):
            start = file.tell()
            kind, size = struct.unpack(f"{order}II", file.read(8))
            if place in shapes:
                packed = kind == COMPRESSED
                element = (
                    _inflate(file, size) if packed else np.memmap(path, "u1", "r", start, 8 + size)
                )
                if (values := _real_part(element, order)) is not None:
                    yield place, values.reshape(shapes[place], order="F")
            file.seek(start + 8 + size)


def _inflate(file: BinaryIO, size: int) -> Array:
    stream, spool = zlib.decompressobj(), Spool()
    for done in range(0, size, CHUNK_BYTES):
        spool.append(
            np.frombuffer(stream.decompress(file.read(min(CHUNK_BYTES, size - done))), "u1")
        )
    return spool.finish()


def _real_part(element: Array, order: str) -> Array | None:
    """A matrix is its own tag, then tagged flags, dimensions, name and values."""
    if struct.unpack_from(f"{order}I", element.data, 16)[0] & COMPLEX_FLAG:
        return None
    offset = 8
    for _ in range(3):
        kind, size = struct.unpack_from(f"{order}II", element.data, offset)
        offset += 8 if kind >> 16 else 8 + size + -size % 8  # up to four bytes fit in the tag
    kind, size = struct.unpack_from(f"{order}II", element.data, offset)
    return np.asarray(element[offset + 8 : offset + 8 + size]).view(order + STORED_TYPES[kind])
