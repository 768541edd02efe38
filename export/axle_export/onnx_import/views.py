"""Converters for nodes that only move values."""

import math

import numpy as np
from onnx import TensorProto

from axle_export.graph import check_shape, require
from axle_export.onnx_import.builder import Builder, Value
from axle_export.onnx_import.layout import channels_last_order, places_in
from axle_export.onnx_import.node import Converter, Node
from axle_export.operators.layout import Pad

REPEATING_MODES = ("reflect", "edge", "wrap")  # NumPy has the same names


def _dropout(node: Node) -> Value:
    require(not node.constant(2, False), "call model.eval() before the export")
    return node.source


def _cast(node: Node) -> Value:
    require(node.attribute("to") == TensorProto.FLOAT, "only float32 is supported")
    return node.source


def _reshape(node: Node) -> Value:
    source, sizes = node.source, node.constant(1).tolist()
    shape = [size or source.shape[axis] for axis, size in enumerate(sizes)]
    return source.viewed(source.places.reshape(shape))


def _flatten(node: Node) -> Value:
    source = node.source
    rows = math.prod(source.shape[: node.attribute("axis", 1)])
    return source.viewed(source.places.reshape(rows, -1))


def _squeeze(node: Node) -> Value:
    axes = node.constant(1, [], once="axes").tolist()
    return node.source.viewed(node.source.places.squeeze(tuple(axes) or None))


def _unsqueeze(node: Node) -> Value:
    axes = node.constant(1, once="axes").tolist()
    return node.source.viewed(np.expand_dims(node.source.places, axes))


def _transpose(node: Node) -> Value:
    return node.source.viewed(node.source.places.transpose(node.attribute("perm")))


def _expand(node: Node) -> Value:
    shape = np.broadcast_shapes(node.source.shape, node.constant(1).tolist())
    check_shape(shape)
    return node.source.viewed(np.broadcast_to(node.source.places, shape))


def _slice(node: Node) -> Value:
    value, starts, ends = (
        node.source,
        node.constant(1, once="starts"),
        node.constant(2, once="ends"),
    )
    axes = node.constant(3, range(len(starts)), once="axes")
    steps = node.constant(4, [1] * len(starts))
    for number, start, end, step in zip(axes, starts, ends, steps, strict=True):
        axis = node.axis(number)
        start = max(start, -value.shape[axis])  # ONNX clamps it even when it steps backwards
        value = node.builder.gathered(value, axis, np.arange(value.shape[axis])[start:end:step])
    return value


def _split(node: Node) -> list[Value]:
    axis, count = node.axis(node.attribute("axis", 0)), len(node.proto.output)
    places = np.arange(node.source.shape[axis])
    sizes = node.constant(1, [-(-len(places) // count)] * count, once="split")
    parts = np.split(places, np.cumsum(sizes)[:-1])
    return [node.builder.gathered(node.source, axis, part) for part in parts]


def _gather(node: Node) -> Value:
    source, axis, indices = node.source, node.axis(node.attribute("axis", 0)), node.constant(1)
    value = node.builder.gathered(source, axis, np.arange(source.shape[axis])[indices.ravel()])
    shape = (*source.shape[:axis], *indices.shape, *source.shape[axis + 1 :])
    return value.viewed(value.places.reshape(shape))


def _tile(node: Node) -> Value:
    value, repeats = node.source, node.constant(1).tolist()
    check_shape([length * count for length, count in zip(value.shape, repeats, strict=True)])
    for axis, count in enumerate(repeats):
        value = node.builder.gathered(value, axis, np.tile(np.arange(value.shape[axis]), count))
    return value


def _resize(node: Node) -> Value:
    """Like ONNX Runtime, it finds the places in float32."""
    value, keys = node.source, ("coordinate_transformation_mode", "nearest_mode")
    require(
        node.attribute("mode", b"nearest") == b"nearest"
        and [node.attribute(key) for key in keys] == [b"asymmetric", b"floor"]
        and node.attribute("keep_aspect_ratio_policy", b"stretch") == b"stretch"
        and node.attribute("axes") is None,
        "only PyTorch's mode 'nearest' is supported, from operator set 11 on",
    )
    lengths = np.array(value.shape, np.float32)
    if (scales := node.constant(2, [])).size:
        sizes = (lengths * scales).astype(int)
    else:
        scales = (sizes := node.constant(3)).astype(np.float32) / lengths
    check_shape(sizes.tolist())
    for axis, (size, scale) in enumerate(zip(sizes, scales, strict=True)):
        places = (np.arange(size, dtype=np.float32) / scale).astype(int)
        value = node.builder.gathered(value, axis, places.clip(None, value.shape[axis] - 1))
    return value


def _concatenate(node: Node) -> Value:
    values, axis = node.inputs, node.axis(node.attribute("axis"))
    if not all(v.tensor.size == v.places.size == v.shape[axis] for v in values):
        return node.builder.joined(values, axis)
    # Flattened feature maps are joined as they lie, which a linear layer can then take.
    whole = node.builder.joined([v.viewed(places_in((1, v.tensor.size))) for v in values], 1)
    starts = np.cumsum([0, *(value.tensor.size for value in values[:-1])])
    parts = [value.places + start for value, start in zip(values, starts, strict=True)]
    return whole.viewed(np.concatenate(parts, axis))


def _pad(node: Node) -> Value:
    value, mode = node.source, node.attribute("mode", b"constant").decode()
    require(mode in ("constant", *REPEATING_MODES), f"padding mode {mode} is not supported")
    amounts = np.zeros((len(value.shape), 2), np.int64)
    amounts[node.constant(3, range(len(amounts)))] = node.constant(1, once="pads").reshape(2, -1).T
    cuts, amounts = -amounts.clip(None, 0), amounts.clip(0)
    check_shape(
        [size + sum(ends) for size, ends in zip(value.shape, amounts.tolist(), strict=True)]
    )
    for axis, (length, (start, end)) in enumerate(zip(value.shape, cuts, strict=True)):
        kept = np.arange(start, max(start, length - end))
        if mode != "constant":
            require(not (start + end and amounts[axis].any()), f"it both crops and pads by {mode}")
            kept = np.pad(kept, amounts[axis], mode)
        value = node.builder.gathered(value, axis, kept)
    if mode != "constant":
        return value
    return padded(node.builder, value, amounts.tolist(), node.constant(2, 0, once="value").item())


def padded(builder: Builder, value: Value, amounts: list[list[int]], fill: float = 0) -> Value:
    """`amounts` is [axis, before and after]."""
    if not np.any(amounts):
        return value
    order = channels_last_order(len(value.shape))
    source = builder.stored(value, order)
    stored = np.array([[0, 0]] * (len(source.shape) - len(order)) + [amounts[a] for a in order])
    inputs = [source, builder.constant(np.array([fill])).tensor] if fill else [source]
    shape = tuple((source.shape + stored.sum(axis=1)).tolist())
    output = builder.add(Pad, inputs, shape, amounts=stored)
    return Value(output, places_in(np.add(value.shape, np.sum(amounts, axis=1)).tolist()))


CONVERTERS: dict[str, Converter] = {
    "Cast": _cast,
    "Concat": _concatenate,
    "Dropout": _dropout,
    "Expand": _expand,
    "Flatten": _flatten,
    "Gather": _gather,
    "Identity": lambda node: node.source,
    "Pad": _pad,
    "Reshape": _reshape,
    "Resize": _resize,
    "Slice": _slice,
    "Split": _split,
    "Squeeze": _squeeze,
    "Tile": _tile,
    "Transpose": _transpose,
    "Unsqueeze": _unsqueeze,
}
