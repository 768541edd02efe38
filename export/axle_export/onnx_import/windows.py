"""What convolutions and pools share: a window that slides over one or two axes."""

from collections.abc import Sequence
from typing import Any

from axle_export.graph import require
from axle_export.onnx_import.builder import Builder, Value
from axle_export.onnx_import.layout import channels_last_shape, places_in
from axle_export.onnx_import.node import Node
from axle_export.operators.convolution import Axis, Windowed


def window_axes(node: Node, kernel: Sequence[int]) -> list[Axis]:
    lengths = node.source.shape[2:]
    count = len(lengths)
    require(count in (1, 2), "it must work on [batch, channels] and one or two more axes")
    pads = node.attribute("pads", [0] * 2 * count)
    strides, dilations = (node.attribute(key, [1] * count) for key in ("strides", "dilations"))
    require(min(strides) > 0, "its stride must be positive")
    settings = (lengths, kernel, strides, dilations, pads[:count], pads[count:])
    axes = [Axis(*setting) for setting in zip(*settings, strict=True)]
    same = [axis.padded_same() for axis in axes]
    return {
        b"SAME_UPPER": same,
        b"SAME_LOWER": [axis._replace(before=axis.after, after=axis.before) for axis in same],
        b"VALID": [axis._replace(before=0, after=0) for axis in axes],
    }.get(node.attribute("auto_pad"), axes)


def slide(
    builder: Builder,
    kind: type[Windowed],
    value: Value,
    axes: Sequence[Axis],
    channels: int | None = None,
    **settings: Any,
) -> Value:
    require(value.shape[0] == 1, "its batch must stay 1")
    shape = (1, channels or value.shape[1], *(axis.outputs for axis in axes))
    height, width = [Axis(1), *axes][-2:]
    inputs, stored = [builder.channels_last(value)], channels_last_shape(shape)
    output = builder.add(kind, inputs, stored, height=height, width=width, **settings)
    return Value(output, places_in(shape))
