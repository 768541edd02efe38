"""Write an int8 graph as a `.tflite`. The same graph gives the same bytes."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from axle_core.arrays import Array
from axle_export.graph import Graph, Operator, Rescaling, Tensor
from axle_export.operators.convolution import Convolution, Dense
from axle_export.operators.layout import Pad, Reshape
from axle_export.operators.mean import Mean
from axle_export.tflite.builtins import BUILTINS, FILE_IDENTIFIER, SCHEMA_VERSION, Builtin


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
        builtin, name = BUILTINS[type(op)], op.output.name
        inputs = [self.tensor(tensor) for tensor in op.inputs]
        options: dict[str, Any] = {}
        if isinstance(op, Dense):
            inputs += self.weights(op, op.weights[:, 0, 0])
            options["keepNumDims"] = len(op.output.shape) > 2
        elif isinstance(op, Convolution):
            inputs, options = self.convolution(op)
        elif isinstance(op, Pad):
            inputs.append(self.integers(f"{name}/amounts", op.amounts))
        elif isinstance(op, Reshape):
            inputs.append(self.integers(f"{name}/shape", np.array(op.output.shape)))
        if isinstance(op, Mean):
            rank = len(op.inputs[0].shape)
            inputs.append(self.integers(f"{name}/axes", np.arange(1, rank - 1)))
            options["keepDims"] = len(op.output.shape) == rank
        elif isinstance(op, Rescaling):
            activation = getattr(schema.ActivationFunctionType, op.activation.name)
            options["fusedActivationFunction"] = activation
        record = schema.OperatorT(
            opcodeIndex=self.builtins.setdefault(builtin, len(self.builtins)),
            inputs=inputs,
            outputs=[self.tensor(op.output)],
        )
        if builtin.options:
            record.builtinOptionsType = getattr(schema.BuiltinOptions, builtin.options)
            record.builtinOptions = getattr(schema, builtin.options + "T")(**options)
        self.operators.append(record)

    def convolution(self, op: Convolution) -> tuple[list[int], dict[str, Any]]:
        """TFLite knows only SAME padding and none. Any other takes an operator of its own."""
        source, axes = op.inputs[0], (op.height, op.width)
        same = all(
            (axis.before, axis.outputs) == (axis.padded_same().before, axis.padded_same().outputs)
            for axis in axes
        )
        amounts = np.array([(0, 0), *((axis.before, axis.after) for axis in axes), (0, 0)])
        if amounts.any() and not same:
            shape = tuple((source.shape + amounts.sum(axis=1)).tolist())
            padded = Tensor(f"{op.output.name}/padded", shape, source.quantization)
            self.operator(Pad([source], padded, amounts=amounts))
            source = padded
        return [self.tensor(source), *self.weights(op, op.weights)], {
            "padding": schema.Padding.SAME if same else schema.Padding.VALID,
            "strideH": op.height.stride,
            "strideW": op.width.stride,
            "dilationHFactor": op.height.dilation,
            "dilationWFactor": op.width.dilation,
        }

    def weights(self, op: Convolution, weights: Array) -> list[int]:
        assert op.weight_scales is not None
        name, scales = op.output.name, op.weight_scales.tolist()
        bias_scales = [scale * op.inputs[0].int8.scale for scale in scales]
        return [
            self.add(f"{name}/weights", weights.shape, "INT8", weights, scales),
            self.add(f"{name}/bias", op.bias.shape, "INT32", op.bias, bias_scales),
        ]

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
