"""A soft threshold written as relu(y - t) - relu(-t - y), in one look-up.

At most one of the two arms ever leaves its floor, so the difference of their heights tells both.
That is proved for every y and every t.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from axle_core.arrays import Array
from axle_export.compiler.linear_form import VALUES, all_results
from axle_export.graph import INT8_MIN, Operator, Tensor
from axle_export.operators.elementwise import Add, Elementwise
from axle_export.operators.layout import Reshape


class DeadZone(NamedTuple):
    arms: tuple[Add, Add]
    bits: tuple[int, int]
    """That each arm's height above its floor needs."""
    table: Array
    """The result for each first height less second height, from the lowest up."""


def find_dead_zone(op: Add, producers: Mapping[Tensor, Operator]) -> DeadZone | None:
    first, second = (producers.get(tensor) for tensor in op.inputs)
    if not (isinstance(first, Add) and isinstance(second, Add)):
        return None
    shared = [tensor for tensor in first.inputs if tensor in second.inputs and tensor.rows > 1]
    if len(shared) != 1:
        return None
    lifted, sources = [], set()
    for arm in (first, second):
        place = arm.inputs.index(shared[0])
        source, thresholds = _as_function(arm.inputs[1 - place], producers)
        by_signal = all_results(arm).T if place else all_results(arm)
        lifted.append(by_signal[:, thresholds - INT8_MIN] > arm.limits[0])
        sources.add(source)
    if len(sources) > 1 or np.logical_and(*lifted).any():
        return None
    up, down = (max(1, (arm.limits[1] - arm.limits[0]).bit_length()) for arm in (first, second))
    heights = np.arange(1 - 2**down, 2**up)
    left = (first.limits[0] + heights).clip(*first.limits)
    right = (second.limits[0] - heights).clip(*second.limits)
    return DeadZone((first, second), (up, down), all_results(op)[left - INT8_MIN, right - INT8_MIN])


def _as_function(tensor: Tensor, producers: Mapping[Tensor, Operator]) -> tuple[Tensor, Array]:
    """The earliest tensor of which this one is a function, value by value, and that function."""
    op = producers.get(tensor)
    if isinstance(op, Reshape) and op.inputs[0].channels == tensor.channels:
        return _as_function(op.inputs[0], producers)
    if isinstance(op, Elementwise) and len(op.inputs) == 2:
        for place, constant in enumerate(op.inputs):
            if constant.data is not None and constant.size == 1:
                source, values = _as_function(op.inputs[1 - place], producers)
                by_value = all_results(op) if place else all_results(op).T
                return source, by_value[values - INT8_MIN, constant.data.item() - INT8_MIN]
    return tensor, VALUES
