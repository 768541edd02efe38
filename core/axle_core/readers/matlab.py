"""MATLAB: versions 4 to 7 through SciPy, and 7.3, which is HDF5, through h5py."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.io import matlab

from axle_core.readers.base import Table, check_whole_size
from axle_core.readers.variables import variable_tables

HDF5_VERSION = 2
MAX_TEXT = 200
NUMBER_CLASSES = (b"double", b"single", b"int", b"uint")


def tables(path: Path, stack: ExitStack) -> list[Table]:
    if matlab.matfile_version(path, appendmat=False)[0] == HDF5_VERSION:
        return variable_tables(path, _datasets(stack.enter_context(h5py.File(path))))
    values = sum(math.prod(shape) for _, shape, _ in matlab.whosmat(path, appendmat=False))
    check_whole_size(path, max(path.stat().st_size, 8 * values))
    content = matlab.loadmat(path, appendmat=False, simplify_cells=True)
    return variable_tables(path, dict(_flatten(content)))


def _flatten(structure: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in structure.items():
        if name.startswith("__"):
            continue
        if isinstance(value, list):  # of structures
            value = {str(number): item for number, item in enumerate(value, 1)}
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value if isinstance(value, str) else np.asarray(value)


def _datasets(file: h5py.File) -> dict[str, Any]:
    variables: dict[str, Any] = {}

    def visit(place: str, item: Any) -> None:
        # External and virtual data sets would read other files of this computer.
        if not isinstance(item, h5py.Dataset) or item.external or item.is_virtual:
            return
        if place.startswith("#") or {"MATLAB_empty", "MATLAB_object_decode"} & set(item.attrs):
            return
        name, kind = place.replace("/", "."), np.bytes_(item.attrs.get("MATLAB_class", b""))
        if kind == b"char" and item.size <= MAX_TEXT:
            variables[name] = "".join(map(chr, item[...].ravel()))
        elif kind.startswith(NUMBER_CLASSES):
            variables[name] = item

    file.visititems(visit)
    return variables
