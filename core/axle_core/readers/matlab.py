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
from axle_core.readers.matlab_mapping import map_variables
from axle_core.readers.variables import variable_tables

HDF5_VERSION = 2
MAX_TEXT = 200
NUMBER_CLASSES = ("double", "single", "int", "uint")
MAPPED_FROM_VALUES = 1 << 20


def tables(path: Path, stack: ExitStack) -> list[Table]:
    version, _ = matlab.matfile_version(path, appendmat=False)
    if version == HDF5_VERSION:
        return variable_tables(path, _datasets(stack.enter_context(h5py.File(path))))
    listed = matlab.whosmat(path, appendmat=False)
    long = {
        place: shape
        for place, (_, shape, kind) in enumerate(listed)
        if version and kind.startswith(NUMBER_CLASSES) and math.prod(shape) > MAPPED_FROM_VALUES
    }
    if not long:
        check_whole_size(path, path.stat().st_size)
    short = [name for place, (name, _, _) in enumerate(listed) if place not in long]
    content = matlab.loadmat(path, appendmat=False, simplify_cells=True, variable_names=short)
    content |= {listed[place][0]: array for place, array in map_variables(path, long)}
    in_order = {name: content[name] for name, _, _ in listed if name in content}
    return variable_tables(path, dict(_flatten(in_order)))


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
        name, kind = place.replace("/", "."), np.bytes_(item.attrs.get("MATLAB_class", "")).decode()
        if kind == "char" and item.size <= MAX_TEXT:
            variables[name] = "".join(map(chr, item[...].ravel()))
        elif kind.startswith(NUMBER_CLASSES):
            variables[name] = item

    file.visititems(visit)
    return variables
