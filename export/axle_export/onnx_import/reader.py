"""Read a float ONNX model into the graph."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx.helper import get_attribute_value
from onnx.numpy_helper import to_array

from axle_core.arrays import Array
from axle_export.graph import (
    MAX_OPERATORS,
    Graph,
    Operator,
    Tensor,
    UnsupportedError,
    refusal,
    require,
)
from axle_export.onnx_import.float_model import FloatModel, shape_of
from axle_export.onnx_import.layout import channels_last, channels_last_shape
from axle_export.operators import elementwise
from axle_export.operators.convolution import Axis, Convolution, Dense
from axle_export.operators.layout import Pad, Reshape
from axle_export.operators.mean import ONLY_GLOBAL_MEAN, Mean
from axle_export.passes import fold_padding, fuse_activations


def read_onnx(model: FloatModel) -> Graph:
    source = model.simplified()
    if len(source.node) > MAX_OPERATORS:
        raise refusal(model.path, [f"it has over {MAX_OPERATORS} operators"])
    values = _Values(source)
    operators, problems = [], []
    for proto in source.node:
        try:
            require(proto.op_type in CONVERTERS and not proto.domain, "this is not supported")
            operators += CONVERTERS[proto.op_type](_Node(proto, values))
        except UnsupportedError as error:
            problems.append(f"{proto.name or proto.output[0]} ({proto.op_type}): {error}")
    computed = {name for proto in source.node for name in proto.output}
    problems += [f"{out.name} is not computed" for out in source.output if out.name not in computed]
    if not problems:
        outputs = [values.tensor(output.name) for output in source.output]
        graph = Graph([values.tensor(model.input_name)], outputs, operators)
        fuse_activations(graph)
        if not (problems := fold_padding(graph)):
            return graph
    raise refusal(model.path, problems)


class _Values:
    """The named values of an ONNX graph."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.constants = {tensor.name: to_array(tensor) for tensor in graph.initializer}
        self.shapes = {
            v.name: shape_of(v) for v in (*graph.input, *graph.value_info, *graph.output)
        }
        self.tensors: dict[str, Tensor] = {}

    def shape(self, name: str) -> tuple[int, ...]:
        require(name in self.shapes, f"{name} must be computed from the input, in a fixed shape")
        require(len(self.shapes[name]) <= 4, f"{name} has more than four axes")
        return self.shapes[name]

    def tensor(self, name: str) -> Tensor:
        if name not in self.tensors:
            self.tensors[name] = Tensor(name, channels_last_shape(self.shape(name)))
        return self.tensors[name]


class _Node:
    def __init__(self, proto: onnx.NodeProto, values: _Values) -> None:
        self.names, self.values = list(proto.input), values
        self.attributes: dict[str, Any] = {a.name: get_attribute_value(a) for a in proto.attribute}
        self.output = values.tensor(proto.output[0])
        self.output_shape = values.shape(proto.output[0])

    @property
    def source(self) -> Tensor:
        return self.values.tensor(self.names[0])

    @property
    def source_shape(self) -> tuple[int, ...]:
        return self.values.shape(self.names[0])

    def constant(self, position: int, default: Any = None) -> Array:
        name = self.names[position] if position < len(self.names) else ""
        if not name and default is not None:
            return np.asarray(default)
        require(name in self.values.constants, f"its input {position} must be a constant")
        return self.values.constants[name]

    def literal(self, name: str, data: Array) -> Tensor:
        """A constant operand, broadcast by ONNX's rules and then laid out channels last."""
        data = data.reshape((1,) * (len(self.output_shape) - data.ndim) + data.shape)
        data = channels_last(data.astype(np.float32))
        return Tensor(f"{self.output.name}/{name}", data.shape, data=data)


def _elementwise(kind: type[elementwise.Elementwise], node: _Node) -> list[Operator]:
    require(len(node.names) == (1 if issubclass(kind, elementwise.Unary) else 2), "too many inputs")
    operands = []
    for position, name in enumerate(node.names):
        if name in node.values.constants:
            operands.append(node.literal(f"operand{position}", node.constant(position)))
        else:
            require(len(node.values.shape(name)) == len(node.output_shape), "inputs differ in rank")
            operands.append(node.values.tensor(name))
    return [kind(operands, node.output)]


def _negate(node: _Node) -> list[Operator]:
    """TFLM has no int8 NEG."""
    return [elementwise.Multiply([node.source, node.literal("sign", np.array(-1))], node.output)]


def _batch_norm(node: _Node) -> list[Operator]:
    """One that follows no convolution, and so could not be folded."""
    require(not node.attributes.get("training_mode"), "call model.eval() before the export")
    per_channel = (-1,) + (1,) * (len(node.output_shape) - 2)
    gain, offset, mean, variance = (node.constant(i).reshape(per_channel) for i in range(1, 5))
    gain = gain / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
    scaled = Tensor(f"{node.output.name}/scaled", node.output.shape)
    return [
        elementwise.Multiply([node.source, node.literal("gain", gain)], scaled),
        elementwise.Add([scaled, node.literal("offset", offset - mean * gain)], node.output),
    ]


def _convolution(node: _Node) -> list[Operator]:
    require(node.attributes.get("group", 1) == 1, "groups are not supported")
    weights, lengths = node.constant(1), node.source_shape[2:]
    ones, count = [1] * len(lengths), len(lengths)
    pads = node.attributes.get("pads", [0] * 2 * count)
    strides, dilations = (node.attributes.get(key, ones) for key in ("strides", "dilations"))
    settings = (lengths, weights.shape[2:], strides, dilations, pads[:count], pads[count:])
    axes = [Axis(*setting) for setting in zip(*settings, strict=True)]
    automatic = node.attributes.get("auto_pad", b"NOTSET")
    require(automatic != b"SAME_LOWER", "SAME_LOWER padding is not supported")
    if automatic == b"SAME_UPPER":
        axes = [axis.padded_same() for axis in axes]
    height, width = [Axis(1), *axes][-2:]
    bias = node.constant(2, np.zeros(len(weights)))
    return [
        Convolution(
            [node.source],
            node.output,
            height=height,
            width=width,
            weights=channels_last(weights),
            bias=bias,
        )
    ]


def _dense(node: _Node) -> list[Operator]:
    """Gemm, or MatMul, which is Gemm with its defaults."""
    weights = node.constant(1) * node.attributes.get("alpha", 1)
    require(
        len(node.source_shape) == weights.ndim == 2 and not node.attributes.get("transA"),
        "only a linear layer on [batch, features] is supported",
    )
    weights = weights if node.attributes.get("transB") else weights.T
    bias = node.constant(2, 0.0) * node.attributes.get("beta", 1)
    require(bias.size in (1, len(weights)), "its bias must be one value for each output")
    return [
        Dense(
            [node.source],
            node.output,
            height=Axis(1),
            width=Axis(node.source.rows),
            weights=weights[:, None, None],
            bias=np.resize(bias, len(weights)),
        )
    ]


def _mean(node: _Node) -> list[Operator]:
    rank = len(node.source_shape)
    positions = list(range(2, rank))
    axes = node.constant(1, node.attributes.get("axes", positions))
    require(
        positions and sorted(axes % rank) == positions,
        ONLY_GLOBAL_MEAN,
    )
    return [Mean([node.source], node.output)]


def _reshape(node: _Node) -> list[Operator]:
    places = np.arange(node.source.size).reshape(node.source_shape)
    before, after = channels_last(places), channels_last(places.reshape(node.output_shape))
    require((before.ravel() == after.ravel()).all(), "it mixes channels and positions")
    return [Reshape([node.source], node.output)]


def _pad(node: _Node) -> list[Operator]:
    zeros = node.attributes.get("mode", b"constant") == b"constant" and not node.constant(2, 0)
    require(zeros and len(node.names) < 4, "only padding with zeros, on all axes, is supported")
    batch, channels, *positions = node.constant(1).reshape(2, -1).T
    amounts = np.array([batch, *[(0, 0), *positions][-2:], channels])
    return [Pad([node.source], node.output, amounts=amounts)]


CONVERTERS: dict[str, Callable[[_Node], list[Operator]]] = {
    "Abs": partial(_elementwise, elementwise.Abs),
    "Add": partial(_elementwise, elementwise.Add),
    "BatchNormalization": _batch_norm,
    "Conv": _convolution,
    "Flatten": _reshape,
    "Gemm": _dense,
    "GlobalAveragePool": _mean,
    "Identity": _reshape,
    "MatMul": _dense,
    "Max": partial(_elementwise, elementwise.Maximum),
    "Min": partial(_elementwise, elementwise.Minimum),
    "Mul": partial(_elementwise, elementwise.Multiply),
    "Neg": _negate,
    "Pad": _pad,
    "ReduceMean": _mean,
    "Relu": partial(_elementwise, elementwise.Relu),
    "Reshape": _reshape,
    "Sigmoid": partial(_elementwise, elementwise.Logistic),
    "Squeeze": _reshape,
    "Sub": partial(_elementwise, elementwise.Subtract),
    "Unsqueeze": _reshape,
}
