"""Read an int8 `.tflite`. Each field that bears on the result is either honoured or refused."""

import struct
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from axle_core.arrays import Array
from axle_core.errors import InputError
from axle_export.graph import (
    INT8_MAX,
    INT8_MIN,
    MAX_OPERATORS,
    Activation,
    Graph,
    Operator,
    Quantization,
    Rescaling,
    Tensor,
    UnsupportedError,
    refusal,
    require,
)
from axle_export.operators.convolution import Axis, Convolution, Dense
from axle_export.operators.elementwise import Unary
from axle_export.operators.layout import Pad, Reshape
from axle_export.operators.mean import ONLY_GLOBAL_MEAN, Mean
from axle_export.passes import fold_padding
from axle_export.tflite.builtins import FILE_IDENTIFIER, OPERATORS, SCHEMA_VERSION

MAX_FILE_BYTES = 32 << 20

# The schema's generated code checks nothing: damage shows as whatever Python raises.
DAMAGE = (struct.error, AttributeError, LookupError, OverflowError, TypeError, ValueError)


def _names(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if name.isupper()}


OPERATOR_NAMES = _names(schema.BuiltinOperator)
TYPE_NAMES = _names(schema.TensorType)
ACTIVATION_NAMES = _names(schema.ActivationFunctionType)


def load_tflite(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB. Use a smaller model.")
    return path.read_bytes()


def read_tflite(path: Path) -> Graph:
    return parse_tflite(load_tflite(path), str(path))


def parse_tflite(content: bytes, source: str) -> Graph:
    if content[4:8] != FILE_IDENTIFIER:
        raise InputError(f"{source} is not a TFLite file. Give a .tflite that a converter wrote.")
    try:
        return _Reader(schema.ModelT.InitFromPackedBuf(content, 0), source).graph()
    except UnsupportedError as error:
        raise refusal(source, [str(error)]) from error
    except DAMAGE as error:
        raise InputError(f"{source} is truncated or damaged. Convert or copy it again.") from error


class _Reader:
    def __init__(self, model: Any, source: str) -> None:
        require(model.version == SCHEMA_VERSION, f"schema version {model.version} is not known")
        require(len(model.subgraphs) == 1, "it has several subgraphs")
        self.model, self.subgraph, self.source = model, model.subgraphs[0], source
        self.records = dict(enumerate(self.subgraph.tensors))
        self.tensors: dict[int, Tensor] = {}

    def graph(self) -> Graph:
        require(len(self.subgraph.operators) <= MAX_OPERATORS, f"over {MAX_OPERATORS} operators")
        inputs = [self.tensor(index) for index in self.subgraph.inputs]
        operators, problems = [], []
        for record in self.subgraph.operators:
            code = self.model.operatorCodes[record.opcodeIndex]
            name = OPERATOR_NAMES.get(max(code.builtinCode, code.deprecatedBuiltinCode), "?")
            try:
                operators.append(self.operator(name, record))
            except UnsupportedError as error:
                problems.append(f"{self.name(record.outputs[0])} ({name}): {error}")
        if not problems:
            graph = Graph(inputs, [self.tensor(i) for i in self.subgraph.outputs], operators)
            _check_order(graph)
            if not (problems := fold_padding(graph)):
                return graph
        raise refusal(self.source, problems)

    def operator(self, name: str, record: Any) -> Operator:
        for index in record.outputs:
            self.data(index, "INT8")  # a float island is the likelier cause, so it is named first
        require(name in OPERATORS, "this operator is not supported")
        kind, indices, options = OPERATORS[name], list(record.inputs), record.builtinOptions
        (output,) = (self.tensor(index) for index in record.outputs)
        inputs, settings = [self.tensor(indices[0])], {}
        if issubclass(kind, Convolution):
            settings = self.weights(*indices[1:])
            settings |= (_dense if kind is Dense else _convolution)(inputs[0], settings, options)
        elif kind is Pad:
            settings = {"amounts": self.constant(indices[1], "INT32").astype(np.int64)}
        elif kind is Mean:
            rank = len(inputs[0].shape)
            axes = self.constant(indices[1], "INT32").ravel() % max(rank, 1)
            kept = [size for axis, size in enumerate(inputs[0].shape) if axis not in axes]
            require(
                rank - 1 not in axes and np.prod(kept) == inputs[0].channels,
                ONLY_GLOBAL_MEAN,
            )
        elif kind is not Reshape and not issubclass(kind, Unary):
            inputs.append(self.tensor(indices[1]))
        if issubclass(kind, Rescaling):
            activation = ACTIVATION_NAMES[getattr(options, "fusedActivationFunction", 0)]
            require(activation in Activation.__members__, f"fused {activation} is not supported")
            settings["activation"] = Activation[activation]
        operator = kind(inputs, output, **settings)
        operator.check_int8()
        return operator

    def weights(self, index: int, bias_index: int = -1) -> dict[str, Any]:
        weights = self.constant(index, "INT8")
        scales, zero_points = self.scales(index)
        require(not zero_points.any(), "its weights' zero point must be 0")
        by_output = self.records[index].quantization.quantizedDimension == 0
        require(
            len(scales) == 1 or (by_output and len(scales) == len(weights)),
            "its weights need one scale, or one for each output channel",
        )
        no_bias = np.zeros(len(weights), np.int32)
        bias = self.constant(bias_index, "INT32").ravel() if bias_index >= 0 else no_bias
        return {"weights": weights, "weight_scales": scales, "bias": bias}

    def tensor(self, index: int) -> Tensor:
        if index not in self.tensors:
            data = self.data(index, "INT8")
            scales, zero_points = self.scales(index)
            require(len(scales) == 1, f"{self.name(index)} has a scale for each channel")
            quantization = Quantization(float(scales[0]), int(zero_points[0]))
            self.tensors[index] = Tensor(
                self.name(index), self.shape(index), quantization, data, int(index)
            )
        return self.tensors[index]

    def constant(self, index: int, type_name: str) -> Array:
        data = self.data(index, type_name)
        if data is None:
            raise UnsupportedError(f"{self.name(index)} must be a constant")
        return data

    def data(self, index: int, type_name: str) -> Array | None:
        record = self.records[index]
        require(
            TYPE_NAMES[record.type] == type_name,
            f"{self.name(index)} is {TYPE_NAMES[record.type].lower()}, not {type_name.lower()}; "
            "convert the model to full int8, inputs and outputs included",
        )
        require(not record.sparsity and not record.isVariable, "sparse or variable tensors")
        content = self.model.buffers[record.buffer].data
        if content is None or not len(content):
            return None
        return np.frombuffer(content, type_name.lower()).reshape(self.shape(index))

    def scales(self, index: int) -> tuple[Array, Array]:
        record = self.records[index].quantization
        require(
            record and record.scale is not None and record.zeroPoint is not None,
            f"{self.name(index)} has no scale",
        )
        scales, zero_points = np.array(record.scale, np.float32), np.array(record.zeroPoint)
        require(
            ((scales > 1e-30) & (scales < 1e30)).all()
            and ((zero_points >= INT8_MIN) & (zero_points <= INT8_MAX)).all(),
            f"{self.name(index)} has a scale or zero point out of range",
        )
        return scales, zero_points

    def shape(self, index: int) -> tuple[int, ...]:
        shape = self.records[index].shape
        return () if shape is None else tuple(int(size) for size in shape)

    def name(self, index: int) -> str:
        name: bytes | None = self.records[index].name
        return name.decode(errors="replace") if name else f"tensor {index}"


def _convolution(source: Tensor, settings: dict[str, Any], options: Any) -> dict[str, Any]:
    _, height, width, _ = source.shape
    _, kernel_height, kernel_width, _ = settings["weights"].shape
    axes = {
        "height": Axis(height, kernel_height, options.strideH, options.dilationHFactor),
        "width": Axis(width, kernel_width, options.strideW, options.dilationWFactor),
    }
    require(
        all(0 < step < 2**15 for axis in axes.values() for step in (axis.stride, axis.span)),
        "its stride or dilation is out of range",
    )
    require(min(axis.dilation for axis in axes.values()) > 0, "its dilation must be positive")
    if options.padding == schema.Padding.SAME:
        return {name: axis.padded_same() for name, axis in axes.items()}
    return axes


def _dense(source: Tensor, settings: dict[str, Any], options: Any) -> dict[str, Any]:
    require(not getattr(options, "weightsFormat", 0), "shuffled weights are not supported")
    _, depth = settings["weights"].shape
    weights = settings["weights"][:, None, None]
    return {"weights": weights, "height": Axis(1), "width": Axis(source.size // depth)}


def _check_order(graph: Graph) -> None:
    require(graph.inputs and graph.outputs, "it has no input or no output")
    require(len(set(graph.inputs)) == len(graph.inputs), "it lists an input twice")
    require(all(tensor.data is None for tensor in graph.inputs), "an input is a constant")
    varying = set(graph.inputs)
    for op in graph.operators:
        require(
            all(tensor in varying or tensor.data is not None for tensor in op.inputs)
            and op.output not in varying
            and op.output.data is None,
            f"{op.output.name} is computed out of order",
        )
        require(varying.intersection(op.inputs), f"{op.output.name} depends on constants alone")
        varying.add(op.output)
    require(varying.issuperset(graph.outputs), "an output is never computed")
