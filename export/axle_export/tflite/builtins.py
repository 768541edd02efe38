"""TFLite's names for the graph's operators."""

from typing import NamedTuple

from axle_export.graph import Operator
from axle_export.operators import activations, convolution, elementwise, layout, pooling
from axle_export.operators.mean import Mean, Sum
from axle_export.operators.softmax import Softmax


class Builtin(NamedTuple):
    name: str
    version: int
    """The first version of the operator that takes int8 as we write it."""
    options: str | None = None
    inputs: range = range(1, 2)
    """How many it may have."""
    outputs: range = range(1, 2)


ONE, TWO, THREE, FOUR, MANY = range(1, 2), range(2, 3), range(3, 4), range(4, 5), range(1, 1025)
ONE_OR_TWO, TWO_OR_THREE, THREE_OR_FOUR = range(1, 3), range(2, 4), range(3, 5)

BUILTINS: dict[type[Operator], Builtin] = {
    Mean: Builtin("MEAN", 2, "ReducerOptions", TWO),
    Softmax: Builtin("SOFTMAX", 2, "SoftmaxOptions"),
    activations.Elu: Builtin("ELU", 1),
    activations.HardSwish: Builtin("HARD_SWISH", 1),
    activations.LeakyRelu: Builtin("LEAKY_RELU", 1, "LeakyReluOptions"),
    activations.ParametricRelu: Builtin("PRELU", 1, None, TWO),
    activations.Relu6: Builtin("RELU6", 2),
    activations.Requantize: Builtin("QUANTIZE", 1),
    convolution.GroupedConvolution: Builtin("CONV_2D", 6, "Conv2DOptions", TWO_OR_THREE),
    convolution.Convolution: Builtin("CONV_2D", 3, "Conv2DOptions", TWO_OR_THREE),
    convolution.Dense: Builtin("FULLY_CONNECTED", 5, "FullyConnectedOptions", TWO_OR_THREE),
    convolution.DepthwiseConvolution: Builtin(
        "DEPTHWISE_CONV_2D", 3, "DepthwiseConv2DOptions", TWO_OR_THREE
    ),
    elementwise.Abs: Builtin("ABS", 2),
    elementwise.Add: Builtin("ADD", 2, "AddOptions", TWO),
    elementwise.Logistic: Builtin("LOGISTIC", 2),
    elementwise.Maximum: Builtin("MAXIMUM", 2, None, TWO),
    elementwise.Minimum: Builtin("MINIMUM", 2, None, TWO),
    elementwise.Multiply: Builtin("MUL", 2, "MulOptions", TWO),
    elementwise.Relu: Builtin("RELU", 2),
    elementwise.Subtract: Builtin("SUB", 2, "SubOptions", TWO),
    elementwise.Tanh: Builtin("TANH", 2),
    layout.Concatenation: Builtin("CONCATENATION", 2, "ConcatenationOptions", MANY),
    layout.Gather: Builtin("GATHER", 2, "GatherOptions", TWO),
    layout.Pad: Builtin("PAD", 2, None, TWO_OR_THREE),
    layout.Reshape: Builtin("RESHAPE", 1, None, ONE_OR_TWO),
    layout.Transpose: Builtin("TRANSPOSE", 2, None, TWO),
    pooling.AveragePool: Builtin("AVERAGE_POOL_2D", 2, "Pool2DOptions"),
    pooling.MaxPool: Builtin("MAX_POOL_2D", 2, "Pool2DOptions"),
}
PAD_WITH_VALUE = Builtin("PADV2", 2, None, TWO_OR_THREE)

# The others that we read, each with the operator that does most of its work.
OTHER_FORMS: list[tuple[type[Operator], Builtin]] = [
    (Sum, Builtin("SUM", 2, "ReducerOptions", TWO)),
    (convolution.Convolution, Builtin("TRANSPOSE_CONV", 3, "TransposeConvOptions", THREE_OR_FOUR)),
    (layout.Concatenation, Builtin("PACK", 2, "PackOptions", MANY)),
    (layout.Gather, Builtin("MIRROR_PAD", 2, "MirrorPadOptions", TWO)),
    (layout.Gather, Builtin("RESIZE_NEAREST_NEIGHBOR", 2, "ResizeNearestNeighborOptions", TWO)),
    (layout.Gather, Builtin("SLICE", 2, None, THREE)),
    (layout.Gather, Builtin("SPLIT", 2, "SplitOptions", TWO, MANY)),
    (layout.Gather, Builtin("SPLIT_V", 2, "SplitVOptions", THREE, MANY)),
    (layout.Gather, Builtin("STRIDED_SLICE", 2, "StridedSliceOptions", FOUR)),
    (layout.Gather, Builtin("UNPACK", 2, "UnpackOptions", ONE, MANY)),
    (layout.Pad, PAD_WITH_VALUE),
    (layout.Reshape, Builtin("EXPAND_DIMS", 1, None, TWO)),
    (layout.Reshape, Builtin("SQUEEZE", 1, "SqueezeOptions")),
    (pooling.MaxPool, Builtin("REDUCE_MAX", 2, "ReducerOptions", TWO)),
]

# By name. CONV_2D gives `Convolution`, the later of its two; the shapes tell if it has groups.
OPERATORS: dict[str, tuple[type[Operator], Builtin]] = {
    builtin.name: (kind, builtin) for kind, builtin in (*BUILTINS.items(), *OTHER_FORMS)
}

# A `Lookup` is table[int32(x) + 128]. TFLM has no such operator, but it has these three.
LOOKUP = (Builtin("CAST", 1), BUILTINS[elementwise.Add], BUILTINS[layout.Gather])

FILE_IDENTIFIER = b"TFL3"
SCHEMA_VERSION = 3
