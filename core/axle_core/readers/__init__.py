"""File formats. A reader turns a file into named columns; a new format is one entry here."""

from collections.abc import Callable
from pathlib import Path

from axle_core.arrays import Array
from axle_core.columns import Column
from axle_core.readers.npy import read_npy
from axle_core.readers.text import read_text

READERS: dict[str, Callable[[Path], dict[Column, Array]]] = {
    ".csv": read_text,
    ".tsv": read_text,
    ".npy": read_npy,
}
