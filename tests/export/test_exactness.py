"""The integer reference and every back end, against TFLM's reference kernels."""

import os

import numpy as np
import pytest

from axle_core.bundle import Bundle
from axle_export.compiler.linear_form import find_linear_form
from axle_export.export import export
from axle_export.graph import Activation
from axle_export.operators import elementwise
from axle_export.operators.convolution import Axis, Dense
from axle_export.operators.mean import Mean
from axle_export.tflite.reader import parse_tflite
from axle_export.tflite.writer import write_tflite
from axle_firmware.emulator import emulate
from axle_host.link import connect
from axle_host.reference import Reference
from support.graphs import GraphMaker, random_graph
from support.tools import run_on_host, run_tflm

GRAPHS = int(os.environ.get("AXLENODE_GRAPHS", "16"))
ALL_VALUES = np.arange(-128, 128, dtype=np.int8)


def assert_exact(graph, folder, frames=None):
    source, tflite = folder / "source.tflite", write_tflite(graph)
    source.write_bytes(tflite)
    for cpu in ("generic", "cortex-m4"):
        export(source, folder / cpu, cpu)
        bundle = Bundle.open(folder / cpu)
        frames = bundle.frames()[-5:] if frames is None else frames
        expected = run_tflm(tflite, graph, frames)
        np.testing.assert_array_equal(
            [e.outputs for e in Reference(bundle).expect(frames)], expected
        )
        np.testing.assert_array_equal(run_on_host(bundle.folder / "c", frames), expected)
    with emulate(folder / "cortex-m4", "nucleo-f429zi") as node, connect(node.port) as link:
        answers = [
            np.frombuffer(link.run(frame.tobytes()).data, np.int8, expected.shape[1])
            for frame in frames
        ]
    np.testing.assert_array_equal(answers, expected)
    return (folder / "cortex-m4/c/model.c").read_text()


def assert_reference_exact(graph, frames):
    tflite, rng = write_tflite(graph), np.random.default_rng(0)
    inputs = [rng.integers(-128, 128, (frames, t.size), dtype=np.int8) for t in graph.inputs]
    found = [output.reshape(frames, -1) for output in parse_tflite(tflite, "random").run(inputs)]
    np.testing.assert_array_equal(np.hstack(found), run_tflm(tflite, graph, np.hstack(inputs)))


@pytest.mark.parametrize("seed", range(GRAPHS))
def test_random_graphs(seed, tmp_path):
    assert_exact(random_graph(seed), tmp_path)


def test_sums_on_every_pair_of_inputs_in_all_three_forms(tmp_path):
    maker = GraphMaker(0)
    column, row = maker.input((1, 1, 256, 1), 0.03), maker.input((1, 1, 1, 256), 0.0137)
    by_form = {"plain": [], "linear": [], "table": []}
    for scale in (1e-7, 0.06, *maker.rng.uniform(0.01, 0.05, 100)):
        for kind in (elementwise.Add, elementwise.Subtract):
            output = maker.add(kind, [column, row], (1, 1, 256, 256), scale)
            form = find_linear_form(maker.operators[-1])
            by_form["plain" if not form else "linear" if form.table is None else "table"].append(
                output
            )
    assert all(by_form.values())
    graph = maker.graph([output for outputs in by_form.values() for output in outputs[:8]])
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
    assert "axle_dsp_convolve" in assert_exact(maker.graph([output]), tmp_path)


@pytest.mark.parametrize(("channels", "kernel", "stride"), [(1, 64, 8), (400, 3, 2), (67, 3, 1)])
def test_long_and_wide_layers(channels, kernel, stride, tmp_path):
    maker = GraphMaker(2)
    axes = Axis(1), Axis(5 * stride, kernel, stride).padded_same()
    output = maker.convolution(maker.input((1, 1, 5 * stride, channels)), axes=axes, channels=7)
    assert "axle_dsp_convolve" in assert_exact(maker.graph([output]), tmp_path)


@pytest.mark.parametrize("seed", range(1000, 1000 + 10 * GRAPHS, 10))
def test_the_reference_on_many_more_graphs(seed):
    for graph in map(random_graph, range(seed, seed + 10)):
        assert_reference_exact(graph, frames=2)
