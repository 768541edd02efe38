"""File formats. A reader is a module whose `tables(path, stack)` gives a file's `Table`s."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from axle_core.arrays import Array
from axle_core.columns import without_false_units
from axle_core.errors import InputError
from axle_core.extras import missing_extra
from axle_core.readers.base import Table

# Each is imported when a file needs it: together their libraries take over a second.
READERS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".dat"], "text"),
    ".lvm": "labview",
    ".xlsx": "xlsx",
    ".wav": "wav",
    ".mat": "matlab",
    ".tdms": "tdms",
    ".mf4": "mf4",
    **dict.fromkeys([".uff", ".unv"], "uff"),
    **dict.fromkeys([".npy", ".npz"], "npy"),
    ".parquet": "parquet",
}
EXTRAS = {"asammdf": "mf4", "pyarrow": "parquet"}


@contextmanager
def open_tables(path: Path) -> Iterator[list[Table]]:
    if path.suffix.lower() not in READERS:
        raise InputError(f"{path} is not a recording. Give a file in {', '.join(READERS)}.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty. Export it again.")
    try:
        reader = import_module(f"{__name__}.{_reader_name(path)}")
    except ModuleNotFoundError as error:
        extra = EXTRAS.get(str(error.name).split(".")[0])
        if extra is None:
            raise
        raise InputError(f"{path}: {missing_extra(extra)}") from error
    with ExitStack() as stack:
        with _blaming(path):
            tables = reader.tables(path, stack)
        yield [
            replace(t, columns=without_false_units(t.columns), read=partial(_read, path, t))
            for t in tables
        ]


def _reader_name(path: Path) -> str:
    """LabVIEW lets its files have any extension."""
    with path.open("rb") as file:
        return (
            "labview" if file.read(19) == b"LabVIEW Measurement" else READERS[path.suffix.lower()]
        )


def _read(path: Path, table: Table, places: list[int]) -> Iterator[list[Array]]:
    with _blaming(path):
        yield from table.read(places)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """The libraries answer a damaged file with exceptions of every type, bare `Exception` too."""
    try:
        yield
    except (InputError, PermissionError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{path} is damaged, or is no {path.suffix} file ({cause}). Export it again."
        ) from error
