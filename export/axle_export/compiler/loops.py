"""One C loop for a group of element-wise operators, which may end in a mean.

Channels are the outer loop, so that per-channel operands and a mean's sum stay in registers.
"""

import math
from collections.abc import Mapping

from axle_export.compiler.fusion import Group
from axle_export.compiler.kernel import Kernel, render
from axle_export.compiler.steps import Steps, finished, plus, rescaled
from axle_export.graph import Operator, Tensor
from axle_export.operators.mean import Mean

BYTES_PER_CYCLE = 7  # at most
MAX_UNROLL = 8
PASS_CYCLES, CHANNEL_CYCLES, MEAN_CYCLES, CALL_CYCLES = 6, 8, 20, 30
STEP_BYTES = 3.6


def lower_loop(
    name: str, group: Group, producers: Mapping[Tensor, Operator], lanes: int, code_bytes: int
) -> Kernel:
    last = group[-1]
    mean = last if isinstance(last, Mean) else None
    looped_over = last.inputs[0] if mean else last.output
    rows, channels = looped_over.rows, looped_over.channels
    steps = Steps(name, group, producers)
    value = steps.value(looped_over)
    rows_result, result = (value, None) if mean or rows > 1 else (None, value)
    if mean:
        centred = plus("sum", -rows * looped_over.int8.zero_point)
        result = finished(rescaled(centred, mean.multiplier()), mean.output)

    per_row, per_channel = steps.cycles(varying=True) + 1, steps.cycles(varying=False)
    most = min(MAX_UNROLL, max(1, code_bytes // BYTES_PER_CYCLE // per_row))
    unroll = max(n for n in range(1, most + 1) if rows % n == 0)
    per_channel += CHANNEL_CYCLES + (MEAN_CYCLES if mean else 0)
    row_cycles = rows * (per_row + PASS_CYCLES / unroll) if rows_result else 0
    definition = render(
        "loop.c",
        name=name,
        inputs=steps.inputs,
        rows=rows,
        channels=channels,
        unroll=unroll,
        steps=steps.ordered(),
        summed=bool(mean),
        rows_result=rows_result,
        result=result,
    )
    return Kernel(
        name,
        steps.inputs,
        last.output,
        definition,
        constants=steps.tables,
        in_place=not mean,  # a mean's first result would overwrite what its later channels read
        runtime=["axle_lanes.h"],
        cost=math.ceil(channels / lanes) * (per_channel + row_cycles) + CALL_CYCLES,
        c_bytes=round(STEP_BYTES * (unroll * per_row + per_channel + CALL_CYCLES)),
    )
