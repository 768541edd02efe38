"""A depthwise convolution in C, which takes four channels at a time with Helium."""

import math
from collections.abc import Iterator

import numpy as np

from axle_export.compiler.filters import Filters, padded
from axle_export.compiler.kernel import Constant, Kernel
from axle_export.compiler.steps import finished

WINDOW_BYTES, MAX_UNROLL = 1536, 16
# Cycles on a Cortex-M4, or with four lanes instructions: for a tap, an output and a copy.
COSTS = {1: (5, 28, 40), 4: (4, 18, 14)}


def lower_convolution(name: str, filters: Filters, lanes: int) -> Iterator[Kernel]:
    if not filters.are_ordinary:
        return
    op, taps = filters.op, filters.weights[0].size
    fitting = range(1, filters.width.outputs + 1)
    strip = max(
        (n for n in fitting if filters.columns(n) * filters.pitch <= WINDOW_BYTES), default=1
    )
    weights = np.pad(filters.weights.reshape(-1, taps).T.ravel(), (0, 3))  # for the last lanes
    channels = padded(np.array([filters.bias, filters.mantissa, filters.shift]), 1, 4)
    unroll, (tap, output, copy) = min(taps, MAX_UNROLL), COSTS[lanes]
    per_position = math.ceil(filters.channels / lanes) * (tap * taps + output)
    yield Kernel(
        name,
        op.inputs,
        op.output,
        filters.definition(
            "depthwise.c",
            name,
            strip=strip,
            pitch=filters.pitch,
            padded=channels.shape[1],
            unroll=unroll,
            result=finished("steps", op.output, op.limits),
        ),
        constants=[
            Constant(f"{name}_weights", weights.astype(np.int8)),
            Constant(f"{name}_channels", channels.astype(np.int32)),
        ],
        scratch_bytes=filters.columns(strip) * filters.pitch,
        lead=filters.lead(strip),
        runtime=["axle_lanes.h", "axle_window.h"],
        cost=op.output.rows * (per_position + copy * filters.height.kernel * filters.width.stride),
        c_bytes=300 + 16 * unroll,
    )
