"""From an operator of a `.tflite` to one of the graph, with the checks that TFLM makes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from axle_export.graph import (
    INT8_MIN,
    Activated,
    Activation,
    Operator,
    Tensor,
    require,
)
from axle_export.operators.activations import LeakyRelu, Lookup
from axle_export.operators.convolution import (
    Axis,
    Convolution,
    Dense,
    DepthwiseConvolution,
    GroupedConvolution,
)
from axle_export.operators.layout import (
    Pad,
    Reshape,
    Transpose,
    resized,
    spread_places,
)
from axle_export.operators.pooling import SHARED_SCALE, MaxPool
from axle_export.operators.softmax import Softmax
from axle_export.tflite import moves
from axle_export.tflite.builtins import LOOKUP, OPERATORS
from axle_export.tflite.layer import Layer
from axle_export.tflite.records import ABSENT, Records, names_of
from axle_export.tflite.shapes import FIX_THE_BATCH

ACTIVATION_NAMES = names_of(schema.ActivationFunctionType)
BIAS_SCALE_TOLERANCE = 0.02  # of the output's scale, as in TFLM
NO_BIAS = "TFLM crashes on a bias of index -1; give it zeros"
RESIZE_BY_NEAREST = 'resize with Resizing(interpolation="nearest")'
REASONS = {
    "BATCH_TO_SPACE_ND": f"for a dilated convolution, {FIX_THE_BATCH}",
    "DEQUANTIZE": "the converter left what follows in float, as it does ELU; use another layer",
    "FILL": f"TFLM needs a fixed size for it; {FIX_THE_BATCH}",
    "GELU": "TFLM has no GELU; use another activation, or export the float model as ONNX",
    "LOG_SOFTMAX": "this is not supported; end the model in a softmax, or before it",
    "RESIZE_BILINEAR": f"this is not supported; {RESIZE_BY_NEAREST}, or before the model",
    "SPACE_TO_BATCH_ND": f"for a dilated convolution, {FIX_THE_BATCH}",
    "TILE": f"TFLM has no TILE; in place of UpSampling2D, {RESIZE_BY_NEAREST}",
}


def read_operator(records: Records, record: Any) -> list[Operator]:
    name = records.operator_name(record)
    require(name in OPERATORS, REASONS.get(name, "this operator is not supported"))
    kind, builtin = OPERATORS[name]
    indices = [int(index) for index in record.inputs]
    require(
        len(indices) in builtin.inputs and len(record.outputs) in builtin.outputs,
        "it has the wrong number of inputs or outputs",
    )
    outputs, options = list(map(records.tensor, record.outputs)), records.options(record, builtin)
    layers = (Layer(records, name, kind, indices, outputs, output, options) for output in outputs)
    return [step for layer in layers for step in _steps(layer)]


def _steps(layer: Layer) -> list[Operator]:
    operator = READERS.get(layer.name, _plain)(layer)
    activation = ACTIVATION_NAMES[getattr(layer.options, "fusedActivationFunction", 0)]
    supported = Activation.__members__ if isinstance(operator, Activated) else ["NONE"]
    require(activation in supported, f"fused {activation} is not supported")
    if isinstance(operator, Activated):
        operator.activation = Activation[activation]
        operator.activation.check(layer.output.int8)
    for step in (steps := [*layer.earlier, operator]):
        step.check_int8()
    return steps


def is_lookup(records: Records, steps: Sequence[Any]) -> bool:
    return [records.operator_name(step) for step in steps] == [step.name for step in LOOKUP]


def read_lookup(records: Records, steps: Sequence[Any]) -> Lookup:
    _, add, gather = map(records.options, steps, LOOKUP)
    (first,), (cast, offset), (table, positions) = (step.inputs for step in steps)
    (wide,), (shifted,), (last,) = (step.outputs for step in steps)
    source, output, entries = (records.tensor(index) for index in (first, last, table))
    require(
        cast == wide != shifted == positions
        and all(records.data(index, "INT32") is None for index in (wide, shifted))
        and records.shape(wide) == records.shape(shifted) == source.shape
        and not any(records.has_scale(index) for index in (wide, offset, shifted))
        and records.constant(offset, "INT32").tolist() == [-INT8_MIN]
        and (add.fusedActivationFunction, gather.axis, gather.batchDims) == (0, 0, 0)
        and entries.shape == (256,),
        "CAST is supported only to index a table of 256 values",
    )
    results = output.int8.dequantize(records.constant(table, "INT8"))
    return Lookup(
        [source], output, function=lambda x: results[source.int8.quantize(x).astype(int) - INT8_MIN]
    )


def _plain(layer: Layer) -> Operator:
    return layer.kind(layer.inputs, layer.output)


def _binary(layer: Layer) -> Operator:
    shape = np.broadcast_shapes(*(tensor.shape for tensor in layer.inputs))
    return layer.kind([_repeated(layer, tensor, shape) for tensor in layer.inputs], layer.output)


def _repeated(layer: Layer, operand: Tensor, shape: tuple[int, ...]) -> Tensor:
    """The graph's operators repeat an operand over all rows, but not over just some axes."""
    if operand.rows in (1, math.prod(shape[:-1])):
        return operand
    shape = (*shape[:-1], operand.channels)
    if operand.data is not None:
        return layer.records.repeated(operand, shape, stored=shape)
    operand = layer.before(Reshape, operand, (*[1] * len(shape), *operand.shape)[-len(shape) :])
    for axis, size in enumerate(shape):
        operand = layer.gathered(operand, axis, np.arange(size) % operand.shape[axis])
    return operand


def _parametric_relu(layer: Layer) -> Operator:
    """Keras gives each value a slope of its own, and then each is a channel."""
    source, slopes = layer.inputs
    if slopes.rows == 1 or slopes.data is None:
        return _plain(layer)
    row = (1, source.size)
    slopes = layer.records.repeated(slopes, source.shape, stored=row)
    result = layer.records.part(layer.output, row, layer.output.int8)
    layer.earlier.append(layer.kind([layer.before(Reshape, source, row), slopes], result))
    return layer.giving(result, source.shape)


def _convolution(layer: Layer) -> Operator:
    _check_bias_type(layer)
    settings = layer.weights(rank=4)
    _, *kernel, depth = settings["weights"].shape
    kind = Convolution if depth == layer.source.channels else GroupedConvolution
    return kind([layer.source], layer.output, **settings, **layer.window(kernel))


def _depthwise(layer: Layer) -> Operator:
    require(layer.indices[2:] != [ABSENT], NO_BIAS)
    settings = layer.weights(rank=4, by_output=3)
    channels, *kernel, depth = settings["weights"].shape
    require(
        depth == 1 and channels == layer.source.channels * layer.options.depthMultiplier,
        "its depth multiplier does not fit its weights",
    )
    return DepthwiseConvolution([layer.source], layer.output, **settings, **layer.window(kernel))


def _transposed_convolution(layer: Layer) -> Operator:
    """A convolution with the kernel mirrored, over the input spread out with zeros."""
    _check_bias_type(layer)
    sizes, weights, source, *bias = layer.indices
    require(bias != [ABSENT], NO_BIAS)
    layer.records.data(sizes, "INT32")
    layer.indices = [source, weights, *bias]
    settings, spread = layer.weights(rank=4), layer.source
    settings["weights"] = np.flip(settings["weights"], (1, 2)).copy()
    window = layer.window(settings["weights"].shape[1:3], transposed=True)
    for number, (side, axis) in enumerate(window.items(), start=1):
        if axis.stride > 1:
            amounts = np.outer(np.arange(4) == number, [0, 1])
            shape = resized(spread.shape, number, axis.outputs + 1)
            spread = layer.before(Pad, spread, shape, amounts=amounts)
            spread = layer.gathered(spread, number, spread_places(axis.outputs, axis.stride))
        length = spread.shape[number]
        before, after = axis.kernel - 1 - axis.before, axis.length + axis.before - length
        settings[side] = Axis(length, axis.kernel, before=before, after=after)
    return Convolution([spread], layer.output, **settings)


def _dense(layer: Layer) -> Operator:
    require(not layer.options.weightsFormat, "shuffled weights are not supported")
    require(layer.output.shape, "its output has no axes")
    _check_bias_type(layer)
    settings, source, bias = layer.weights(rank=2), layer.source, layer.bias_index
    if len(scales := settings["weight_scales"]) == 1 and bias != ABSENT:
        given = layer.records.scales(bias)[0][0] if layer.records.has_scale(bias) else 0
        require(
            abs(float(given) - source.int8.scale * float(scales[0]))
            <= BIAS_SCALE_TOLERANCE * layer.output.int8.scale,
            "its bias's scale must be the product of its input's and its weights'",
        )
    weights = settings.pop("weights")[:, None, None]
    width = Axis(source.size // weights.shape[-1])
    return Dense([source], layer.output, height=Axis(1), width=width, weights=weights, **settings)


def _check_bias_type(layer: Layer) -> None:
    require(
        layer.options.quantizedBiasType in (0, schema.TensorType.INT32), "its bias is not int32"
    )


def _pool(layer: Layer) -> Operator:
    kernel = (layer.options.filterHeight, layer.options.filterWidth)
    return layer.kind(layer.inputs, layer.output, **layer.window(kernel))


def _reduction(layer: Layer) -> Operator:
    """The axes to reduce become the rows, and the others the channels."""
    source, shape = layer.source, layer.source.shape
    axes = sorted({layer.axis(number) for number in np.unique(layer.integers())})
    rows = math.prod(shape[axis] for axis in axes)
    channels = source.size // rows
    order = (*axes, *(axis for axis in range(len(shape)) if axis not in axes))
    moving = [axis for axis in order if shape[axis] > 1]
    if moving != sorted(moving):
        source = layer.before(Transpose, source, tuple(shape[axis] for axis in order), order=order)
    elif layer.kind is not MaxPool and channels == source.channels == layer.output.channels:
        return layer.kind([source], layer.output)
    source = layer.before(Reshape, source, (1, 1, rows, channels))
    settings: dict[str, Any] = {"scale": layer.output.int8}
    if layer.kind is MaxPool:
        require(source.int8 == layer.output.int8, SHARED_SCALE)
        settings |= {"height": Axis(1), "width": Axis(rows, rows)}
    result = layer.before(layer.kind, source, (1, 1, 1, channels), **settings)
    return Reshape([result], layer.output)


READERS: dict[str, Callable[[Layer], Operator]] = {
    **moves.READERS,
    **dict.fromkeys(("ADD", "MAXIMUM", "MINIMUM", "MUL", "SUB"), _binary),
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D"), _pool),
    **dict.fromkeys(("MEAN", "REDUCE_MAX", "SUM"), _reduction),
    "CONV_2D": _convolution,
    "DEPTHWISE_CONV_2D": _depthwise,
    "FULLY_CONNECTED": _dense,
    "LEAKY_RELU": lambda layer: LeakyRelu(layer.inputs, layer.output, slope=layer.options.alpha),
    "PRELU": _parametric_relu,
    "SOFTMAX": lambda layer: Softmax(layer.inputs, layer.output, beta=layer.options.beta),
    "TRANSPOSE_CONV": _transposed_convolution,
}
