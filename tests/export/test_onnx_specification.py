"""The examples of ONNX's operator specification, with the results that it prescribes."""

import warnings
from collections import Counter
from contextlib import suppress

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases
from onnx.helper import make_node, make_tensor_value_info
from onnx.numpy_helper import from_array

from axle_core.errors import InputError
from axle_export.onnx_import.float_model import FloatModel
from axle_export.onnx_import.reader import CONVERTERS, read_onnx

RUNTIME_OPSET = 23  # the specification runs ahead of ONNX Runtime


def as_model(case):
    """Its first input and its outputs are a batch of one row. The other inputs are constants."""
    model, ((first, *others), _) = onnx.ModelProto(), case.data_sets[0]
    model.CopyFrom(case.model)
    model.opset_import[0].version = min(model.opset_import[0].version, RUNTIME_OPSET)
    graph, real = model.graph, onnx.TensorProto.FLOAT
    source, *given = (value.name for value in graph.input)
    results = [value.name for value in graph.output]
    constants = dict(zip(given, others, strict=True))
    constants |= {"(shape)": np.int64(first.shape), "(row)": np.int64([1, -1])}
    graph.initializer.extend(from_array(np.asarray(v), name) for name, v in constants.items())
    graph.node.insert(0, make_node("Reshape", ["(input)", "(shape)"], [source]))
    graph.node.extend(make_node("Reshape", [name, "(row)"], [f"({name})"]) for name in results)
    del graph.input[:], graph.output[:]
    graph.input.append(make_tensor_value_info("(input)", real, [1, first.size]))
    graph.output.extend(make_tensor_value_info(f"({name})", real, None) for name in results)
    return model


def results(model, inputs, folder):
    onnx.save(model, path := folder / "net.onnx")
    return read_onnx(FloatModel(path)).run([inputs.reshape(1, -1)])


def test_each_example_is_computed_or_refused(tmp_path):
    computed = Counter()
    with warnings.catch_warnings(action="ignore"):  # some examples overflow on purpose
        cases = collect_testcases(None)
    for case in cases:
        node, *more = case.model.graph.node
        if more or node.op_type not in CONVERTERS:
            continue
        (first, *_), expected = case.data_sets[0]
        reals = (getattr(x, "dtype", None) == np.float32 and x.size for x in (first, *expected))
        if not all(reals):
            continue
        with suppress(InputError):
            for ours, theirs in zip(
                results(as_model(case), first, tmp_path), expected, strict=True
            ):
                np.testing.assert_allclose(
                    ours.ravel(), theirs.ravel(), 1e-3, 1e-5, True, case.name
                )
            computed[node.op_type] += 1
    assert computed.total() > 200
    # Their examples are all of forms that we refuse. The last is our own.
    assert CONVERTERS.keys() - computed.keys() == {"Cast", "Expand", "Resize", "SoftThreshold"}


def written(body, domain=""):
    header = f'<ir_version: 8, opset_import: ["{domain}": 17]>'
    return onnx.parser.parse_model(f"{header} net (float[1, 2, 3] x) => (float[] y) {body}")


def test_the_standard_domain_may_be_spelled_out(tmp_path):
    model = written("{ y = Softmax<axis = 1>(x) }", "ai.onnx")
    (shares,) = results(model, np.arange(6.0), tmp_path)
    np.testing.assert_allclose(shares.reshape(3, 2), [[1 / (1 + np.e), 1 / (1 + 1 / np.e)]] * 3)


def test_a_backward_slice_that_starts_before_its_input(tmp_path):
    bounds = "<int64[1] from = {-9}, int64[1] to = {-99}, int64[1] back = {-1}>"
    model = written(bounds + "{ y = Slice(x, from, to, back, back) }")
    assert results(model, np.arange(6.0), tmp_path)[0].ravel().tolist() == [0, 1]


def test_a_quantised_model_is_sent_back_for_its_float_one(tmp_path):
    body = "<float s = {0.1}> { q = QuantizeLinear(x, s)  y = DequantizeLinear(q, s) }"
    with pytest.raises(InputError, match="give the float model"):
        results(written(body), np.arange(6.0), tmp_path)
