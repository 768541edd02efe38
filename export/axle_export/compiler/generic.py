"""The portable convolution: plain C99 that takes any shape and any scales."""

import numpy as np

from axle_export.compiler.kernel import Constant, Kernel, render
from axle_export.operators.convolution import Convolution


def lower_convolution(name: str, op: Convolution) -> Kernel:
    channels = np.column_stack([op.bias, op.multipliers()]).astype(np.int32)
    return Kernel(
        "axle_convolve",
        op.inputs,
        op.output,
        render("convolution.c", name=name, op=op, height=op.height, width=op.width),
        arguments=[f"&{name}"],
        constants=[Constant(f"{name}_weights", op.weights), Constant(f"{name}_channels", channels)],
        runtime=["axle_arithmetic.h", "axle_geometry.h", "axle_convolution.h"],
    )
