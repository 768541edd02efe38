"""TFLite's names for the graph's operators."""

from typing import NamedTuple

from axle_export.graph import Operator
from axle_export.operators import elementwise
from axle_export.operators.convolution import Convolution, Dense
from axle_export.operators.layout import Pad, Reshape
from axle_export.operators.mean import Mean


class Builtin(NamedTuple):
    name: str
    version: int
    """The first version of the operator that takes int8 as we write it."""
    options: str | None = None


BUILTINS: dict[type[Operator], Builtin] = {
    Convolution: Builtin("CONV_2D", 3, "Conv2DOptions"),
    Dense: Builtin("FULLY_CONNECTED", 5, "FullyConnectedOptions"),
    Mean: Builtin("MEAN", 2, "ReducerOptions"),
    Pad: Builtin("PAD", 2),
    Reshape: Builtin("RESHAPE", 1),
    elementwise.Abs: Builtin("ABS", 2),
    elementwise.Add: Builtin("ADD", 2, "AddOptions"),
    elementwise.Logistic: Builtin("LOGISTIC", 2),
    elementwise.Maximum: Builtin("MAXIMUM", 2),
    elementwise.Minimum: Builtin("MINIMUM", 2),
    elementwise.Multiply: Builtin("MUL", 2, "MulOptions"),
    elementwise.Relu: Builtin("RELU", 2),
    elementwise.Subtract: Builtin("SUB", 2, "SubOptions"),
}

OPERATORS = {builtin.name: kind for kind, builtin in BUILTINS.items()} | {
    "EXPAND_DIMS": Reshape,
    "SQUEEZE": Reshape,
}

FILE_IDENTIFIER = b"TFL3"
SCHEMA_VERSION = 3
