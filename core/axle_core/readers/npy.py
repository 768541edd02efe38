"""NumPy recordings: [samples] or [samples, channels]. Channels are named 0, 1, ..."""

from pathlib import Path

from axle_core.arrays import Array, load_array
from axle_core.columns import Column
from axle_core.errors import InputError

MAX_CHANNELS = 64


def read_npy(path: Path) -> dict[Column, Array]:
    array = load_array(path)
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or array.shape[1] > min(MAX_CHANNELS, len(array)):
        raise InputError(
            f"{path} has shape {list(array.shape)}. "
            f"Save it as [samples] or [samples, channels], with at most {MAX_CHANNELS} channels."
        )
    return {Column.parse(str(index)): values for index, values in enumerate(array.T)}
