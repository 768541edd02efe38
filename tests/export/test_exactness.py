"""The integer reference and every back end, against TFLM's reference kernels."""

import numpy as np
import pytest

from axle_export.compiler.emit import compile_graph
from axle_export.compiler.linear_form import find_linear_form
from axle_export.compiler.pruning import kept_channels
from axle_export.export import export
from axle_export.graph import Activation, Quantization
from axle_export.operators import elementwise
from axle_export.operators.convolution import Axis, Convolution, Dense, DepthwiseConvolution
from axle_export.operators.mean import Mean
from axle_export.shortcuts import find_shortcuts
from axle_export.tflite.reader import parse_tflite
from axle_export.tflite.writer import write_tflite
from support.blocks import random_block, random_mobile_block, threshold_tail
from support.exactness import assert_exact, hard_frames, write_c
from support.graphs import GraphMaker, random_graph
from support.targets import run_on_host
from support.tools import run_tflm

FILES = 6
ALL_VALUES = np.arange(-128, 128, dtype=np.int8)


def assert_reference_exact(graph, frames):
    tflite, rng = write_tflite(graph), np.random.default_rng(0)
    inputs = [rng.integers(-128, 128, (frames, t.size), dtype=np.int8) for t in graph.inputs]
    expected, parsed = run_tflm(tflite, graph, np.hstack(inputs)), parse_tflite(tflite, "random")
    for shortcuts in (None, find_shortcuts(parsed)):
        found = [output.reshape(frames, -1) for output in parsed.run(inputs, shortcuts)]
        np.testing.assert_array_equal(np.hstack(found), expected)


@pytest.mark.parametrize("seed", range(FILES))
def test_random_graphs(seed, tmp_path):
    assert_exact(random_graph(seed, branches=12), tmp_path, seed)


@pytest.mark.parametrize("seed", range(FILES // 2))
def test_random_blocks(seed, tmp_path):
    maker = GraphMaker(seed)
    graph = maker.graph([output for _ in range(8) for output in random_block(maker)])
    sources = assert_exact(graph, tmp_path, seed)
    assert "axle_winograd_convolve" in sources["cortex-m4"]
    assert "axle_helium_convolve" in sources["cortex-m55"]


@pytest.mark.parametrize("seed", range(FILES // 3))
def test_random_mobile_blocks(seed, tmp_path):
    maker = GraphMaker(seed)
    graph = maker.graph([random_mobile_block(maker) for _ in range(12)])
    assert_exact(graph, tmp_path, seed)
    assert kept_channels(graph)


@pytest.mark.parametrize("seed", range(FILES // 3))
def test_a_chain_whose_layers_overwrite_their_inputs(seed, tmp_path):
    maker = GraphMaker(seed)
    x = maker.input((1, *[(1, 900), (30, 30)][seed % 2], 8))
    for kind in (Convolution, DepthwiseConvolution, Convolution, Convolution):
        axes = [Axis(n, min(n, 3), dilation=maker.pick(1, 2)).padded_same() for n in x.shape[1:3]]
        weights = maker.rng.integers(
            -127, 128, (8, axes[0].kernel, 3, 8 if kind is Convolution else 1)
        )
        x = maker.convolution(x, kind, axes, 8, weights)
    assert_exact(graph := maker.graph([x]), tmp_path, seed)
    assert compile_graph(graph, "cortex-m4", "model", b"").arena_bytes < 2 * x.size


def test_a_wide_dilation_costs_no_flash_or_time(tmp_path):
    maker = GraphMaker(4)
    axes = Axis(1), Axis(600, 3, dilation=256, before=512)
    graph = maker.graph([maker.convolution(maker.input((1, 1, 600, 32)), axes=axes, channels=32)])
    assert_exact(graph, tmp_path)
    for cpu in ("cortex-m4", "cortex-m55"):
        (layer,) = compile_graph(graph, cpu, "model", b"").layers
        assert layer.flash_bytes < 6000 and layer.cost < 1.4 * layer.macs


@pytest.mark.parametrize("arms_overlap", [False, True])
def test_a_soft_threshold_for_every_value_and_every_threshold(arms_overlap, tmp_path):
    maker = GraphMaker(1)
    y, t = maker.input((1, 1, 256, 256), 0.02), maker.input((1, 1, 1, 256), 0.007)
    t.quantization = Quantization(t.int8.scale, -128)
    graph = maker.graph([threshold_tail(maker, y, t, not arms_overlap) for _ in range(4)])
    frames = hard_frames(graph)[:1]
    frames[0, : 257 * 256] = np.r_[ALL_VALUES.repeat(256), ALL_VALUES]
    c_folder = write_c(tflite := write_tflite(graph), "generic", tmp_path)
    np.testing.assert_array_equal(run_on_host(c_folder, frames), run_tflm(tflite, graph, frames))
    assert arms_overlap or "axle_to_unsigned(" in (c_folder / "model.c").read_text()


@pytest.mark.parametrize(("kernel", "depth"), [(2, 600), (3, 440), (4, 200), (5, 96)])
def test_winograd_with_the_largest_weights_and_inputs(kernel, depth, tmp_path):
    maker, signs = GraphMaker(kernel), np.array([[1], [-1]]) ** np.arange(kernel)
    weights = np.r_[127 * signs, -127 * signs][:, None, :, None].repeat(depth // 2, axis=3)
    axes = Axis(1), Axis(31, kernel).padded_same()
    x = maker.input((1, 1, 31, depth // 2))
    output = maker.convolution(x, axes=axes, channels=4, weights=weights)
    output.quantization = Quantization(float(np.float32(x.int8.scale * depth * kernel / 2)), 3)
    maker.operators[-1].activation = Activation.NONE
    assert "winograd" in assert_exact(maker.graph([output]), tmp_path, seed=0)["cortex-m4"]


def test_sums_on_every_pair_of_inputs_in_both_forms(tmp_path):
    maker = GraphMaker(0)
    column, row = maker.input((1, 1, 256, 1), 0.03), maker.input((1, 1, 1, 256), 0.0137)
    outputs = [
        maker.add(kind, [column, row], (1, 1, 256, 256), scale)
        for scale in (1e-7, 0.06, 0.03, 0.0137, *maker.rng.uniform(0.01, 0.05, 6))
        for kind in (elementwise.Add, elementwise.Subtract)
    ]
    assert {find_linear_form(op) is None for op in maker.operators} == {False, True}
    graph = maker.graph(outputs)
    frames = np.tile(ALL_VALUES, 2)[None]
    (tmp_path / "sums.tflite").write_bytes(tflite := write_tflite(graph))
    export(tmp_path / "sums.tflite", tmp_path / "bundle")
    found = run_on_host(tmp_path / "bundle/c", frames)
    np.testing.assert_array_equal(found, run_tflm(tflite, graph, frames))


@pytest.mark.parametrize("kind", [elementwise.Logistic, elementwise.Abs, elementwise.Relu])
def test_tables_for_every_input_over_many_scales(kind):
    maker = GraphMaker(1)
    scales = np.geomspace(1e-5, 30, 400)
    outputs = [maker.add(kind, [maker.input((1, 256), s)], (1, 256), s * 0.7) for s in scales]
    graph = maker.graph(outputs)
    found = np.reshape(graph.run([ALL_VALUES[None]] * len(scales)), (1, -1))
    expected = run_tflm(write_tflite(graph), graph, np.tile(ALL_VALUES, (1, len(scales))))
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    "kind", [elementwise.Subtract, elementwise.Add, elementwise.Multiply, Dense, Mean]
)
def test_results_that_fall_almost_on_a_half(kind):
    """Only here does it show in which precision TFLM derives multipliers and limits."""
    maker, outputs = GraphMaker(3), []
    for steps in range(2, 102):
        x = maker.input((1, 1, 2, 128), 10 ** maker.rng.uniform(-1.5, -1))
        scale = maker.pick(2 * x.int8.scale, x.int8.scale / 0.7, 6 / (steps + 0.5))
        if kind is Dense:
            outputs.append(
                maker.convolution(x, Dense, channels=1, weights=np.eye(1, 128)[None, None])
            )
            maker.operators[-1].bias[:] = 0
            scale *= float(maker.operators[-1].weight_scales[0])
            outputs[-1].quantization = maker.tensor((1,), scale).quantization
        elif kind is Mean:
            outputs.append(maker.add(kind, [x], (1, 1, 1, 128), scale))
        else:
            y = maker.input(x.shape)
            scale *= y.int8.scale if kind is elementwise.Multiply else 1
            outputs.append(maker.add(kind, [x, y], x.shape, scale))
    assert_reference_exact(maker.graph(outputs), frames=40)


def test_a_mean_does_not_overwrite_an_operand_of_its_own_size(tmp_path):
    maker = GraphMaker(0)
    features, attention = maker.input((1, 1, 16, 16), 0.1), maker.input((1, 1, 16, 1), 0.1)
    weighted = maker.add(elementwise.Multiply, [features, attention], features.shape, 0.5)
    maker.operators[-1].activation = Activation.NONE
    assert_exact(maker.graph([maker.add(Mean, [weighted], (1, 16), 0.3)]), tmp_path)


@pytest.mark.parametrize("depth", [516, 520, 1200])
def test_the_largest_sums_on_both_sides_of_the_blending_limit(depth, tmp_path):
    maker = GraphMaker(depth)
    weights = np.array([127, -127, -127, 127])[:, None, None, None].repeat(depth, axis=3)
    output = maker.convolution(maker.input((1, 1, 4, depth)), Dense, channels=4, weights=weights)
    op = maker.operators[-1]
    op.activation, op.bias[:], op.weight_scales[:] = Activation.NONE, 0, 0.01
    output.quantization = maker.tensor((1,), op.inputs[0].int8.scale * depth * 3).quantization
    assert "axle_dsp_convolve" in assert_exact(maker.graph([output]), tmp_path)["cortex-m4"]


@pytest.mark.parametrize(("channels", "kernel", "stride"), [(1, 64, 8), (400, 3, 2), (67, 3, 1)])
def test_long_and_wide_layers(channels, kernel, stride, tmp_path):
    maker = GraphMaker(2)
    axes = Axis(1), Axis(5 * stride, kernel, stride).padded_same()
    output = maker.convolution(maker.input((1, 1, 5 * stride, channels)), axes=axes, channels=7)
    assert "axle_dsp_convolve" in assert_exact(maker.graph([output]), tmp_path)["cortex-m4"]


@pytest.mark.parametrize("seed", range(1000, 1160, 10))
def test_the_reference_on_many_more_graphs(seed):
    for graph in map(random_graph, range(seed, seed + 10)):
        assert_reference_exact(graph, frames=2)
