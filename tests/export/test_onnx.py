"""Users' own PyTorch networks, through either of torch's exporters."""

import numpy as np
import pytest
import torch
from ai_edge_litert.interpreter import Interpreter
from torch import nn

from axle_core.bundle import Bundle
from axle_core.errors import CheckError, InputError
from axle_export.tflite.reader import read_tflite
from axle_host.reference import Reference
from axle_host.validate import validate
from support.networks import QUIET_EXPORTERS, export_from, to_onnx
from support.tools import run_tflm

pytestmark = pytest.mark.filterwarnings(*QUIET_EXPORTERS)


class Gated(nn.Module):
    """A pre-activation block with an SE gate, uneven padding, and two outputs."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.ConstantPad1d((0, 3), 0), nn.Conv1d(3, 10, 7, 2, 1))
        self.body = nn.Sequential(
            nn.BatchNorm1d(10), nn.ReLU(), nn.Conv1d(10, 10, 3, padding=2, dilation=2, bias=False)
        )
        self.gate = nn.Sequential(nn.AdaptiveAvgPool1d(1), nn.Conv1d(10, 10, 1), nn.Sigmoid())
        self.head = nn.Linear(10, 3, bias=False)
        nn.init.uniform_(self.body[0].running_var, 0.2, 2)
        nn.init.uniform_(self.body[0].running_mean, -0.5, 0.5)

    def forward(self, x):
        x = self.stem(x)
        y = self.body(x)
        x = torch.relu(x + y * self.gate(y) - 0.1)
        return self.head(x.mean(dim=2)), x


def image_network():
    pooled = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(6, 4)]
    return nn.Sequential(
        nn.Conv2d(2, 6, (3, 2), (2, 1), (1, 0)), nn.BatchNorm2d(6), nn.ReLU(), *pooled
    )


@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize(("make", "shape"), [(Gated, (3, 50)), (image_network, (2, 9, 7))])
def test_the_int8_file_computes_what_pytorch_did(make, shape, dynamo, tmp_path):
    torch.manual_seed(0)
    network = make()
    inputs = to_onnx(network, shape, tmp_path, dynamo)
    export_from(tmp_path)

    path = tmp_path / "bundle/model.tflite"
    graph = read_tflite(path)
    frames = graph.inputs[0].int8.quantize(np.moveaxis(inputs, 1, -1)).reshape(len(inputs), -1)
    found = np.split(run_tflm(path.read_bytes(), graph, frames), [graph.outputs[0].size], axis=1)
    outputs = network(torch.from_numpy(inputs))
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    for tensor, steps, output in zip(graph.outputs, found, outputs, strict=False):
        expected = output.detach().movedim(1, -1).flatten(1)
        np.testing.assert_allclose(
            tensor.int8.dequantize(steps), expected, atol=6 * tensor.int8.scale
        )
    assert validate(tmp_path / "bundle", emulate="native").passed


def test_the_shipped_file_is_all_integer_and_runs_on_tflm_and_litert(shipped_bundle):
    bundle, path = Bundle.open(shipped_bundle), shipped_bundle / "model.tflite"
    reference = Reference(bundle)
    frames = bundle.frames()
    inputs = bundle.signal.int8_input(frames).reshape(len(frames), -1)
    expected = [each.outputs for each in reference.expect(frames)]
    np.testing.assert_array_equal(run_tflm(path.read_bytes(), reference.graph, inputs), expected)

    litert = Interpreter(str(path))
    litert.allocate_tensors()
    assert {tensor["dtype"] for tensor in litert.get_tensor_details()} == {np.int8, np.int32}
    (source,), results = litert.get_input_details(), litert.get_output_details()
    found = []
    for frame in inputs:
        litert.set_tensor(source["index"], frame.reshape(source["shape"]))
        litert.invoke()
        found.append(np.hstack([litert.get_tensor(result["index"])[0] for result in results]))
    # LiteRT rounds differently, and the steps add up over the layers.
    assert np.abs(np.array(found, int) - expected).mean() < 3


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x.transpose(0, 2, 1), r"\[40, 10, 4\].*\[frames, 4, 10\]"),
        (lambda x: x[:2], "at least 8"),
        (np.zeros_like, "all the same"),
    ],
)
def test_bad_calibration_is_refused(spoil, message, tmp_path):
    np.save(tmp_path / "inputs.npy", spoil(to_onnx(nn.Conv1d(4, 4, 3), (4, 10), tmp_path)))
    with pytest.raises(InputError, match=message):
        export_from(tmp_path)


def test_a_model_that_int8_ruins_is_not_exported(tmp_path):
    network = nn.Linear(2, 1, bias=False)
    network.weight.data = torch.tensor([[0.0, 1.0]])
    np.save(tmp_path / "inputs.npy", to_onnx(network, (2,), tmp_path) * [1e4, 1])
    with pytest.raises(CheckError, match="too far from float"):
        export_from(tmp_path)
    assert not (tmp_path / "bundle").exists()


def test_one_outlier_does_not_hide_that_int8_has_ruined_the_model(tmp_path):
    torch.manual_seed(0)
    inputs = to_onnx(nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 4)), (16,), tmp_path)
    inputs[7] *= 1000
    np.save(tmp_path / "inputs.npy", inputs)
    with pytest.raises(CheckError, match="outliers"):
        export_from(tmp_path)


def test_dead_channels_and_dead_layers_quantise_sanely(tmp_path):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(5, 4), nn.ReLU(), nn.Linear(4, 3))
    network[0].bias.data.fill_(-100)
    network[2].weight.data[0], network[2].weight.data[1] = 0, 1e-30
    to_onnx(network, (5,), tmp_path)
    assert export_from(tmp_path).error.worst < 0.005


@pytest.mark.parametrize(
    ("gain", "offset"), [([0.4], [920]), ([20, 0.1], [100, 0.3]), ([1, 1, 1], [0, 0, -300])]
)
def test_an_output_that_drowns_in_its_tensors_range_is_refused(gain, offset, tmp_path):
    layer = nn.Linear(3, len(gain))
    layer.weight.data = torch.eye(len(gain), 3) * torch.tensor(gain)[:, None]
    layer.bias.data = torch.tensor(offset, dtype=torch.float32)
    to_onnx(layer, (3,), tmp_path)
    with pytest.raises(CheckError, match="too coarse: value"):
        export_from(tmp_path)


def test_a_detector_that_rarely_fires_is_exported(tmp_path):
    layer = nn.Linear(1, 1)
    layer.weight.data[:], layer.bias.data[:] = 3, -6
    to_onnx(nn.Sequential(layer, nn.Sigmoid()), (1,), tmp_path)
    assert export_from(tmp_path).error.worst < 0.03
