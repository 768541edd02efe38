"""ONNX puts the channels first. The graph puts them last, and gives 1-D tensors a height of one."""

import numpy as np

from axle_core.arrays import Array


def channels_last_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    if len(shape) < 3:
        return shape
    batch, channels, *positions = shape
    return (batch, *[1] * (4 - len(shape)), *positions, channels)


def channels_last(values: Array) -> Array:
    moved = np.moveaxis(values, 1, -1) if values.ndim > 2 else values
    return moved.reshape(channels_last_shape(values.shape))


def channels_first(values: Array, shape: tuple[int, ...]) -> Array:
    """Any number of frames, each of the ONNX tensor's `shape` without its batch."""
    return np.moveaxis(values.reshape(-1, *shape[2:], shape[1]), -1, 1)
