"""The array type that the packages share, and reading arrays from users' files."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from axle_core.errors import InputError

Array = NDArray[Any]


def map_array(path: Path, shown_as: str | None = None) -> Array:
    """Map a `.npy` file. Pickles are refused, so no code runs."""
    try:
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except ValueError as error:
        raise InputError(
            f"{shown_as or path} is not a NumPy array of numbers ({error}). "
            "Write it with numpy.save."
        ) from error


def load_array(path: Path) -> Array:
    """Map a `.npy` file of finite real numbers."""
    array = map_array(path)
    if array.dtype.kind not in "iuf" or array.size == 0:
        raise InputError(f"{path} holds {array.size} values of {array.dtype}. Save real numbers.")
    if not np.isfinite(array).all():
        where = [int(index) for index in np.argwhere(~np.isfinite(array))[0]]
        raise InputError(f"{path} has a missing or infinite value at {where}. Cut that part out.")
    return array


def npy_bytes(array: Array) -> bytes:
    """Given a path, `np.save` would not say why a write fails."""
    np.save(content := io.BytesIO(), array)
    return content.getvalue()


def load_frames(path: Path, kind: str, size: int) -> Array:
    """The frames that a model folder or a bundle keeps, as [frames, size]."""
    frames = load_array(path)
    if frames.dtype != kind or frames.shape[1:] != (size,):
        raise InputError(f"{path} must be {kind} [frames, {size}]. Restore it.")
    return frames
