"""Quicker ways for the interpreter to the same int8 results, for those who run many frames."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from axle_core.arrays import Array
from axle_core.compiled import compiled
from axle_export.compiler.linear_form import VALUES, all_results
from axle_export.graph import INT8_MIN, Graph, Shortcuts
from axle_export.operators.convolution import Convolution
from axle_export.operators.elementwise import Elementwise, Unary
from axle_export.operators.mean import Mean

WORTH_A_TABLE = 256  # values, for one of 64 KiB
EXACT_IN_FLOAT32 = 2**24


def find_shortcuts(graph: Graph) -> Shortcuts:
    shortcuts: Shortcuts = {}
    for op in graph.operators:
        match op:
            case Convolution():
                filters = op.weights.reshape(len(op.weights), -1).astype(np.float32)
                if 255 * np.abs(filters).sum(axis=1).max() < EXACT_IN_FLOAT32:
                    scaling = np.column_stack([op.bias, op.multipliers()]).T.copy()
                    shortcuts[op] = partial(_convolve, op, filters.T.copy(), scaling)
            case Unary():
                shortcuts[op] = partial(_look_up, op, op.run_int8(VALUES).astype(np.int8)[None])
            case Elementwise() if _is_worth_a_table(op):
                shortcuts[op] = partial(_look_up, op, all_results(op).astype(np.int8))
            case Mean():
                shortcuts[op] = partial(_average, op)
    return shortcuts


def _is_worth_a_table(op: Elementwise) -> bool:
    whole_rows = all(tensor.channels == op.output.channels for tensor in op.inputs)
    return whole_rows and op.output.size >= WORTH_A_TABLE


def _convolve(op: Convolution, filters: Array, scaling: Array, values: Array) -> Array:
    height, width = op.height, op.width
    padded = op.padded(np.subtract(values, op.inputs[0].int8.zero_point, dtype=np.float32))
    windows = sliding_window_view(padded, (height.span, width.span), axis=(1, 2))
    seen = windows[:, :: height.stride, :: width.stride, :, :: height.dilation, :: width.dilation]
    sums = np.moveaxis(seen, 3, -1).reshape(-1, len(filters)) @ filters
    return _rescale(sums, scaling, op.output.int8.zero_point, *op.limits)


def _average(op: Mean, values: Array) -> Array:
    return op.run_int8(values.astype(np.int16))


def _look_up(op: Elementwise, table: Array, *inputs: Array) -> Array:
    """A table of one row is for one input."""
    *first, last = op.aligned(inputs)
    shape = (max(map(len, inputs)), op.output.rows, op.output.channels)
    rows = first[0] if first else np.full((1, 1, shape[2]), INT8_MIN, np.int8)
    _fill(result := np.empty(shape, np.int8), table, rows, last)
    return result


@compiled
def _fill(result: Array, table: Array, first: Array, second: Array) -> None:
    for frame, row in np.ndindex(result.shape[:2]):
        x = first[frame % len(first), row % first.shape[1]]
        y = second[frame % len(second), row % second.shape[1]]
        for channel in range(len(x)):
            place = np.uint8(x[channel] - INT8_MIN), np.uint8(y[channel] - INT8_MIN)
            result[frame, row, channel] = table[place]


@compiled
def _rescale(sums: Array, scaling: Array, zero_point: int, low: int, high: int) -> Array:
    """`fixed_point.rescale`, and what follows it, in one pass."""
    bias, mantissa, shift = scaling[0], scaling[1], scaling[2]
    left, right = np.maximum(shift, 0), np.maximum(-shift, 0)
    half, result = (1 << right) >> 1, np.empty(sums.shape, np.int8)
    for row in range(len(sums)):
        for c in range(sums.shape[1]):
            raised = np.int32((np.int64(sums[row, c]) + bias[c]) << left[c])
            product = (raised * mantissa[c] + 2**30) >> 31
            size = (abs(product) + half[c]) >> right[c]
            steps = int(np.int32((-size if product < 0 else size) + zero_point))
            result[row, c] = min(max(steps, low), high)
    return result
