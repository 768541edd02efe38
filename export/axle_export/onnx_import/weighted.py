"""Converters for convolutions and linear layers."""

import numpy as np

from axle_core.arrays import Array
from axle_export.graph import require
from axle_export.onnx_import.builder import Builder, Value
from axle_export.onnx_import.layout import channels_last, places_in
from axle_export.onnx_import.node import Converter, Node
from axle_export.onnx_import.views import padded
from axle_export.onnx_import.windows import slide, window_axes
from axle_export.operators.convolution import (
    Axis,
    Convolution,
    Dense,
    DepthwiseConvolution,
    GroupedConvolution,
    Weighted,
)
from axle_export.operators.layout import spread_places


def _convolution(node: Node) -> Value:
    weights, groups = node.weights(1), node.attribute("group", 1)
    axes, depth = window_axes(node, weights.shape[2:]), weights.shape[1]
    require(depth * groups == node.source.shape[1], "its weights do not fit its input's channels")
    kind: type[Weighted] = Convolution
    if groups > 1:
        kind = DepthwiseConvolution if depth == 1 else GroupedConvolution
    return _convolved(node, kind, node.source, axes, weights)


def _transposed_convolution(node: Node) -> Value:
    """A convolution with the kernel mirrored, over the input spread out with zeros."""
    weights, value = node.weights(1), node.source
    require(
        node.attribute("group", 1) == 1
        and node.attribute("auto_pad", b"NOTSET") == b"NOTSET"
        and not node.attribute("output_shape"),
        "groups and automatic padding are not supported",
    )
    given, axes = window_axes(node, weights.shape[2:]), []
    extras = node.attribute("output_padding", [0] * len(given))
    for number, (axis, extra) in enumerate(zip(given, extras, strict=True), start=2):
        before, after = axis.span - 1 - axis.before, axis.span - 1 - axis.after + extra
        require(min(before, after) >= 0, "its padding must be less than its kernel's span")
        value = _spread(node.builder, value, number, axis.stride)
        axes.append(Axis(value.shape[number], axis.kernel, 1, axis.dilation, before, after))
    weights = np.flip(weights.swapaxes(0, 1), tuple(range(2, weights.ndim)))
    return _convolved(node, Convolution, value, axes, weights)


def _spread(builder: Builder, value: Value, axis: int, stride: int) -> Value:
    """With `stride` - 1 zeros between neighbours."""
    if stride == 1:
        return value
    amounts = [[0, int(other == axis)] for other in range(len(value.shape))]
    places = spread_places(value.shape[axis], stride)
    return builder.gathered(padded(builder, value, amounts), axis, places)


def _convolved(
    node: Node, kind: type[Weighted], value: Value, axes: list[Axis], weights: Array
) -> Value:
    settings = {"weights": channels_last(weights), "bias": node.weights(2, np.zeros(len(weights)))}
    return slide(node.builder, kind, value, axes, len(weights), **settings)


def _dense(node: Node) -> Value:
    """Gemm, or MatMul, which is Gemm with its defaults and any number of leading axes."""
    source, weights = node.source, node.weights(1) * node.attribute("alpha", 1)
    require(weights.ndim == 2 and not node.flag("transA"), "only a linear layer is supported")
    weights = weights if node.flag("transB") else weights.T
    bias = node.weights(2, 0.0) * node.attribute("beta", 1)
    require(bias.shape in ((), (1,), (len(weights),), (1, len(weights))), "its bias varies by row")
    require(source.shape[-1:] == weights.shape[1:], "its weights do not fit its input")

    places = source.places.reshape(-1, weights.shape[1])
    if places.size == source.tensor.size and (found := _rows_and_columns(places)):
        # Reordering the weights saves moving the input, as after flattening a feature map.
        rows, columns = found
        places, weights = places_in(places.shape), weights[:, np.argsort(columns)]
    else:
        rows = np.arange(len(places))
    shape = (len(rows), len(weights))
    output = node.builder.add(
        Dense,
        [node.builder.arranged(source.tensor, places)],
        shape,
        height=Axis(1),
        width=Axis(len(rows)),
        weights=weights[:, None, None],
        bias=np.resize(bias, len(weights)),
    )
    return Value(output, places_in(shape)[rows].reshape(*source.shape[:-1], -1))


def _rows_and_columns(places: Array) -> tuple[Array, Array] | None:
    """Where each row and each column is stored, if the rows are stored whole and all alike."""
    rows, columns = np.divmod(places, places.shape[1])
    whole = (rows == rows[:, :1]).all() and (columns == columns[0]).all()
    return (rows[:, 0], columns[0]) if whole else None


CONVERTERS: dict[str, Converter] = {
    "Conv": _convolution,
    "ConvTranspose": _transposed_convolution,
    "Gemm": _dense,
    "MatMul": _dense,
}
