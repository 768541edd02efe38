"""Read a float ONNX model into the graph."""

import contextlib

import numpy as np
import onnx
from onnx.numpy_helper import to_array

from axle_export.graph import Graph, Tensor, UnsupportedError, check_totals, refusal, require
from axle_export.onnx_import import arithmetic, pooling, views, weighted
from axle_export.onnx_import.builder import Builder, Value
from axle_export.onnx_import.float_model import STANDARD_DOMAINS, FloatModel, shape_of
from axle_export.onnx_import.layout import Shape, channels_last_shape, places_in
from axle_export.onnx_import.names import LayerNames
from axle_export.onnx_import.node import Node, UnknownInputError
from axle_export.onnx_import.patterns import recognised
from axle_export.operators.layout import Reshape
from axle_export.passes import (
    drop_unused,
    fold_channel_constants,
    fold_padding,
    fuse_activations,
    release_fixed_ranges,
)

CONVERTERS = arithmetic.CONVERTERS | pooling.CONVERTERS | views.CONVERTERS | weighted.CONVERTERS
REASONS = {
    **dict.fromkeys(
        ("DequantizeLinear", "DynamicQuantizeLinear", "QuantizeLinear"),
        "give the float model, from before it was quantised",
    ),
    "GatherND": "an adaptive pool's size must divide its input's length, and upsampling be nearest",
    "LogSoftmax": "this is not supported; end the model in Softmax, or before it",
    "Sign": "it is supported only in sign(x) * relu(|x| - t), with a t that cannot be negative",
}

# ONNX Runtime checks some settings only when it runs. NumPy then finds what does not fit.
MISFITS = (LookupError, OverflowError, TypeError, ValueError)


def read_onnx(model: FloatModel) -> Graph:
    try:
        with np.errstate(all="ignore"):  # what is not finite is refused by name
            return _Reader(model).graph()
    except UnsupportedError as error:
        raise refusal(model.path, [str(error)]) from error


class _Reader:
    def __init__(self, model: FloatModel) -> None:
        self.model, self.source, self.builder = model, model.simplified(), Builder()
        check_totals(len(self.source.node), 0)
        self.constants = {tensor.name: to_array(tensor) for tensor in self.source.initializer}
        self.shapes = {v.name: shape_of(v) for v in (*self.source.value_info, *self.source.output)}
        self.values = {model.input_name: _given(model.input_name, model.input_shape)}
        self.names = LayerNames(model.proto.graph)
        self.problems: list[str] = []

    def graph(self) -> Graph:
        inputs = [self.values[self.model.input_name].tensor]
        for proto in recognised(self.source, self.constants):
            self.read(proto)
        outputs: list[Tensor] = []
        for declared in self.source.output:
            try:
                outputs.append(self.output(declared.name, taken=inputs + outputs))
            except UnsupportedError as error:
                self.problems.append(f"output {declared.name}: {error}")
            except UnknownInputError:
                continue
        if self.problems:
            raise refusal(self.model.path, self.problems)
        require(outputs, "it has no output")
        graph = Graph(inputs, outputs, self.builder.operators)
        drop_unused(graph)
        fold_channel_constants(graph)
        fuse_activations(graph)
        fold_padding(graph)
        release_fixed_ranges(graph)
        return graph

    def read(self, proto: onnx.NodeProto) -> None:
        self.builder.layer = self.names.of_layer(proto)
        try:
            self.convert(proto)
            return
        except UnknownInputError:
            pass
        except UnsupportedError as error:
            self.report(proto, str(error))
        except MISFITS as error:
            self.report(proto, f"its settings do not fit its input ({error})")
        # The later layers are checked too, where ONNX knows the shapes that they get.
        for name in filter(self.shapes.get, proto.output):
            with contextlib.suppress(UnsupportedError):
                self.values[name] = _given(name, self.shapes[name])

    def convert(self, proto: onnx.NodeProto) -> None:
        known = proto.op_type in CONVERTERS and proto.domain in STANDARD_DOMAINS
        require(known, REASONS.get(proto.op_type, "this is not supported"))
        first = len(self.builder.operators)
        node = Node(proto, self.builder, self.constants, self.values, self.model.opset)
        result = CONVERTERS[proto.op_type](node)
        results = result if isinstance(result, list) else [result]
        require(all(value.tensor.data is None for value in results), "it has no variable input")
        self.values.update(zip(proto.output, results, strict=False))
        if self.builder.operators[first:] and len(results) == 1:
            results[0].tensor.name = self.builder.layer

    def report(self, proto: onnx.NodeProto, reason: str) -> None:
        self.problems.append(f"{self.builder.layer} ({proto.op_type}): {reason}")

    def output(self, name: str, taken: list[Tensor]) -> Tensor:
        require(name in self.values or self.problems, "it is not computed from the input")
        if name not in self.values:
            raise UnknownInputError
        self.builder.layer = name
        tensor = self.builder.channels_last(self.values[name])
        if tensor in taken:
            tensor = self.builder.add(Reshape, [tensor], tensor.shape)
        tensor.name = self.names.of_output(name)
        return tensor


def _given(name: str, shape: Shape) -> Value:
    return Value(Tensor(name, channels_last_shape(shape)), places_in(shape))
