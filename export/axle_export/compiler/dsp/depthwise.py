"""A depthwise convolution in Thumb-2: one channel at up to six positions, from int8 as it lies.

For each channel the stream holds any word that its sums start from, each kernel row's weights as
halfwords, and the words for its `Finish`.
"""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from axle_export.compiler.depthwise import COPY_CYCLES, Window
from axle_export.compiler.dsp.assembly import BRANCH_CYCLES, LOOP_CYCLES, MAX_OFFSET, OPERANDS, SUMS
from axle_export.compiler.dsp.finish import Finish, finishes
from axle_export.compiler.filters import Filters, padded
from axle_export.compiler.kernel import Constant, Kernel, render
from axle_export.compiler.routine import Routine, cycles

MAX_TAPS = 64
TAPS_AT_ONCE = 4  # two registers of weights


def lower_convolution(name: str, filters: Filters) -> Iterator[Kernel]:
    height, width, channels = filters.height, filters.width, filters.channels
    if not filters.are_ordinary or filters.weights[0].size > MAX_TAPS:
        return
    ((finish, words),) = finishes(filters, 1)
    weights = padded(filters.weights.transpose(0, 2, 1), 2, 2).reshape(channels, -1, 2)
    pairs = weights[..., 0] & 0xFFFF | weights[..., 1] << 16
    stream = np.hstack([words[:, : finish.starts], pairs, words[:, finish.starts :]])

    def schedules() -> Iterator[tuple[float, Window, Routine]]:
        for positions in range(1, min(len(SUMS), width.outputs) + 1):
            window = Window.of(filters, positions)
            rows = tuple(row * window.pitch for row in range(height.kernel))
            taps = tuple(range(0, width.span * channels, width.dilation * channels))
            if rows[-1] + filters.columns(positions) * channels > MAX_OFFSET:
                return
            routine = _routine(positions, width.stride * channels, rows, taps, channels, finish)
            if positions > 1 and routine.code_bytes > filters.routine_bytes:
                return
            tiles = height.outputs * math.ceil(width.outputs / positions)
            yield tiles * channels * routine.cost + window.cost(COPY_CYCLES), window, routine

    if best := min(schedules(), key=lambda schedule: schedule[0], default=None):
        cost, window, routine = best
        constants = [Constant(f"{name}_weights", stream.astype(np.uint32))]
        kernel = window.kernel(name, constants, cost, routine=routine, finish=finish)
        kernel.routines.append(routine)
        yield kernel


@cache
def _routine(
    positions: int,
    step: int,
    rows: tuple[int, ...],
    taps: tuple[int, ...],
    channels: int,
    finish: Finish,
) -> Routine:
    """`step`, `rows` and `taps` are bytes in the window."""
    sums, word = SUMS[:positions], finish.starts
    code = [f"ldr {sums[-1]}, [r1, #0]"] * finish.starts
    unstarted = set(sums[: positions - finish.starts])
    for row in rows:
        for first in range(0, len(taps), TAPS_AT_ONCE):
            some = taps[first : first + TAPS_AT_ONCE]
            count = math.ceil(len(some) / 2)
            weights, inputs = OPERANDS[:count], OPERANDS[count:]
            code += [f"ldr {r}, [r1, #{4 * at}]" for at, r in enumerate(weights, word)]
            word += count
            uses: dict[int, list[tuple[str, int]]] = {}
            for position, sum_ in enumerate(sums):
                for index, tap in enumerate(some):
                    uses.setdefault(row + position * step + tap, []).append((sum_, index))
            places = sorted(uses)
            for start in range(0, len(places), len(inputs)):
                burst = list(zip(inputs, places[start:], strict=False))
                code += [f"ldrsb {x}, [r0, #{place}]" for x, place in burst]
                for x, place in burst:
                    for sum_, index in uses[place]:
                        product = f"b{'bt'[index % 2]} {sum_}, {x}, {weights[index // 2]}"
                        if sum_ in unstarted and not finish.starts:
                            code.append(f"smul{product}")
                        else:  # the last sum holds the start until all others have taken it
                            code.append(f"smla{product}, {sums[-1] if sum_ in unstarted else sum_}")
                        unstarted.discard(sum_)
    output, result, *parameters = OPERANDS[: 2 + finish.words]
    code += [f"ldr {output}, [sp, #OUTPUT]", f"ldr {result}, [sp, #WINDOW_END]"]
    code += [f"ldr {r}, [r1, #{4 * at}]" for at, r in enumerate(parameters, word)]
    code += ["adds r0, #1", f"cmp r0, {result}"]
    for position, sum_ in enumerate(sums):
        code += finish.code(sum_, parameters, result)
        code.append(f"strb {result}, [{output}, #{position * channels}]")
    code += [f"add {output}, #1", f"str {output}, [sp, #OUTPUT]"]
    code.append(f"add r1, #{4 * (word + finish.words)}")
    text = render("dsp_depthwise.S", code=code, positions=positions, step=step, channels=channels)
    return Routine(text, cycles(code) + BRANCH_CYCLES + math.ceil(2 * LOOP_CYCLES / channels))
