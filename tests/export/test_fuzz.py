"""Seeded mutations of model files. Each is refused, or compiles and still equals TFLM."""

import os
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import islice

import numpy as np
import onnx
import pytest
import torch
from ai_edge_litert import schema_py_generated as schema
from google.protobuf.message import Message
from torch import nn

from axle_core.errors import CheckError, InputError
from support.converter_forms import FORMS, File
from support.files import assert_equals_tflm, packed, unpacked
from support.graphs import COMMON, RARER, GraphMaker
from support.networks import QUIET_EXPORTERS, Applied, export_from, to_onnx

pytestmark = pytest.mark.filterwarnings(*QUIET_EXPORTERS)

MUTANTS = int(os.environ.get("AXLENODE_MUTANTS", "100"))
BUILT_SHARE = 25  # building one mutant's C takes as long as checking 50 without
KINDS = list(dict.fromkeys([*COMMON, *RARER]))
INTEGERS = [-(2**31), -129, -2, -1, 0, 1, 2, 3, 4, 7, 9, 127, 128, 2**15, 2**16 + 1, 2**31 - 1]
REALS = [0.0, -1.0, 1e-38, 1e-20, 1e-9, 1e-4, 3.0, 1e4, 1e20, np.inf, np.nan]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def damaged(content, rng):
    content = bytearray(content)
    for place in rng.integers(len(content), size=pick(rng, [1, 1, 2, 5])):
        flipped = content[place] ^ 1 << int(rng.integers(8))
        content[place] = pick(rng, [flipped, flipped, 0, 255, rng.integers(256)])
    return bytes(content[: rng.integers(len(content)) if rng.random() < 0.1 else None])


def another(value, rng):
    """A value of the same type, near it or at an extreme."""
    match value:
        case bool():
            return not value
        case int():
            return pick(rng, [value - 1, value + 1, pick(rng, INTEGERS)])
        case float():
            return pick(rng, [value * 1.01, value * 300, value / 300, pick(rng, REALS)])
        case bytes() | str() if value:
            return pick(rng, [value[:-1], value * 2, value[::-1]])
    return None


def changed_list(items, rng):
    place = rng.integers(len(items))
    before, item, after = items[:place], items[place], items[place + 1 :]
    others = [] if (other := another(item, rng)) is None else [[other]] * 4
    return [*before, *pick(rng, [[], [item, item], [pick(rng, items)], *others]), *after]


def tflite_fields(table):
    for name, value in vars(table).items():
        if value is not None:
            yield table, name
        for child in value if isinstance(value, list) else [value]:
            if hasattr(child, "Pack"):
                yield from tflite_fields(child)


def mutate_tflite(model, rng):
    table, name = pick(rng, list(tflite_fields(model)))
    value = getattr(table, name)
    value = value.tolist() if isinstance(value, np.ndarray) else value
    is_list = isinstance(value, list) and value and rng.random() < 0.9
    setattr(table, name, changed_list(value, rng) if is_list else another(value, rng))


def tflite_mutant(seed, by_field):
    maker, rng = GraphMaker(seed), np.random.default_rng(seed)
    x = maker.input((1, *maker.pick((1, 6), (3, 4)), 4))
    graph = maker.graph([maker.layer(maker.layer(x, KINDS[seed % len(KINDS)]))])
    while by_field:
        mutate_tflite(model := unpacked(graph), rng)
        try:
            return packed(model)
        except (TypeError, OverflowError):  # the field's type cannot hold that value
            continue
    return damaged(packed(unpacked(graph)), rng)


def converter_mutant(seed):
    rng = np.random.default_rng(seed)
    while True:
        file = File()
        content = file.giving(*islice(FORMS[seed % len(FORMS)](file), rng.integers(1, 6)))
        mutate_tflite(model := schema.ModelT.InitFromPackedBuf(content, 0), rng)
        with suppress(TypeError, OverflowError):
            return packed(model)


def tflite_outcome(seed, mutant, folder):
    try:
        assert_equals_tflm(mutant(seed), None if seed % BUILT_SHARE else folder)
    except InputError:
        return "refused"
    return "exact"


@pytest.mark.parametrize(
    "mutant",
    [
        partial(tflite_mutant, by_field=False),
        partial(tflite_mutant, by_field=True),
        converter_mutant,
    ],
    ids=["bytes", "fields", "converter"],
)
def test_tflite_mutants(mutant, tmp_path):
    outcomes = Counter(tflite_outcome(seed, mutant, tmp_path) for seed in range(2 * MUTANTS))
    assert min(outcomes["refused"], outcomes["exact"]) > MUTANTS / 10, outcomes


def onnx_fields(message):
    for field, value in message.ListFields():
        yield message, field.name
        for child in value if hasattr(value, "extend") else [value]:
            if isinstance(child, Message):
                yield from onnx_fields(child)


def mutate_onnx(model, rng):
    message, name = pick(rng, list(onnx_fields(model)))
    value = getattr(message, name)
    if name == "raw_data":
        array = onnx.numpy_helper.to_array(message).flatten()
        array[rng.integers(array.size)] = another(array[0].item(), rng)
        message.raw_data = array.tobytes()
    elif name == "op_type":
        message.op_type = pick(rng, model.graph.node).op_type
    elif name == "input" and isinstance(message, onnx.NodeProto) and rng.random() < 0.7:
        value[rng.integers(len(value))] = pick(rng, pick(rng, model.graph.node).output)
    elif hasattr(value, "extend"):
        items = changed_list(list(value), rng)
        message.ClearField(name)
        getattr(message, name).extend(items)
    elif (other := another(value, rng)) is None:
        message.ClearField(name)
    else:
        setattr(message, name, other)


def onnx_original(folder):
    def forward(x, stem, pools, gate, head):
        x = torch.cat([y := stem(x), y[:, :2].sigmoid()], 1)
        x = x.sign() * (x.abs() - gate(x.mean(2, keepdim=True))).relu()
        return head(pools(x).transpose(1, 2))

    torch.manual_seed(0)
    stem = nn.Conv1d(2, 4, 3, 1, 1, groups=2, padding_mode="reflect"), nn.PReLU(4), nn.ReLU6()
    pools = nn.BatchNorm1d(6), nn.MaxPool1d(3, 2, 1), nn.AvgPool1d(2, 2, 1, ceil_mode=True)
    gate = nn.Conv1d(6, 6, 1), nn.Hardsigmoid()
    head = nn.Linear(6, 2), nn.ELU(), nn.Flatten(), nn.Linear(6, 3), nn.Softmax(1)
    network = Applied(forward, *(nn.Sequential(*layers) for layers in (stem, pools, gate, head)))
    to_onnx(network, (2, 8), folder)
    return (folder / "net.onnx").read_bytes()


def onnx_mutant(original, seed, by_field):
    rng = np.random.default_rng(seed)
    while by_field:
        try:
            mutate_onnx(model := onnx.load_from_string(original), rng)
            return model.SerializeToString()
        except ValueError:  # the field's type cannot hold that value
            continue
    return damaged(original, rng)


def onnx_outcome(original, seed, by_field, folder):
    (folder / "net.onnx").write_bytes(onnx_mutant(original, seed, by_field))
    try:
        export_from(folder, "generic")
    except InputError:
        return "refused"
    except CheckError as error:  # a wild weight leaves a valid model that int8 cannot follow
        assert "too far from float" in str(error), seed
        return "inaccurate"
    tflite = (folder / "bundle/model.tflite").read_bytes()
    assert_equals_tflm(tflite, None if seed % BUILT_SHARE else folder)
    return "exact"


@pytest.mark.parametrize("by_field", [False, True])
def test_onnx_mutants(by_field, tmp_path):
    original = onnx_original(tmp_path)
    outcomes = Counter(onnx_outcome(original, seed, by_field, tmp_path) for seed in range(MUTANTS))
    assert min(outcomes["refused"], outcomes["exact"]) > MUTANTS / 20, outcomes
