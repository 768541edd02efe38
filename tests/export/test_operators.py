"""Each operator beyond the convolutions and sums, against TFLM."""

import numpy as np
import pytest

from axle_export.graph import Quantization
from axle_export.operators.activations import HardSwish
from axle_export.operators.convolution import Axis
from axle_export.operators.pooling import MaxPool
from axle_export.operators.softmax import MAX_CHANNELS, Softmax
from axle_export.tflite.reader import parse_tflite
from axle_export.tflite.writer import write_tflite
from support.files import assert_equals_tflm
from support.graphs import CURVES, RARER, GraphMaker
from support.tools import SANITIZERS, STRICT, run, run_tflm

ALL_VALUES = np.arange(-128, 128, dtype=np.int8)


def test_every_rarer_operator_in_many_shapes_as_c_and_as_cpp(tmp_path):
    maker, outputs = GraphMaker(0), []
    for kind in RARER:
        for _ in range(1 if kind in CURVES else 10):
            sides = maker.pick((1, 16), (1, 2), (9, 1), (5, 7), (4, 6))
            outputs.append(maker.layer(maker.input((1, *sides, maker.pick(1, 4, 6, 9))), kind))
    for flags in (SANITIZERS, ["-O2"]):
        assert_equals_tflm(write_tflite(maker.graph(outputs)), tmp_path, flags=flags)
    run("c++", "-x", "c++", "-fsyntax-only", *STRICT, tmp_path / "c/model.c")


@pytest.mark.parametrize("kind", CURVES)
def test_curves_for_every_input_over_many_scales(kind):
    maker, outputs = GraphMaker(1), []
    for scale in np.geomspace(1e-5, 30, 200):
        # Simple ratios put results on a half, where the precision of a multiplier shows.
        ratio = maker.pick(2, 0.4, 1 / 0.7, 0.02, *maker.rng.uniform(0.1, 3, 2))
        outputs.append(maker.add(kind, [maker.input((1, 256), scale)], (1, 256), scale * ratio))
    graph = maker.graph(outputs)
    tflite, inputs = write_tflite(graph), [ALL_VALUES[None]] * len(outputs)
    found = np.hstack(parse_tflite(tflite, "curves").run(inputs)).reshape(1, -1)
    np.testing.assert_array_equal(found, run_tflm(tflite, graph, np.hstack(inputs)))


def test_hard_swish_where_the_precision_of_its_multiplier_shows():
    maker = GraphMaker(0)
    x = maker.input((1, 256))
    y = maker.add(HardSwish, [x], x.shape, 1)
    x.quantization = Quantization(float(np.float32(0.08053643)), 0)
    y.quantization = Quantization(float(np.float32(0.030535)), -100)
    assert_equals_tflm(write_tflite(maker.graph([y])), frames=16)


def test_softmax_from_flat_to_sharp_and_up_to_its_widest(tmp_path):
    maker, outputs = GraphMaker(2), []
    for scale in np.geomspace(1e-7, 100, 24):
        x = maker.input((1, 6, maker.pick(2, 10, 100, MAX_CHANNELS)), scale)
        outputs.append(maker.add(Softmax, [x], x.shape, 1))
    assert_equals_tflm(write_tflite(maker.graph(outputs)), tmp_path, frames=16)


@pytest.mark.parametrize("name", ["ad", "ic", "kws", "vww"])
def test_the_mlperf_tiny_models_compile_exactly(name, shared, tmp_path):
    assert_equals_tflm((shared / f"models/mlperf_{name}.tflite").read_bytes(), tmp_path)


def test_a_max_pool_does_the_padding_that_the_file_spells_out():
    maker = GraphMaker(0)
    x = maker.input((1, 1, 8, 2))
    axes = {"height": Axis(1), "width": Axis(8, 3, 2, before=1, after=1)}
    tflite = write_tflite(maker.graph([maker.add(MaxPool, [x], (1, 1, 4, 2), 1, **axes)]))
    (pool,) = parse_tflite(tflite, "pool").operators
    assert b"padded" in tflite and pool.width == axes["width"]
