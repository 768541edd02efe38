"""The portable convolution: plain C99 that takes any shape and any scales."""

from collections.abc import Iterator

import numpy as np

from axle_export.compiler.filters import Filters
from axle_export.compiler.kernel import Constant, Kernel

CYCLES_PER_MAC, CYCLES_PER_OUTPUT, CYCLES_PER_POSITION = 4.2, 45, 110


def lower_convolution(name: str, filters: Filters) -> Iterator[Kernel]:
    op = filters.op
    channels = np.column_stack([filters.bias, filters.mantissa, filters.shift]).astype(np.int32)
    yield Kernel(
        "axle_convolve",
        op.inputs,
        op.output,
        filters.definition("convolution.c", name),
        arguments=[f"&{name}"],
        constants=[
            Constant(f"{name}_weights", filters.weights.astype(np.int8)),
            Constant(f"{name}_channels", channels),
        ],
        scratch_bytes=filters.columns(1) * filters.pitch,
        lead=filters.lead(1),
        runtime=["axle_convolution.h"],
        cost=CYCLES_PER_MAC * op.macs
        + CYCLES_PER_OUTPUT * op.output.size
        + CYCLES_PER_POSITION * op.output.rows,
    )
