"""Files that cannot be compiled, and awkward ones that can."""

import time

import numpy as np
import onnx
import pytest
import torch
from ai_edge_litert import schema_py_generated as schema
from torch import nn

from axle_core.errors import CheckError, InputError
from axle_export.export import export
from axle_export.graph import MAX_OPERATORS, Activation, Quantization
from axle_export.operators import activations
from axle_export.operators.convolution import Axis, Convolution, Dense, DepthwiseConvolution
from axle_export.operators.elementwise import Add, Logistic
from axle_export.operators.layout import Concatenation, Reshape
from axle_export.operators.mean import Mean
from axle_export.operators.pooling import AveragePool, MaxPool
from axle_export.operators.softmax import Softmax
from axle_export.tflite.reader import parse_tflite
from axle_export.tflite.writer import write_tflite
from support.files import assert_equals_tflm, packed, unpacked
from support.graphs import GraphMaker, random_graph
from support.networks import QUIET_EXPORTERS, export_from, to_onnx

pytestmark = pytest.mark.filterwarnings(*QUIET_EXPORTERS)

WEIGHTED = [Convolution, DepthwiseConvolution, Dense]


class OneLayer:
    """A file's tables, with short names for those of its last operator."""

    def __init__(self, kind):
        maker = GraphMaker(5)
        self.model = unpacked(maker.graph([maker.layer(maker.input((1, 1, 9, 4)), kind)]))
        self.subgraph = self.model.subgraphs[0]
        self.operator = self.subgraph.operators[-1]
        self.options = self.operator.builtinOptions
        self.inputs = [self.subgraph.tensors[index] for index in self.operator.inputs]
        self.output = self.subgraph.tensors[self.operator.outputs[0]]
        self.scaling = self.output.quantization
        self.second = self.inputs[1] if len(self.inputs) > 1 else None
        self.second_scaling = self.second and self.second.quantization

    def rename(self, name):
        code = self.model.operatorCodes[self.operator.opcodeIndex]
        code.builtinCode, code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name), 0


@pytest.mark.parametrize(
    ("kind", "table", "changes", "reason"),
    [
        (Mean, "second", {"type": schema.TensorType.INT64}, "int64, not int32"),
        (Convolution, "second", {"externalBuffer": 1}, "outside the flatbuffer"),
        (Convolution, "second", {"type": schema.TensorType.INT4}, "int4, not int8"),
        (Convolution, "second", {"buffer": 0}, "must be a constant"),
        (Convolution, "second", {"shape": [1, 1, 1, 1]}, "do not fit its shape"),
        (Convolution, "second_scaling", {"zeroPoint": [3]}, "zero point must be 0"),
        (Convolution, "options", {"strideW": 0}, "stride"),
        (Convolution, "options", {"dilationHFactor": 2**16}, "out of range"),
        (Convolution, "options", {"padding": 2}, "padding"),
        (Convolution, "options", {"fusedActivationFunction": 4}, "fused TANH"),
        (Convolution, "operator", {"customOptions": [1]}, "custom options"),
        (Convolution, "operator", {"builtinOptionsType": 2}, "another operator"),
        (DepthwiseConvolution, "options", {"depthMultiplier": 7}, "depth multiplier"),
        (DepthwiseConvolution, "operator", {"inputs": [0, 1, -1]}, "crashes"),
        (Dense, "options", {"weightsFormat": 1}, "shuffled"),
        (Dense, "second_scaling", {"scale": [0.9]}, "bias's scale"),
        (Dense, "second_scaling", {"scale": [0.1] * 99}, "each output channel"),
        (Add, "scaling", {"scale": [0.0]}, "out of range"),
        (Add, "scaling", {"scale": [1e-9]}, "too small"),
        (Add, "output", {"shape": [1, 2**13, 2**13, 4]}, "16777216 values"),
        (Add, "operator", {"inputs": [0, 0, 0]}, "number of inputs"),
        (MaxPool, "scaling", {"scale": [9.0]}, "share one scale"),
        (AveragePool, "output", {"shape": [2, 1, 9, 4]}, "batch of one"),
        (Concatenation, "scaling", {"scale": [9.0]}, "share one scale"),
        (Concatenation, "options", {"fusedActivationFunction": 1}, "fused RELU"),
        (Concatenation, "options", {"axis": 4}, "no axis 4"),
        (Concatenation, "operator", {"inputs": [0] * 11}, "up to 10"),
        (Softmax, "scaling", {"scale": [0.004]}, "1/256"),
        (Softmax, "options", {"beta": 0.0}, "beta"),
        (Logistic, "scaling", {"zeroPoint": [0]}, "-128"),
        (activations.HardSwish, "scaling", {"scale": [1e-6]}, "too small"),
        (activations.Lookup, "options", {"batchDims": 1}, "table of 256"),
    ],
)
def test_a_layer_is_refused_by_name_and_reason(kind, table, changes, reason):
    layer = OneLayer(kind)
    vars(getattr(layer, table)).update(changes)
    with pytest.raises(InputError, match=rf"{layer.output.name.decode()} \(\w+\): .*{reason}"):
        parse_tflite(packed(layer.model), "model")


def test_unsupported_operators_are_all_named():
    model = unpacked(random_graph(0))
    names = ["SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND", "GELU"]
    for code, name in zip(model.operatorCodes, names, strict=False):
        code.builtinCode, code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name), 0
    with pytest.raises(InputError, match="(?s)" + ".*".join(names)):
        parse_tflite(packed(model), "model")


@pytest.mark.parametrize(
    ("name", "shape", "fitting", "misfitting"),
    [("EXPAND_DIMS", [1, 1, 9, 1, 4], -2, 0), ("SQUEEZE", [1, 9, 4], 1, 2)],
)
def test_the_reshapes_around_a_1d_convolution(name, shape, fitting, misfitting):
    def with_axis(axis):
        layer = OneLayer(Reshape)
        layer.rename(name)
        layer.output.shape, layer.second.shape = shape, [1]
        layer.model.buffers[layer.second.buffer].data = np.int32([axis]).view(np.uint8)
        if name == "SQUEEZE":
            layer.operator.inputs = layer.operator.inputs[:1]
            layer.operator.builtinOptionsType = schema.BuiltinOptions.SqueezeOptions
            layer.operator.builtinOptions = schema.SqueezeOptionsT([axis])
        return packed(layer.model)

    assert_equals_tflm(with_axis(fitting))
    with pytest.raises(InputError, match=f"{name}.*ax[ei]s"):
        parse_tflite(with_axis(misfitting), "model")


@pytest.mark.parametrize(
    ("kind", "absent"), [*((kind, []) for kind in WEIGHTED), (Convolution, [-1]), (Dense, [-1])]
)
def test_a_layer_without_a_bias(kind, absent):
    layer = OneLayer(kind)
    layer.operator.inputs = [*layer.operator.inputs[:2], *absent]
    assert not parse_tflite(packed(layer.model), "model").operators[-1].bias.any()
    assert_equals_tflm(packed(layer.model))


def test_a_dense_layer_with_a_scale_for_each_channel_and_dilated_edges_off_zero(tmp_path):
    maker = GraphMaker(0)
    x = maker.input((1, 1, 9, 4))
    x.quantization = Quantization(0.125, 77)
    windows = Axis(9, 3, dilation=4).padded_same(), Axis(9, 3, dilation=2, before=4)
    for kind in WEIGHTED:
        for width in windows:
            maker.convolution(x, kind, (Axis(1), width), channels=4)
            op = maker.operators[-1]
            op.activation, op.output.quantization = Activation.NONE, Quantization(8, 0)
            op.weight_scales = np.geomspace(0.01, 0.2, len(op.weights), dtype=np.float32)
    tflite = write_tflite(maker.graph([op.output for op in maker.operators]))
    assert_equals_tflm(tflite, tmp_path, cpu="cortex-m4")


def test_every_truncation_of_a_file_is_refused():
    whole = packed(OneLayer(Convolution).model)
    for length in range(len(whole) - 4):  # the last bytes are padding
        with pytest.raises(InputError):
            parse_tflite(whole[:length], "model")


@pytest.mark.parametrize(("name", "size"), [("net.tflite", 33 << 20), ("net.onnx", 257 << 20)])
def test_an_oversized_file_is_not_read(name, size, tmp_path):
    with (tmp_path / name).open("wb") as file:
        file.truncate(size)
    calibration = tmp_path / "unread.npy" if name.endswith("onnx") else None
    with pytest.raises(InputError, match="MiB"):
        export(tmp_path / name, tmp_path / "bundle", calibration=calibration)


def test_too_many_operators_are_refused_before_they_are_read():
    layer = OneLayer(Logistic)
    layer.subgraph.operators *= MAX_OPERATORS + 1
    content, start = packed(layer.model), time.process_time()
    with pytest.raises(InputError, match=f"over {MAX_OPERATORS} operators"):
        parse_tflite(content, "model")
    assert time.process_time() - start < 1


def _widen_input(graph):
    graph.input[0].type.tensor_type.shape.dim[2].dim_value = 2**30


def _claim_huge_weights(graph):
    graph.initializer[0].dims[0] = 2**30


def _lose_the_weights_file(graph):
    onnx.external_data_helper.set_external_data(graph.initializer[0], "net.onnx.data")
    graph.initializer[0].ClearField("raw_data")


def _set_a_flag_to_two(graph):
    next(a for a in graph.node[-1].attribute if a.name == "ceil_mode").i = 2


def _take_half_floats(graph):
    graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT16


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (_widen_input, "smaller input"),
        (_claim_huge_weights, "256 MiB"),
        (_lose_the_weights_file, r"net\.onnx\.data"),
        (_set_a_flag_to_two, "ceil_mode must be 0 or 1"),
        (_take_half_floats, "float32"),
    ],
)
def test_an_onnx_file_is_refused_with_the_reason(spoil, reason, tmp_path):
    to_onnx(nn.Sequential(nn.Conv1d(2, 2, 3), nn.MaxPool1d(2)), (2, 8), tmp_path)
    spoil((model := onnx.load(tmp_path / "net.onnx")).graph)
    (tmp_path / "net.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(InputError, match=reason):
        export_from(tmp_path)


def test_calibration_for_a_file_that_is_already_int8_is_not_ignored(tmp_path):
    (tmp_path / "net.tflite").write_bytes(packed(OneLayer(Add).model))
    with pytest.raises(InputError, match="takes --calibration"):
        export(tmp_path / "net.tflite", tmp_path / "bundle", calibration=tmp_path / "inputs.npy")


@pytest.mark.parametrize("dynamo", [False, True])
def test_the_layer_that_ruins_int8_is_given_by_its_own_name(dynamo, tmp_path):
    network = nn.Sequential()
    network.add_module("loud", nn.Linear(2, 2, bias=False))
    network.add_module("culprit", nn.Linear(2, 1, bias=False))
    network.loud.weight.data = torch.tensor([[1e4, 0.0], [0.0, 1.0]])
    network.culprit.weight.data = torch.tensor([[0.0, 1.0]])
    to_onnx(network, (2,), tmp_path, dynamo)
    with pytest.raises(CheckError, match=r"largest at \S*culprit"):
        export_from(tmp_path)
