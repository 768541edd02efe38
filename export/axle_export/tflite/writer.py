"""Write an int8 graph as a `.tflite`. The same graph gives the same bytes."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from axle_core.arrays import Array
from axle_export.graph import INT8_MAX, INT8_MIN, Activated, Graph, Operator, Tensor
from axle_export.operators.activations import LeakyRelu, Lookup
from axle_export.operators.convolution import Dense, DepthwiseConvolution, Weighted, Windowed
from axle_export.operators.layout import Concatenation, Gather, Pad, Reshape, Transpose
from axle_export.operators.mean import Mean
from axle_export.operators.pooling import AveragePool, MaxPool
from axle_export.operators.softmax import Softmax
from axle_export.tflite.builtins import (
    BUILTINS,
    FILE_IDENTIFIER,
    LOOKUP,
    PAD_WITH_VALUE,
    SCHEMA_VERSION,
    Builtin,
)


def write_tflite(graph: Graph) -> bytes:
    writer = _Writer()
    inputs = [writer.tensor(tensor) for tensor in graph.inputs]
    for op in graph.operators:
        writer.operator(op)
    subgraph = schema.SubGraphT(
        tensors=writer.tensors,
        inputs=inputs,
        outputs=[writer.tensor(tensor) for tensor in graph.outputs],
        operators=writer.operators,
        name="main",
    )
    model = schema.ModelT(
        version=SCHEMA_VERSION,
        operatorCodes=[_operator_code(builtin) for builtin in writer.builtins],
        subgraphs=[subgraph],
        description="axlenode",
        buffers=writer.buffers,
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=FILE_IDENTIFIER)
    return bytes(builder.Output())


class _Writer:
    def __init__(self) -> None:
        self.buffers = [schema.BufferT()]  # tensors without data point to the first
        self.tensors: list[Any] = []
        self.operators: list[Any] = []
        self.builtins: dict[Builtin, int] = {}
        self.indices: dict[Tensor, int] = {}

    def operator(self, op: Operator) -> None:
        if isinstance(op, Lookup):
            self.lookup(op)
            return
        inputs, options = self.arguments(op)
        if isinstance(op, Activated):
            activation = getattr(schema.ActivationFunctionType, op.activation.name)
            options["fusedActivationFunction"] = activation
        with_value = isinstance(op, Pad) and len(op.inputs) > 1
        builtin = PAD_WITH_VALUE if with_value else BUILTINS[type(op)]
        self.record(builtin, inputs, self.tensor(op.output), options)

    def record(
        self, builtin: Builtin, inputs: list[int], output: int, options: dict[str, Any]
    ) -> None:
        record = schema.OperatorT(
            opcodeIndex=self.builtins.setdefault(builtin, len(self.builtins)),
            inputs=inputs,
            outputs=[output],
        )
        if builtin.options:
            record.builtinOptionsType = getattr(schema.BuiltinOptions, builtin.options)
            record.builtinOptions = getattr(schema, builtin.options + "T")(**options)
        self.operators.append(record)

    def arguments(self, op: Operator) -> tuple[list[int], dict[str, Any]]:
        """The operator's inputs in the file, and its options."""
        name, inputs = op.output.name, [self.tensor(tensor) for tensor in op.inputs]
        options: dict[str, Any] = {}
        match op:
            case Dense():
                inputs += self.weights(op, op.weights[:, 0, 0])
                options["keepNumDims"] = len(op.output.shape) > 2
            case Windowed():
                return self.windowed(op)
            case Mean():
                rank = len(op.inputs[0].shape)
                inputs.append(self.integers(f"{name}/axes", np.arange(1, rank - 1)))
                options["keepDims"] = len(op.output.shape) == rank
            case Pad():
                inputs.insert(1, self.integers(f"{name}/amounts", op.amounts))
            case Reshape():
                inputs.append(self.integers(f"{name}/shape", np.array(op.output.shape)))
            case Transpose():
                inputs.append(self.integers(f"{name}/order", np.array(op.order)))
            case Gather():
                inputs.append(self.integers(f"{name}/indices", op.indices))
                options["axis"] = op.axis
            case Concatenation():
                options["axis"] = op.axis
            case LeakyRelu():
                options["alpha"] = op.slope
            case Softmax():
                options["beta"] = op.beta
        return inputs, options

    def windowed(self, op: Windowed) -> tuple[list[int], dict[str, Any]]:
        """TFLite knows only SAME padding and none. Any other takes an operator of its own."""
        same = op.height.is_same and op.width.is_same
        direct = same or (op.height.is_valid and op.width.is_valid)
        inputs = [self.tensor(op.inputs[0] if direct else self.padded(op))]
        options = {
            "padding": schema.Padding.SAME if same else schema.Padding.VALID,
            "strideH": op.height.stride,
            "strideW": op.width.stride,
        }
        if not isinstance(op, Weighted):
            options |= {"filterHeight": op.height.kernel, "filterWidth": op.width.kernel}
            return inputs, options
        options |= {"dilationHFactor": op.height.dilation, "dilationWFactor": op.width.dilation}
        by_output = 0
        if isinstance(op, DepthwiseConvolution):
            by_output, options["depthMultiplier"] = 3, len(op.weights) // op.groups
        return inputs + self.weights(op, op.weights, by_output), options

    def padded(self, op: Windowed) -> Tensor:
        assert not isinstance(op, AveragePool), "it would count the padding"
        name, source, axes = op.output.name, op.inputs[0], (op.height, op.width)
        amounts = np.array([(0, 0), *((axis.before, axis.after) for axis in axes), (0, 0)])
        shape = tuple((source.shape + amounts.sum(axis=1)).tolist())
        padded, inputs = Tensor(f"{name}/padded", shape, source.quantization), [source]
        if isinstance(op, MaxPool):
            inputs.append(Tensor(f"{name}/lowest", (1,), source.quantization, np.array([INT8_MIN])))
        self.operator(Pad(inputs, padded, amounts=amounts))
        return padded

    def lookup(self, op: Lookup) -> None:
        name, shape, (cast, add, gather) = op.output.name, op.output.shape, LOOKUP
        entries = op.run_int8(np.arange(INT8_MIN, INT8_MAX + 1))
        table = self.tensor(Tensor(f"{name}/table", entries.shape, op.output.int8, entries))
        offset = self.integers(f"{name}/offset", np.array([-INT8_MIN]))
        wide, index = (
            self.add(f"{name}/{part}", shape, "INT32", None) for part in ("wide", "index")
        )
        self.record(cast, [self.tensor(op.inputs[0])], wide, {})
        self.record(add, [wide, offset], index, {})
        self.record(gather, [table, index], self.tensor(op.output), {})

    def weights(self, op: Weighted, weights: Array, by_output: int = 0) -> list[int]:
        """`by_output` is the axis on which the file has the output channels."""
        assert op.weight_scales is not None
        name, scales = op.output.name, op.weight_scales.tolist()
        weights = weights.swapaxes(0, by_output)
        index = self.add(f"{name}/weights", weights.shape, "INT8", weights, scales)
        self.tensors[index].quantization.quantizedDimension = by_output
        bias_scales = [scale * op.inputs[0].int8.scale for scale in scales]
        return [index, self.add(f"{name}/bias", op.bias.shape, "INT32", op.bias, bias_scales)]

    def integers(self, name: str, values: Array) -> int:
        return self.add(name, values.shape, "INT32", values)

    def tensor(self, tensor: Tensor) -> int:
        if tensor not in self.indices:
            scale, zero_point = tensor.int8.scale, tensor.int8.zero_point
            self.indices[tensor] = self.add(
                tensor.name, tensor.shape, "INT8", tensor.data, [scale], zero_point
            )
        return self.indices[tensor]

    def add(
        self,
        name: str,
        shape: tuple[int, ...],
        type_name: str,
        data: Array | None,
        scales: Sequence[float] = (),
        zero_point: int = 0,
    ) -> int:
        record = schema.TensorT(
            name=name, shape=list(shape), type=getattr(schema.TensorType, type_name)
        )
        if data is not None:
            content = data.astype(type_name.lower()).tobytes()
            record.buffer = len(self.buffers)
            self.buffers.append(schema.BufferT(data=np.frombuffer(content, np.uint8)))
        if scales:
            record.quantization = schema.QuantizationParametersT(
                scale=list(scales), zeroPoint=[zero_point] * len(scales)
            )
        self.tensors.append(record)
        return len(self.tensors) - 1


def _operator_code(builtin: Builtin) -> Any:
    code = getattr(schema.BuiltinOperator, builtin.name)
    return schema.OperatorCodeT(
        builtinCode=code, deprecatedBuiltinCode=min(code, 127), version=builtin.version
    )
