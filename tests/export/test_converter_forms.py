"""What TensorFlow's converter writes around Keras's layers, and our own writer never does."""

from itertools import combinations

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from axle_core.errors import InputError
from axle_export.tflite.reader import parse_tflite
from support.converter_forms import FORMS, SHAPE, File
from support.files import assert_equals_tflm


def assert_refused(tflite, reason):
    with pytest.raises(InputError, match=reason):
        parse_tflite(tflite, "model")


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_exact(form, tmp_path):
    file = File()
    assert_equals_tflm(file.giving(*form(file)), tmp_path)


def test_flatten_with_a_dynamic_batch(tmp_path):
    file = File()
    file.graph.tensors[file.input].shapeSignature = [-1, *SHAPE[1:]]
    batch = file.slice(file.sizes(), [0], file.tensor([], "INT32"))
    parts, options = [batch, file.integers(60)], schema.PackOptionsT(2)
    shape = file.add("PACK", parts, file.tensor([2], "INT32"), options)
    flat = file.add("RESHAPE", [file.input, shape], file.tensor([1, 60]))
    assert_equals_tflm(file.giving(file.add("RELU", [flat], file.tensor([1, 60]))), tmp_path)


def test_computed_sizes_serve_only_a_reshape():
    file = File()
    output = file.add("TRANSPOSE", [file.input, file.sizes()], file.tensor(SHAPE))
    assert_refused(file.giving(output), "must be a constant")


@pytest.mark.parametrize("name", ["REDUCE_PROD", "GATHER", "FILL", "SPACE_TO_BATCH_ND"])
def test_what_a_fixed_batch_would_mend_is_refused_with_that_mend(name):
    file = File()
    file.add(name, [file.sizes()], file.tensor([1], "INT32"))
    assert_refused(file.giving(file.input), "batch_size=1")


def test_a_size_that_the_converter_stored_as_one_is_put_down_to_the_batch():
    file = File()
    file.graph.tensors[rows := file.tensor((1, 4))].shapeSignature = [-1, 4]
    assert_refused(file.giving(file.add("RESHAPE", [file.input], rows)), "batch_size=1")


def test_a_custom_operator_is_given_by_its_own_name():
    file = File()
    output = file.add("CUSTOM", [file.input], file.tensor(SHAPE))
    file.model.operatorCodes[0].customCode = "SignalRfft"
    assert_refused(file.giving(output), "custom SignalRfft")


def test_an_open_length_is_not_taken_for_a_length_of_one():
    file = File((1, 1, 3))
    file.graph.tensors[file.input].shapeSignature = [-1, -1, 3]
    assert_refused(file.giving(file.add("RELU", [file.input], file.tensor((1, 1, 3)))), "open size")


@pytest.mark.parametrize("kind", ["FLOAT32", "INT16", "UINT8"])
def test_ends_that_are_not_int8_get_the_converters_settings(kind):
    file = File()
    output = file.add("QUANTIZE", [file.input], file.tensor(SHAPE, kind))
    assert_refused(file.giving(output), f"output.*is {kind.lower()}.*inference_output_type")


def test_data_behind_the_flatbuffer_are_not_taken_for_a_variable():
    file = File()
    output = file.add("ADD", [file.input, other := file.tensor(SHAPE)], file.tensor(SHAPE))
    file.graph.tensors[other].buffer = 1
    file.model.buffers.append(schema.BufferT(offset=4096, size=60))
    assert_refused(file.giving(output), "outside the flatbuffer")


@pytest.mark.parametrize("shape", [SHAPE, (1, 9, 6), (2, 1, 3)])
def test_means_sums_and_maxima_over_any_axes(shape, tmp_path):
    file, outputs, rank = File(shape), [], len(shape)
    for axes in (axes for count in (1, 2, 3) for axes in combinations(range(rank), count)):
        for name, scale in (("MEAN", 0.07), ("SUM", 0.5), ("REDUCE_MAX", 0.1)):
            keep = sum(axes) % 2 == 1
            result = file.tensor(np.zeros(shape).max(axes, keepdims=keep).shape, scale=scale)
            inputs = [file.input, file.integers(np.subtract(axes, rank * keep))]
            outputs.append(file.add(name, inputs, result, schema.ReducerOptionsT(keep)))
    assert_equals_tflm(file.giving(*outputs), tmp_path, cpu="cortex-m4")


def test_a_maximum_on_another_scale_is_refused_as_tflm_does():
    file = File()
    result = file.tensor((1, 4), scale=0.1000005)
    inputs = [file.input, file.integers([1, 2])]
    assert_refused(file.giving(file.add("REDUCE_MAX", inputs, result)), "share one scale")


def test_slices(tmp_path):
    file, outputs, rng = File(), [], np.random.default_rng(0)
    choices = np.s_[:, :, 0, -1, 1:, :-1, ::2, ::-1, -9:9, 9:-9:-2, 2:0:-1]
    for picks in rng.integers(len(choices), size=(40, 3)):
        keys = (slice(None), *(choices[pick] for pick in picks))
        outputs.append(file.slice(file.input, keys, file.tensor(np.zeros(SHAPE)[keys].shape)))
    assert_equals_tflm(file.giving(*outputs), tmp_path)


@pytest.mark.parametrize("flag", ["ellipsisMask", "newAxisMask", "offset"])
def test_a_slice_whose_options_tflm_ignores_is_refused(flag):
    file = File()
    output = file.slice(file.input, np.s_[:, :, :, 1:3], file.tensor((1, 3, 5, 2)), **{flag: 1})
    assert_refused(file.giving(output), "a start, an end and a step")
