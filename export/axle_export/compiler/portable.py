"""The kernels that every CPU shares, for operators that are neither convolutions nor fused."""

from collections.abc import Callable
from typing import Any

import numpy as np

from axle_export.compiler.kernel import Constant, Kernel, render
from axle_export.compiler.moves import lower_moves
from axle_export.graph import Operator
from axle_export.operators.activations import ParametricRelu
from axle_export.operators.convolution import DepthwiseConvolution, GroupedConvolution
from axle_export.operators.layout import Concatenation, Gather, Pad, Transpose
from axle_export.operators.pooling import AveragePool, MaxPool, Pool
from axle_export.operators.softmax import Softmax

# On a Cortex-M4, for each value under a kernel, and for each output.
TAP_CYCLES, POOL_TAP_CYCLES, OUTPUT_CYCLES = 12, 3.5, 60


def _grouped(name: str, op: GroupedConvolution) -> Kernel:
    channels = np.column_stack([op.bias, op.multipliers()]).astype(np.int32)
    return Kernel(
        "axle_convolve_groups",
        op.inputs,
        op.output,
        render("grouped.c", name=name, op=op, height=op.height, width=op.width),
        arguments=[f"&{name}"],
        constants=[Constant(f"{name}_weights", op.weights), Constant(f"{name}_channels", channels)],
        runtime=["axle_grouped.h"],
        cost=TAP_CYCLES * op.macs * (1 + 1.5 / op.weights.shape[-1])
        + OUTPUT_CYCLES * op.output.size,
    )


def _pool(name: str, op: Pool) -> Kernel:
    averages = int(isinstance(op, AveragePool))
    return Kernel(
        name,
        op.inputs,
        op.output,
        render("pool.c", name=name, op=op, height=op.height, width=op.width, averages=averages),
        runtime=["axle_pool.h"],
        cost=(POOL_TAP_CYCLES * op.height.kernel * op.width.kernel + OUTPUT_CYCLES / 4)
        * op.output.size,
        c_bytes=300,
    )


def _softmax(name: str, op: Softmax) -> Kernel:
    return Kernel(
        "axle_softmax",
        op.inputs,
        op.output,
        "",
        arguments=[f"{name}_powers", str(op.output.rows), str(op.output.channels)],
        constants=[Constant(f"{name}_powers", op.powers().astype(np.int32))],
        in_place=True,
        runtime=["axle_softmax.h"],
        cost=OUTPUT_CYCLES * op.output.size,
    )


def _parametric_relu(name: str, op: ParametricRelu) -> Kernel:
    definition = render("parametric_relu.c", name=name, op=op)
    return Kernel(
        name,
        op.inputs,
        op.output,
        definition,
        in_place=True,
        runtime=["axle_arithmetic.h"],
        cost=OUTPUT_CYCLES * op.output.size / 2,
    )


KERNELS: dict[type[Operator], Callable[[str, Any], Kernel]] = {
    AveragePool: _pool,
    Concatenation: lower_moves,
    DepthwiseConvolution: _grouped,
    Gather: lower_moves,
    GroupedConvolution: _grouped,
    MaxPool: _pool,
    Pad: lower_moves,
    ParametricRelu: _parametric_relu,
    Softmax: _softmax,
    Transpose: lower_moves,
}
