"""ONNX puts the channels first. The graph puts them last, and gives 1-D tensors a height of one."""

import math
from collections.abc import Sequence
from itertools import permutations

import numpy as np

from axle_core.arrays import Array

Shape = tuple[int, ...]
Order = tuple[int, ...]
"""A value's axes as they are stored, the slowest first."""


def channels_last_shape(shape: Shape) -> Shape:
    if len(shape) < 3:
        return shape or (1,)
    batch, channels, *positions = shape
    return (batch, *[1] * (4 - len(shape)), *positions, channels)


def channels_last(values: Array) -> Array:
    moved = np.moveaxis(values, 1, -1) if values.ndim > 2 else values
    return moved.reshape(channels_last_shape(values.shape))


def channels_first(values: Array, shape: Shape) -> Array:
    """Any number of frames, each of the ONNX tensor's `shape` without its batch."""
    return np.moveaxis(values.reshape(-1, *shape[2:], shape[1]), -1, 1)


def channels_last_order(rank: int) -> Order:
    return (0, *range(2, rank), 1) if rank > 2 else tuple(range(rank))


def places_in(shape: Sequence[int], order: Order | None = None) -> Array:
    """Where each element lies when the axes are stored in `order`, by default channels last."""
    order = channels_last_order(len(shape)) if order is None else order
    stored = np.arange(math.prod(shape), dtype=np.int32).reshape([shape[axis] for axis in order])
    return stored.transpose(np.argsort(order))


def in_sequence(places: Array) -> bool:
    return np.array_equal(places.ravel(), np.arange(places.size))


def order_of(places: Array) -> Order | None:
    """None if no order of the axes gives these places, as after flattening a feature map."""
    others = permutations(range(places.ndim)) if places.ndim <= 4 else ()
    orders = (channels_last_order(places.ndim), *others)
    return next((order for order in orders if in_sequence(places.transpose(order))), None)


def as_transposition(places: Array) -> tuple[Shape, Order] | None:
    """A shape, and an order of its axes, under which a tensor is read at `places` in turn."""
    sizes: list[int] = []
    steps: list[int] = []
    starts = places.ravel()
    while len(starts) > 1:
        gaps = np.diff(starts)
        sizes.insert(0, int(np.argmax(gaps != gaps[0]) or len(gaps)) + 1)
        steps.insert(0, -int(gaps[0]))
        starts = starts[:: sizes[0]]
    slowest_first = np.argsort(steps)
    shape = tuple(sizes[axis] for axis in slowest_first)
    if math.prod(shape) != places.size:
        return None
    fits = in_sequence(places.reshape(sizes).transpose(slowest_first))
    return (shape, tuple(np.argsort(slowest_first).tolist())) if fits else None
