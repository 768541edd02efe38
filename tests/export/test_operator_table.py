"""The manual's table of operators, against the readers' own tables and limits."""

import re
from pathlib import Path

import pytest

from axle_export import graph
from axle_export.onnx_import import float_model
from axle_export.onnx_import.reader import CONVERTERS
from axle_export.operators import layout, softmax
from axle_export.tflite import reader
from axle_export.tflite.builtins import LOOKUP, OPERATORS

MANUAL = (Path(__file__).parents[2] / "docs/compiler.md").read_text(encoding="utf-8")
SECTION = MANUAL.partition("## Operators")[2].partition("\n## ")[0]


def column(title):
    titles, *rows = (line.split("|") for line in SECTION.splitlines() if line.startswith("|"))
    return set(re.findall(r"`(\w+)`", "".join(row[titles.index(f" {title} ")] for row in rows)))


def power(number):
    return "2" + str(number.bit_length() - 1).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))


def test_it_lists_exactly_the_operators_that_are_read():
    assert column("TFLite") == {*OPERATORS, *(builtin.name for builtin in LOOKUP)}
    assert column("ONNX") == CONVERTERS.keys() - {"SoftThreshold"}  # our name for a pattern


@pytest.mark.parametrize(
    "limit",
    [
        f"up to {softmax.MAX_CHANNELS} classes",
        f"up to {layout.MAX_CONCATENATED} inputs",
        f"up to {layout.MAX_RANK} axes",
        f"{reader.MAX_FILE_BYTES >> 20} MiB for a `.tflite`",
        f"{float_model.MAX_FILE_BYTES >> 20} MiB for an `.onnx`",
        f"{graph.MAX_OPERATORS} operators",
        f"{power(graph.MAX_TENSOR_VALUES)} values in a tensor",
        f"{power(graph.MAX_GRAPH_VALUES)} in all",
        f"{power(graph.MAX_STEPS)} products",
    ],
)
def test_it_gives_the_limit_that_the_code_has(limit):
    assert f" {limit}" in " ".join(SECTION.split())
