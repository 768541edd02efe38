"""Converters for activations, and for arithmetic between values at the same place."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy import special

from axle_core.arrays import Array
from axle_export.graph import Operator, check_shape, require
from axle_export.onnx_import.builder import Builder, Value
from axle_export.onnx_import.layout import channels_last_shape, order_of, places_in
from axle_export.onnx_import.node import Converter, Node
from axle_export.operators import activations
from axle_export.operators.elementwise import (
    Abs,
    Add,
    Logistic,
    Maximum,
    Minimum,
    Multiply,
    Relu,
    Subtract,
    Tanh,
)
from axle_export.operators.softmax import Softmax

SOFTMAX_BY_AXIS_OPSET = 13


def combined(builder: Builder, kind: type[Operator], *operands: Value) -> Value:
    """It works in the layout of an operand that has the result's shape, so that this stays put."""
    shape = np.broadcast_shapes(*(operand.shape for operand in operands))
    check_shape(shape)
    whole = [v for v in operands if v.tensor.data is None and v.tensor.size == math.prod(shape)]
    if not whole:
        stored, places = channels_last_shape(shape), places_in(shape)
    else:
        order, places = order_of(whole[0].places), whole[0].places.reshape(shape)
        stored = (whole[0].tensor if order is None else builder.stored(whole[0], order)).shape
    inputs = [builder.arranged(v.tensor, _aligned(v.places, places, stored)) for v in operands]
    return Value(builder.add(kind, inputs, stored), places)


def _aligned(operand: Array, result: Array, stored: tuple[int, ...]) -> Array:
    """The operand's place for each stored result, in one row or one channel if those are alike."""
    spread = np.empty(result.size, np.int32)
    spread[result] = operand
    spread = spread.reshape(stored)
    for first in (spread[(slice(1),) * (len(stored) - 1)], spread[..., :1]):
        if (spread == first).all():
            spread = spread[tuple(map(slice, first.shape))]
    return spread


def _mapped(builder: Builder, kind: type[Operator], x: Value, **settings: Any) -> Value:
    return Value(builder.add(kind, [x.tensor], x.tensor.shape, **settings), x.places)


def _unary(kind: type[Operator], node: Node, **settings: Any) -> Value:
    return _mapped(node.builder, kind, node.source, **settings)


def _lookup(function: Callable[[Array], Array], node: Node) -> Value:
    return _unary(activations.Lookup, node, function=function)


def _pairwise(kind: type[Operator], node: Node) -> Value:
    return reduce(partial(combined, node.builder, kind), node.inputs)


def scaled(builder: Builder, value: Value, factor: Array | float) -> Value:
    return combined(builder, Multiply, value, builder.constant(factor))


def _divide(node: Node) -> Value:
    require(node.proto.input[1] in node.constants, "only division by a constant is supported")
    return scaled(node.builder, node.source, 1 / node.constant(1))


def _batch_norm(node: Node) -> Value:
    """One that follows no convolution, and so could not be folded."""
    training = node.flag("training_mode") or any(node.proto.output[1:])
    require(not training, "call model.eval() before the export")
    per_channel = (-1,) + (1,) * (len(node.source.shape) - 2)
    gain, offset, mean, variance = (node.constant(i).reshape(per_channel) for i in range(1, 5))
    gain = gain / np.sqrt(variance + node.attribute("epsilon", 1e-5))
    product = scaled(node.builder, node.source, gain)
    return combined(node.builder, Add, product, node.builder.constant(offset - mean * gain))


def _soft_threshold(node: Node) -> Value:
    """relu(x - t) - relu(-t - x), in which t keeps a finer scale than x."""
    builder, (x, threshold) = node.builder, node.inputs
    if (fixed := node.constants.get(node.proto.input[1])) is None:
        floor = scaled(builder, threshold, -1)
    else:
        floor = builder.constant(-fixed)
    arms = (combined(builder, Subtract, *pair) for pair in ((x, threshold), (floor, x)))
    return combined(builder, Subtract, *(_mapped(builder, Relu, arm) for arm in arms))


def _clip(node: Node) -> Value:
    low, high = node.constant(1, -math.inf, once="min"), node.constant(2, math.inf, once="max")
    clamp = activations.Clamp(low.item(), high.item())
    return _unary(Relu, node) if clamp == activations.Clamp(0, math.inf) else _lookup(clamp, node)


def _leaky_relu(node: Node) -> Value:
    return _unary(activations.LeakyRelu, node, slope=node.attribute("alpha", 0.01))


def _parametric_relu(node: Node) -> Value:
    if (slopes := node.weights(1)).size == 1:
        return _unary(activations.LeakyRelu, node, slope=slopes.item())
    source, sizes = node.source, slopes.shape[::-1]
    varying = [len(source.shape) - 1 - back for back, size in enumerate(sizes) if size > 1]
    require(len(varying) == 1, "it needs one slope, or one for each channel")
    order = _with_last(source, varying[0])
    inputs = [node.builder.stored(source, order), node.builder.constant(slopes.ravel()).tensor]
    output = node.builder.add(activations.ParametricRelu, inputs, inputs[0].shape)
    return Value(output, places_in(source.shape, order))


def _softmax(node: Node) -> Value:
    by_axis, source = node.opset >= SOFTMAX_BY_AXIS_OPSET, node.source
    axis = node.axis(node.attribute("axis", -1 if by_axis else 1))
    require(by_axis or axis == len(source.shape) - 1, "export it with operator set 13 or later")
    order = _with_last(source, axis)
    tensor = node.builder.stored(source, order)
    return Value(node.builder.add(Softmax, [tensor], tensor.shape), places_in(source.shape, order))


def _with_last(value: Value, axis: int) -> tuple[int, ...]:
    return (*(other for other in value.order if other != axis), axis)


def _elu(node: Node) -> Value:
    if (alpha := node.attribute("alpha", 1)) == 1:
        return _unary(activations.Elu, node)
    return _lookup(partial(_bent, alpha=alpha), node)


def _selu(node: Node) -> Value:
    alpha, gamma = node.attribute("alpha", 1.6732632), node.attribute("gamma", 1.050701)
    return _lookup(lambda x: gamma * _bent(x, alpha), node)


def _celu(node: Node) -> Value:
    alpha = node.attribute("alpha", 1)
    return _lookup(lambda x: alpha * _bent(x / alpha, 1), node)


def _bent(x: Array, alpha: float) -> Array:
    return np.where(x < 0, alpha * np.expm1(x.clip(None, 0)), x)


def _power(node: Node) -> Value:
    exponent = node.constant(1)
    require(
        exponent.size == 1 and exponent.item() in (1, 2, 3, 4), "its exponent must be 1, 2, 3 or 4"
    )
    return _lookup(lambda x: x ** int(exponent.item()), node)


def _gelu(node: Node) -> Value:
    if node.attribute("approximate") != b"tanh":
        return _lookup(lambda x: x * special.ndtr(x), node)
    gain = math.sqrt(8 / math.pi)
    return _lookup(lambda x: x * special.expit(gain * (x + 0.044715 * x**3)), node)


def _hard_sigmoid(node: Node) -> Value:
    alpha, beta = node.attribute("alpha", 0.2), node.attribute("beta", 0.5)
    return _lookup(lambda x: (alpha * x + beta).clip(0, 1), node)


CONVERTERS: dict[str, Converter] = {
    "Abs": partial(_unary, Abs),
    "Add": partial(_pairwise, Add),
    "BatchNormalization": _batch_norm,
    "Celu": _celu,
    "Clip": _clip,
    "Div": _divide,
    "Elu": _elu,
    "Erf": partial(_lookup, special.erf),
    "Gelu": _gelu,
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": partial(_unary, activations.HardSwish),
    "LeakyRelu": _leaky_relu,
    "Max": partial(_pairwise, Maximum),
    "Min": partial(_pairwise, Minimum),
    "Mul": partial(_pairwise, Multiply),
    "Neg": lambda node: scaled(node.builder, node.source, -1),  # TFLM has no int8 NEG
    "Pow": _power,
    "PRelu": _parametric_relu,
    "Relu": partial(_unary, Relu),
    "Selu": _selu,
    "Sigmoid": partial(_unary, Logistic),
    "SoftThreshold": _soft_threshold,
    "Softmax": _softmax,
    "Softplus": partial(_lookup, partial(np.logaddexp, 0)),
    "Sub": partial(_pairwise, Subtract),
    "Sum": partial(_pairwise, Add),
    "Tanh": partial(_unary, Tanh),
}
