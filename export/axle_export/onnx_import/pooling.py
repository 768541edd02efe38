"""Converters for pools, and for means, maxima and sums over whole axes."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

import numpy as np

from axle_export.graph import require
from axle_export.onnx_import.arithmetic import scaled
from axle_export.onnx_import.builder import Builder, Value
from axle_export.onnx_import.layout import in_sequence, places_in
from axle_export.onnx_import.node import Converter, Node
from axle_export.onnx_import.views import padded
from axle_export.onnx_import.windows import slide, window_axes
from axle_export.operators.convolution import Axis
from axle_export.operators.mean import Mean
from axle_export.operators.pooling import AveragePool, MaxPool


def _max_pool(node: Node) -> Value:
    require(not any(node.proto.output[1:]), "the indices of the maxima are not supported")
    return slide(node.builder, MaxPool, node.source, _pool_axes(node))


def _average_pool(node: Node) -> Value:
    builder, value, axes = node.builder, node.source, _pool_axes(node)
    if all(axis == Axis(axis.length, axis.length, axis.stride) for axis in axes):
        return _global(Mean, node)  # which gets a finer scale than its input's
    if node.flag("count_include_pad"):
        value = padded(builder, value, [[0, 0], [0, 0], *([a.before, a.after] for a in axes)])
        axes = [axis._replace(length=axis.padded_length, before=0, after=0) for axis in axes]
    if all(axis.is_same for axis in axes) or all(axis.is_valid for axis in axes):
        return slide(builder, AveragePool, value, axes)
    for number, axis in enumerate(axes, start=2):
        value = builder.joined(list(_average_in_pieces(builder, value, number, axis)), number)
    return value


def _average_in_pieces(builder: Builder, value: Value, number: int, axis: Axis) -> Iterator[Value]:
    """For padding that TFLite lacks: each window that an end cuts short is a pool of its own."""
    starts = np.arange(axis.outputs) * axis.stride - axis.before
    windows = np.clip([starts, starts + axis.kernel], 0, axis.length).T.tolist()

    def piece(window: list[int]) -> list[int]:
        return [] if window[1] - window[0] == axis.kernel else window

    for _, alike in groupby(windows, piece):
        group = list(alike)
        (start, first_end), end = group[0], group[-1][1]
        part = builder.gathered(value, number, np.arange(start, end))
        axes = [Axis(length) for length in part.shape[2:]]
        axes[number - 2] = Axis(end - start, first_end - start, axis.stride)
        pooled = slide(builder, AveragePool, part, axes)
        # Several windows may be cut down to the same values, on an input shorter than they are.
        yield builder.gathered(pooled, number, np.arange(len(group)) % pooled.shape[number])


def _pool_axes(node: Node) -> list[Axis]:
    # Any other ceil_mode has been spelled out as padding.
    require(not node.flag("ceil_mode"), "ceil_mode together with auto_pad is not supported")
    axes = window_axes(node, node.attribute("kernel_shape"))
    require(all(axis.dilation == 1 for axis in axes), "TFLM has no dilated pooling")
    require(all(max(a.before, a.after) < a.kernel for a in axes), "a window holds only padding")
    return axes


def _global(kind: type[Mean | MaxPool], node: Node) -> Value:
    return _reduced(node.builder, kind, node.source, range(2, len(node.source.shape)))


def _reduce(kind: type[Mean | MaxPool], node: Node) -> Value:
    source, axes = node.source, sorted(set(map(node.axis, node.constant(1, [], once="axes"))))
    if not axes and node.flag("noop_with_empty_axes"):
        return source
    axes = axes or list(range(len(source.shape)))
    return _reduced(node.builder, kind, source, axes, node.flag("keepdims", True))


def _sum(node: Node) -> Value:
    mean = _reduce(Mean, node)
    return scaled(node.builder, mean, node.source.places.size / mean.places.size)


def _reduced(
    builder: Builder,
    kind: type[Mean | MaxPool],
    value: Value,
    axes: Sequence[int],
    keep: bool = True,
) -> Value:
    """The axes to reduce become the rows, and the others the channels."""
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(value.shape))
    channels = math.prod(shape)
    rows = value.places.size // channels
    order = sorted(value.order, key=lambda axis: axis not in axes)
    places = value.places.transpose(order).reshape(1, 1, rows, channels)
    if kind is Mean and value.tensor.shape[::3] == (1, channels) and in_sequence(places):
        places = places.reshape(value.tensor.shape)
    window = {"height": Axis(1), "width": Axis(rows, rows)} if kind is MaxPool else {}
    source = builder.arranged(value.tensor, places)
    stored = (1, 1, 1, channels) if keep or window else (1, channels)
    output, places = builder.add(kind, [source], stored, **window), places_in(shape, tuple(order))
    return Value(output, places if keep else places.squeeze(tuple(axes)))


CONVERTERS: dict[str, Converter] = {
    "AveragePool": _average_pool,
    "GlobalAveragePool": partial(_global, Mean),
    "GlobalMaxPool": partial(_global, MaxPool),
    "MaxPool": _max_pool,
    "ReduceMax": partial(_reduce, MaxPool),
    "ReduceMean": partial(_reduce, Mean),
    "ReduceSum": _sum,
}
