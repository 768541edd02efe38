"""From an operator of a `.tflite` to one of the graph, with the checks that TFLM makes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from axle_core.arrays import Array
from axle_export.graph import (
    INT8_MIN,
    Activated,
    Activation,
    Operator,
    Quantization,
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
    MAX_RANK,
    Concatenation,
    Gather,
    Pad,
    Reshape,
    Transpose,
    resized,
)
from axle_export.operators.mean import Mean
from axle_export.operators.pooling import SHARED_SCALE, AveragePool, MaxPool
from axle_export.operators.softmax import Softmax
from axle_export.tflite.builtins import LOOKUP, OPERATORS
from axle_export.tflite.records import ABSENT, Records, names_of
from axle_export.tflite.shapes import FIX_THE_BATCH

ACTIVATION_NAMES = names_of(schema.ActivationFunctionType)
BIAS_SCALE_TOLERANCE = 0.02  # of the output's scale, as in TFLM
REASONS = {
    "BATCH_TO_SPACE_ND": f"for a dilated convolution, {FIX_THE_BATCH}",
    "DEQUANTIZE": "the converter left what follows in float, as it does ELU; use another layer",
    "SPACE_TO_BATCH_ND": f"for a dilated convolution, {FIX_THE_BATCH}",
}


def read_operator(records: Records, record: Any) -> list[Operator]:
    name = records.operator_name(record)
    require(name in OPERATORS, REASONS.get(name, "this operator is not supported"))
    kind, builtin = OPERATORS[name]
    indices = [int(index) for index in record.inputs]
    require(
        len(indices) in builtin.inputs and len(record.outputs) == 1,
        "it has the wrong number of inputs or outputs",
    )
    output, options = records.tensor(record.outputs[0]), records.options(record, builtin)
    layer = _Layer(records, name, kind, indices, output, options)
    operator = (IN_STEPS.get(name) or READERS.get(kind, _plain))(layer)
    activation = ACTIVATION_NAMES[getattr(options, "fusedActivationFunction", 0)]
    supported = Activation.__members__ if isinstance(operator, Activated) else ["NONE"]
    require(activation in supported, f"fused {activation} is not supported")
    if isinstance(operator, Activated):
        operator.activation = Activation[activation]
        operator.activation.check(output.int8)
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


@dataclass
class _Layer:
    records: Records
    name: str
    kind: type[Operator]
    indices: list[int]
    output: Tensor
    options: Any
    earlier: list[Operator] = field(default_factory=list)
    """For a layer that takes several of the graph's operators: all but the last."""

    @property
    def source(self) -> Tensor:
        return self.records.tensor(self.indices[0])

    @property
    def inputs(self) -> list[Tensor]:
        return [self.records.tensor(index) for index in self.indices]

    def before(
        self,
        kind: type[Operator],
        source: Tensor,
        shape: tuple[int, ...],
        scale: Quantization | None = None,
        **settings: Any,
    ) -> Tensor:
        """The result of an earlier step, by default on its input's scale."""
        result = self.records.part(self.output, shape, scale or source.int8)
        self.earlier.append(kind([source], result, **settings))
        return result

    def integers(self, position: int = 1) -> Array:
        return self.records.constant(self.indices[position], "INT32").astype(np.int64)

    def axis(self, number: int, rank: int | None = None) -> int:
        rank = len(self.source.shape) if rank is None else rank
        require(-rank <= number < rank, f"its input has no axis {number}")
        return int(number % rank)

    def window(self, kernel: Sequence[int]) -> dict[str, Any]:
        options, shape = self.options, self.source.shape
        require(len(shape) == 4, "its input must have four axes")
        require(options.padding in (schema.Padding.SAME, schema.Padding.VALID), "unknown padding")
        strides = (options.strideH, options.strideW)
        require(min(strides) > 0, "its stride must be positive")
        dilations = [getattr(options, f"dilation{side}Factor", 1) for side in "HW"]
        axes = list(map(Axis, shape[1:3], kernel, strides, dilations))
        if options.padding == schema.Padding.SAME:
            axes = [axis.padded_same() for axis in axes]
        require(
            self.output.shape[:-1] == (1, *(axis.outputs for axis in axes)),
            "its output must be a batch of one, of the size that its kernel and padding give",
        )
        return dict(zip(("height", "width"), axes, strict=True))

    def weights(self, rank: int, by_output: int = 0) -> dict[str, Any]:
        """With the output channels moved to the front, from the axis `by_output`."""
        records, index = self.records, self.indices[1]
        weights = records.constant(index, "INT8")
        require(weights.ndim == rank, f"its weights must have {rank} axes")
        weights = np.ascontiguousarray(weights.swapaxes(0, by_output))
        scales, zero_points = records.scales(index)
        require(not zero_points.any(), "its weights' zero point must be 0")
        axis = records.records[index].quantization.quantizedDimension
        require(
            len(scales) == 1 or (axis, len(scales)) == (by_output, len(weights)),
            "its weights need one scale, or one for each output channel",
        )
        bias = np.zeros(len(weights), np.int32)
        if self.bias_index != ABSENT:
            bias = records.constant(self.bias_index, "INT32").ravel()
        return {"weights": weights, "weight_scales": scales, "bias": bias}

    @property
    def bias_index(self) -> int:
        return self.indices[2] if len(self.indices) > 2 else ABSENT


def _plain(layer: _Layer) -> Operator:
    return layer.kind(layer.inputs, layer.output)


def _convolution(layer: _Layer) -> Operator:
    _check_bias_type(layer)
    settings = layer.weights(rank=4)
    _, *kernel, depth = settings["weights"].shape
    kind = Convolution if depth == layer.source.channels else GroupedConvolution
    return kind([layer.source], layer.output, **settings, **layer.window(kernel))


def _depthwise(layer: _Layer) -> Operator:
    require(layer.indices[2:] != [ABSENT], "TFLM crashes on a bias of index -1; give it zeros")
    settings = layer.weights(rank=4, by_output=3)
    channels, *kernel, depth = settings["weights"].shape
    require(
        depth == 1 and channels == layer.source.channels * layer.options.depthMultiplier,
        "its depth multiplier does not fit its weights",
    )
    return DepthwiseConvolution([layer.source], layer.output, **settings, **layer.window(kernel))


def _dense(layer: _Layer) -> Operator:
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


def _check_bias_type(layer: _Layer) -> None:
    require(
        layer.options.quantizedBiasType in (0, schema.TensorType.INT32), "its bias is not int32"
    )


def _pool(layer: _Layer) -> Operator:
    kernel = (layer.options.filterHeight, layer.options.filterWidth)
    return layer.kind(layer.inputs, layer.output, **layer.window(kernel))


def _reduction(layer: _Layer) -> Operator:
    """The axes to reduce become the rows, and the others the channels."""
    source, shape = layer.source, layer.source.shape
    axes = sorted({layer.axis(number) for number in np.unique(layer.integers())})
    rows = math.prod(shape[axis] for axis in axes)
    channels = source.size // rows
    order = (*axes, *(axis for axis in range(len(shape)) if axis not in axes))
    moving = [axis for axis in order if shape[axis] > 1]
    if moving != sorted(moving):
        source = layer.before(Transpose, source, tuple(shape[axis] for axis in order), order=order)
    elif layer.kind is Mean and channels == source.channels == layer.output.channels:
        return Mean([source], layer.output)
    source = layer.before(Reshape, source, (1, 1, rows, channels))
    settings: dict[str, Any] = {"scale": layer.output.int8}
    if layer.kind is MaxPool:
        require(source.int8 == layer.output.int8, SHARED_SCALE)
        settings |= {"height": Axis(1), "width": Axis(rows, rows)}
    result = layer.before(layer.kind, source, (1, 1, 1, channels), **settings)
    return Reshape([result], layer.output)


def _slice(layer: _Layer) -> Operator:
    options, source, kept = layer.options, layer.source, []
    bounds = [layer.integers(position) for position in (1, 2, 3)]
    require(
        len(source.shape) <= MAX_RANK
        and all(bound.shape == (len(source.shape),) for bound in bounds)
        and bounds[2].all()
        and not (options.ellipsisMask or options.newAxisMask or options.offset),
        f"TFLM needs a start, an end and a step for each of up to {MAX_RANK} axes",
    )
    for axis, (length, start, end, step) in enumerate(zip(source.shape, *bounds, strict=True)):
        start = None if options.beginMask >> axis & 1 else start
        end = None if options.endMask >> axis & 1 else end
        if options.shrinkAxisMask >> axis & 1:
            require(step > 0, "TFLM cannot drop an axis backwards")
            indices = np.arange(length)[start:][:1]
        else:
            indices = np.arange(length)[start:end:step]
            kept.append(len(indices))
        if indices.tolist() != list(range(length)):
            shape = resized(source.shape, axis, len(indices))
            source = layer.before(Gather, source, shape, axis=axis, indices=indices)
    require(tuple(kept) == layer.output.shape, "its bounds do not fit its output's shape")
    return Reshape([source], layer.output)


def _reshape(layer: _Layer) -> Operator:
    """TFLM takes a RESHAPE's shape from its output, but checks those of the other two."""
    shape = list(layer.source.shape)
    if layer.name == "EXPAND_DIMS":
        numbers = layer.integers()
        require(numbers.size == 1 >= numbers.ndim, "it needs one axis")
        shape.insert(layer.axis(numbers.item(), len(shape) + 1), 1)
    elif layer.name == "SQUEEZE":
        given = layer.options.squeezeDims
        numbers = np.asarray([] if given is None else given)
        require(len(numbers) <= len(shape), "it lists more axes than its input has")
        axes = [layer.axis(number) for number in numbers] or range(len(shape))
        require(all(shape[number] == 1 for number in numbers), "it drops an axis that is not 1")
        shape = [size for axis, size in enumerate(shape) if size > 1 or axis not in axes]
    else:
        known = [ABSENT, *layer.records.records]
        require(layer.indices[-1] in known, "its shape is not among the file's tensors")
        shape = list(layer.output.shape)
    require(tuple(shape) == layer.output.shape, "its axes do not fit its output's shape")
    return Reshape([layer.source], layer.output)


def _pad(layer: _Layer) -> Operator:
    inputs = [layer.source, *map(layer.records.tensor, layer.indices[2:])]
    return Pad(inputs, layer.output, amounts=layer.integers())


def _concatenation(layer: _Layer) -> Operator:
    return Concatenation(layer.inputs, layer.output, axis=layer.axis(layer.options.axis))


def _gather(layer: _Layer) -> Operator:
    require(not layer.options.batchDims, "batch axes are not supported")
    axis = layer.axis(layer.options.axis)
    return Gather([layer.source], layer.output, axis=axis, indices=layer.integers())


def _transpose(layer: _Layer) -> Operator:
    require(layer.integers().ndim == 1, "its order must be a list")
    return Transpose([layer.source], layer.output, order=tuple(layer.integers().tolist()))


READERS: dict[type[Operator], Callable[[_Layer], Operator]] = {
    AveragePool: _pool,
    Concatenation: _concatenation,
    Convolution: _convolution,
    Dense: _dense,
    DepthwiseConvolution: _depthwise,
    Gather: _gather,
    LeakyRelu: lambda layer: LeakyRelu(layer.inputs, layer.output, slope=layer.options.alpha),
    MaxPool: _pool,
    Pad: _pad,
    Reshape: _reshape,
    Softmax: lambda layer: Softmax(layer.inputs, layer.output, beta=layer.options.beta),
    Transpose: _transpose,
}
IN_STEPS = {"MEAN": _reduction, "REDUCE_MAX": _reduction, "STRIDED_SLICE": _slice}
