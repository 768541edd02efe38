"""Spell out padding that PyTorch's exporters leave implied, and that ONNX Runtime trips over."""

from typing import Any

import numpy as np
import onnx
from onnx.helper import make_attribute, make_node
from onnx.numpy_helper import from_array

from axle_export.onnx_import.node import attribute

PADS_AS_INPUT_OPSET = 11
POOLS = ("AveragePool", "MaxPool")


def spell_out_padding(graph: onnx.GraphProto, opset: int) -> None:
    for index, node in reversed(list(enumerate(graph.node))):
        automatic = attribute(node, "auto_pad", b"NOTSET")
        if node.op_type == "Conv" and automatic == b"SAME_UPPER":
            _spell_out_same(node)
        elif node.op_type in POOLS and (automatic, attribute(node, "ceil_mode")) == (b"NOTSET", 1):
            counted = _spell_out_ceil_mode(node)
            if any(counted):
                graph.node.insert(index, _zeros_before(node, counted, graph, opset))


def _spell_out_same(node: onnx.NodeProto) -> None:
    """ONNX Runtime cannot dilate with automatic padding. At stride 1, any length gets the same."""
    dilations, kernel = attribute(node, "dilations"), attribute(node, "kernel_shape")
    if kernel and dilations and max(attribute(node, "strides", [1])) == 1:
        totals = [(size - 1) * step for size, step in zip(kernel, dilations, strict=True)]
        pads = [total // 2 for total in totals] + [total - total // 2 for total in totals]
        _set(node, auto_pad="NOTSET", pads=pads)


def _spell_out_ceil_mode(node: onnx.NodeProto) -> list[int]:
    """As more padding at the end. Returns the padding that an average must count as zeros.

    PyTorch drops a last window that would start in the padding. ONNX's shape inference keeps it.
    """
    kernel = np.array(attribute(node, "kernel_shape"))
    before, after = np.reshape(attribute(node, "pads", [0, 0] * len(kernel)), (2, -1))
    span = (kernel - 1) * attribute(node, "dilations", 1) + 1
    pads = np.r_[before, np.minimum(after + attribute(node, "strides", 1), span) - 1]
    counted = np.zeros_like(pads)
    if attribute(node, "count_include_pad") == 1:
        counted = np.r_[before, after]
        _set(node, count_include_pad=0)
    _set(node, ceil_mode=0, pads=(pads - counted).tolist())
    return list(counted.tolist())


def _zeros_before(
    node: onnx.NodeProto, amounts: list[int], graph: onnx.GraphProto, opset: int
) -> onnx.NodeProto:
    pads = np.pad(np.reshape(amounts, (2, -1)), [(0, 0), (2, 0)]).ravel().astype(np.int64)
    name = f"{node.output[0]}/padded"
    pad = make_node("Pad", node.input[:1], [name], name)
    if opset < PADS_AS_INPUT_OPSET:
        _set(pad, pads=pads.tolist())
    else:
        pad.input.append(f"{name}/amounts")
        graph.initializer.append(from_array(pads, pad.input[1]))
    node.input[0] = name
    return pad


def _set(node: onnx.NodeProto, **values: Any) -> None:
    for old in [given for given in node.attribute if given.name in values]:
        node.attribute.remove(old)
    node.attribute.extend(make_attribute(name, value) for name, value in values.items())
