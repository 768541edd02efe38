"""PyTorch's layers through both exporters: in float against PyTorch, then in int8 everywhere."""

from itertools import product

import numpy as np
import pytest
import torch
from ai_edge_litert.interpreter import Interpreter
from torch import nn
from torch.nn import functional

from axle_core.errors import InputError
from axle_export.onnx_import.float_model import FloatModel
from axle_export.onnx_import.layout import channels_last
from axle_export.onnx_import.reader import read_onnx
from axle_export.tflite.reader import read_tflite
from support.networks import QUIET_EXPORTERS, Applied, export_from, side_by_side, to_onnx
from support.targets import run_on_host
from support.tools import run_tflm

pytestmark = pytest.mark.filterwarnings(*QUIET_EXPORTERS)
both_exporters = pytest.mark.parametrize("dynamo", [False, True])

SHAPE = (4, 12)


def randomised(layer):
    for values in (*layer.parameters(), *layer.buffers()):
        if values.is_floating_point():
            nn.init.uniform_(values, 0.3, 1.2)
    return layer


def convolutions():
    return [
        nn.Conv1d(4, 3, 4, padding="same", dilation=3),
        *(nn.Conv1d(4, 3, 3, 2, 2, padding_mode=m) for m in ("reflect", "replicate", "circular")),
        nn.Conv1d(4, 4, 5, 2, 2, groups=4),
        nn.Conv1d(4, 12, 3, dilation=2, groups=4, bias=False),
        nn.Sequential(nn.Conv1d(4, 6, 3, padding=1, groups=2), randomised(nn.BatchNorm1d(6))),
        Applied(lambda x, conv: conv(functional.pad(x, (4, 0))), nn.Conv1d(4, 4, 3, 1, 0, 2, 4)),
        Applied(lambda x, conv: conv(x)[:, :, :-2], nn.Conv1d(4, 2, 3, padding=2)),
        nn.Sequential(nn.ConstantPad1d((1, 2), 0.7), nn.Conv1d(4, 2, 3)),
        Applied(lambda x: functional.pad(x, (-1, 2, 1, 0))),
    ]


def activations():
    return [
        *(nn.ReLU6(), nn.LeakyReLU(0.2), nn.PReLU(), randomised(nn.PReLU(4)), nn.Tanh()),
        *(
            nn.Hardswish(),
            nn.Hardsigmoid(),
            nn.Hardtanh(-0.5, 2),
            nn.SiLU(),
        ),
        *(nn.ELU(), nn.ELU(0.5), nn.GELU(), nn.GELU("tanh"), nn.Softmax(1), nn.Softmax(2)),
        nn.Sequential(nn.Conv1d(4, 4, 1), nn.Hardtanh(), nn.Dropout()),
        *(nn.SELU(), nn.CELU(0.5), nn.Mish(), Applied(lambda x: x**2)),
        Applied(lambda x: x.clamp(-1e4, 1e4) / 3),
        Applied(lambda x: torch.maximum(x.sigmoid(), x)),
    ]


def pools():
    return [
        *(nn.MaxPool1d(2), nn.MaxPool1d(3, 2, 1), nn.MaxPool1d(5, 3, ceil_mode=True)),
        *(nn.AvgPool1d(3), nn.AvgPool1d(3, 2, 1), nn.AvgPool1d(3, 2, 1, ceil_mode=True)),
        nn.AvgPool1d(4, 3, 2, count_include_pad=False),
        *(nn.AdaptiveAvgPool1d(1), nn.AdaptiveAvgPool1d(3)),
        *(nn.AdaptiveMaxPool1d(1), nn.AdaptiveMaxPool1d(4)),
        nn.Sequential(nn.ConstantPad1d((1, 1), 0), nn.MaxPool1d(2)),
        Applied(lambda x: x.max(dim=2).values + x.sum(dim=2)),
        Applied(lambda x: x * (x.mean(1, keepdim=True) + x.amax(1, keepdim=True)).sigmoid()),
    ]


def upwards():
    square = (nn.Upsample((7, 5)), nn.ConvTranspose2d(4, 2, (3, 2), 2, (1, 0), (1, 0)))
    return [
        *(nn.Upsample(scale_factor=2), nn.Upsample(scale_factor=1.5), nn.Upsample(5)),
        *(nn.ConvTranspose1d(4, 3, 4, 2, 1), nn.ConvTranspose1d(4, 3, 3, bias=False)),
        nn.ConvTranspose1d(4, 2, 2, 3, 1, 2, dilation=2),
        *(Applied(lambda x, layer: layer(x.view(1, 4, 3, 4)), layer) for layer in square),
        Applied(lambda x: x.float().repeat(1, 2, 3)),
    ]


def folded():
    def shared(x, conv):
        return (y := conv(x)) * 2 + y

    norm = randomised(nn.BatchNorm1d(5))
    return [
        nn.Sequential(nn.Flatten(), nn.Linear(48, 5), norm, nn.ReLU()),
        Applied(lambda x, conv: (conv(x) - 0.5) / -2, nn.Conv1d(4, 4, 3, groups=4)),
        Applied(lambda x, conv: 1 - conv(x), nn.Conv1d(4, 2, 3)),
        Applied(lambda x, conv: conv(x) * torch.arange(3.0).view(3, 1), nn.Conv1d(4, 1, 3)),
        Applied(lambda x, conv: conv(x) + torch.arange(10.0) / 9, nn.Conv1d(4, 2, 3)),
        Applied(shared, nn.Conv1d(4, 2, 1)),
    ]


def soft_thresholds():
    def shrink(x, gate, rectify):
        threshold = x.abs().mean(2) * gate(x.abs().mean(2))
        return x.sign() * rectify(x.abs() - threshold.unsqueeze(2))

    spellings = (torch.relu, lambda u: torch.max(u, u - u), lambda u: u.clamp(min=0))
    gate = nn.Sequential(nn.Linear(4, 4), randomised(nn.BatchNorm1d(4)), nn.Sigmoid())
    return [
        *(Applied(lambda x, gate, r=r: shrink(x, gate, r), gate) for r in spellings),
        Applied(lambda x: torch.max(torch.zeros_like(x), x.abs() - 0.3) * x.sign()),
    ]


def layouts():
    flat = nn.Flatten(), nn.Dropout(), randomised(nn.BatchNorm1d(48)), nn.ReLU(), nn.Linear(48, 3)
    return [
        *(nn.Sequential(*flat), nn.Flatten(), nn.Linear(12, 5), nn.Identity()),
        Applied(lambda x, fc: fc(x.transpose(1, 2)).relu().permute(0, 2, 1) + x, nn.Linear(4, 4)),
        Applied(lambda x, conv: conv(x.transpose(1, 2)), nn.Conv1d(12, 2, 3)),
        Applied(
            lambda x, fc: fc(torch.cat([x.flatten(1), x.mean(2), x.relu().flatten(1)], 1)),
            nn.Linear(100, 2),
        ),
        Applied(lambda x: torch.cat([x.tanh(), x.sigmoid(), x, torch.ones(1, 1, 12)], 1)),
        Applied(lambda x: torch.cat([x[:, :, i::11] for i in range(11)], 2)),
        Applied(lambda x: x.view(1, 2, 2, 12).transpose(1, 2).reshape(1, 4, 12)),
        Applied(lambda x, fc: x * fc(x.mean(2)).view(1, 4, 1).expand_as(x), nn.Linear(4, 4)),
        Applied(lambda x: torch.sub(*x.chunk(2, 1))[:, :, -1]),
        Applied(lambda x: torch.stack([x.mean(2), x.amax(2)], 2)),
        Applied(lambda x, fc: fc(x.flip(2)[:, 0]).squeeze(), nn.Linear(12, 1)),
    ]


def two_dimensional():
    layers = (
        nn.Conv2d(4, 8, (2, 3), padding=1, groups=4, padding_mode="reflect"),
        nn.MaxPool2d(2, padding=1),
        nn.AvgPool2d(3, 2, 1, count_include_pad=False),
        nn.Sequential(nn.AdaptiveMaxPool2d(1), nn.Flatten()),
        Applied(lambda x: x * x.mean(2, keepdim=True).sigmoid() + x.amax((1, 3), keepdim=True)),
        Applied(lambda x: x.mean(3, keepdim=True) - x.mean(2, keepdim=True)),
        Applied(lambda x: torch.cat([x, x.mean((2, 3), keepdim=True).expand_as(x)], 1)),
    )
    return [Applied(lambda x, layer: layer(x.view(1, 4, 3, 4)), layer) for layer in layers]


def read_and_compare(network, inputs, folder):
    """The float graph, and PyTorch's outputs, which it and ONNX Runtime must give."""
    with torch.no_grad():
        results = [network(torch.from_numpy(frame[None])) for frame in inputs]
    expected = [
        np.stack([channels_last(y.numpy()) for y in ys]) for ys in zip(*results, strict=True)
    ]
    graph = read_onnx(model := FloatModel(folder / "net.onnx"))
    for outputs in (graph.run([channels_last(inputs)]), model.run(inputs)):
        for index, found in enumerate(outputs):
            np.testing.assert_allclose(found, expected[index], atol=1e-5, err_msg=f"output {index}")
    return graph, expected


def run_litert(path, frames):
    litert = Interpreter(str(path))
    litert.allocate_tensors()
    assert {tensor["dtype"] for tensor in litert.get_tensor_details()} == {np.int8, np.int32}
    (source,), results, rows = litert.get_input_details(), litert.get_output_details(), []
    for frame in frames:
        litert.set_tensor(source["index"], frame.reshape(source["shape"]))
        litert.invoke()
        rows.append(np.hstack([litert.get_tensor(result["index"]).ravel() for result in results]))
    return np.array(rows, int)


@both_exporters
@pytest.mark.parametrize(
    "make",
    [convolutions, activations, pools, upwards, folded, soft_thresholds, layouts, two_dimensional],
)
def test_layers_compute_what_pytorch_did(make, dynamo, tmp_path):
    torch.manual_seed(0)
    network = side_by_side(make())
    inputs = to_onnx(network, SHAPE, tmp_path, dynamo)
    _, expected = read_and_compare(network, inputs, tmp_path)

    export_from(tmp_path, "generic")
    graph = read_tflite(path := tmp_path / "bundle/model.tflite")
    frames = graph.inputs[0].int8.quantize(channels_last(inputs)).reshape(len(inputs), -1)
    steps = run_tflm(path.read_bytes(), graph, frames)
    np.testing.assert_array_equal(run_on_host(tmp_path / "bundle/c", frames), steps)
    assert np.abs(run_litert(path, frames) - steps).max() <= 3
    parts = np.split(steps, np.cumsum([tensor.size for tensor in graph.outputs])[:-1], axis=1)
    for tensor, part, exact in zip(graph.outputs, parts, expected, strict=True):
        error = tensor.int8.dequantize(part) - exact.reshape(part.shape)
        assert np.abs(error).max() < 0.04 * np.ptp(exact), tensor.name


@pytest.mark.parametrize("length", [2, 5, 8])
def test_pools_with_every_padding_and_ceil_mode(length, tmp_path):
    layers = []
    for kernel, stride, padding, ceil in product((2, 3, 5), (1, 2, 3), (0, 1, 2), (False, True)):
        if 2 * padding <= kernel <= length + 2 * padding:
            layers.append(nn.MaxPool1d(kernel, stride, padding, ceil_mode=ceil))
            layers += [
                nn.AvgPool1d(kernel, stride, padding, ceil, zeros) for zeros in (False, True)
            ]
    network = side_by_side(layers)
    graph, _ = read_and_compare(network, to_onnx(network, (2, length), tmp_path)[:2], tmp_path)
    assert len(graph.outputs) == len(layers)


@both_exporters
def test_a_dynamic_batch_and_a_last_window_that_pytorch_drops(dynamo, tmp_path):
    def forward(x, conv, pool, head):
        x = pool(conv(x)[:, :, :-2] + x)
        return (head((x * x.mean(2).view(x.size(0), -1, 1)).view(x.size(0), -1)),)

    conv = nn.utils.parametrizations.weight_norm(nn.Conv1d(4, 4, 3, padding=2))
    network = Applied(forward, conv, nn.AvgPool1d(2, 2, 1, ceil_mode=True), nn.Linear(28, 3))
    batch = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}, "output_names": ["scores"]}
    inputs = to_onnx(network, (4, 13), tmp_path, dynamo, **batch)
    graph, _ = read_and_compare(network, inputs[:2], tmp_path)
    assert [tensor.name for tensor in graph.outputs] == ["scores"]


@pytest.mark.parametrize("opset", [10, 12, 17])
def test_older_operator_sets(opset, tmp_path):
    torch.manual_seed(0)
    curves = [layer for layer in activations() if opset >= 12 or not isinstance(layer, nn.CELU)]
    network = side_by_side([*convolutions()[1:], *curves, *pools()[:7]])
    inputs = to_onnx(network, SHAPE, tmp_path, opset_version=opset)
    assert read_and_compare(network, inputs[:2], tmp_path)[0].operators


@both_exporters
def test_changes_of_layout_and_clamps_leave_no_operators(dynamo, tmp_path):
    def forward(x, depthwise, mix, head):
        x = functional.relu6(depthwise(functional.pad(x, (2, 0))))
        x = functional.hardswish(mix(x.transpose(1, 2))).transpose(1, 2)
        return (head(x.flatten(1)),)

    network = Applied(forward, nn.Conv1d(4, 4, 3, groups=4), nn.Linear(4, 6), nn.Linear(72, 2))
    graph, _ = read_and_compare(network, to_onnx(network, SHAPE, tmp_path, dynamo)[:2], tmp_path)
    kinds = [op.kind for op in graph.operators if op.kind != "Reshape"]
    assert kinds == ["DepthwiseConvolution", "Dense", "HardSwish", "Dense"]


@both_exporters
def test_a_batch_norm_after_a_linear_layer_leaves_no_operators(dynamo, tmp_path):
    to_onnx(folded()[0], SHAPE, tmp_path, dynamo)
    graph = read_onnx(FloatModel(tmp_path / "net.onnx"))
    assert [op.kind for op in graph.operators if op.kind != "Reshape"] == ["Dense"]


@both_exporters
def test_every_unsupported_layer_is_named_at_once(dynamo, tmp_path):
    network = nn.Sequential()
    network.add_module("holes", nn.MaxPool1d(2, 1, dilation=2))
    network.add_module("wide", nn.Softmax(2))
    network.add_module("growing", Applied(lambda x: x.sign() * (x.abs() + -x.mean() - x).relu()))
    network.add_module("broken", nn.Conv1d(2, 2, 1))
    network.add_module("ratio", Applied(lambda x: x / x.abs()))
    network.add_module("logarithm", nn.LogSoftmax(1))
    network.broken.weight.data[0] = torch.nan
    to_onnx(network, (2, 600), tmp_path, dynamo)
    with pytest.raises(InputError) as refusal:
        export_from(tmp_path)
    reasons = ["dilated", "511", "negative", "finite", "by a constant", "not supported"]
    lines = str(refusal.value).splitlines()[1:-1]
    for (name, _), reason, line in zip(network.named_children(), reasons, lines, strict=True):
        assert name in line and reason in line
    assert not (tmp_path / "bundle").exists()


def test_a_threshold_that_may_be_negative_is_not_taken_for_a_soft_one(tmp_path):
    network = Applied(lambda x: x.sign() * (x.abs() - x.mean(2, keepdim=True)).relu())
    to_onnx(network, SHAPE, tmp_path)
    with pytest.raises(InputError, match="cannot be negative"):
        export_from(tmp_path)
