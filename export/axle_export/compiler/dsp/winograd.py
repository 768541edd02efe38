"""Winograd's convolution: fewer multiplications, for up to four times the flash.

`runtime/axle_winograd.h` describes the method, and has the transforms of inputs and outputs.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from axle_core.arrays import Array
from axle_export.compiler.dsp.assembly import OPERANDS, SUMS
from axle_export.compiler.dsp.finish import Finish, finishes
from axle_export.compiler.dsp.tile import in_widened_order
from axle_export.compiler.filters import Filters, padded
from axle_export.compiler.kernel import Constant, Kernel, render
from axle_export.compiler.routine import Routine, cycles

POINTS, BLOCK = 6, 24
GAIN = 6  # of the sums, from the transforms
MAX_UNROLLED = 24  # pairs of inputs, so that a routine stays under 1 KiB
MAX_PANEL_BYTES = 8192
INPUT_GAINS = np.array([10, 10, 10, 6, 6, 10])  # the most that the transform raises an input
OUTPUT_GAINS = np.array([1, 1, 1, 4, 4, 1])
# Measured on what GCC makes of the C: for a pair of a tile, a channel of a tile, and so on.
INPUT_CYCLES, TILE_CYCLES, OUTPUT_CYCLES, POINT_CYCLES, STRIP_CYCLES = 42, 26, 6, 16, 260


class Plan(NamedTuple):
    taps: int
    parts: int
    tiles: int

    @property
    def strip(self) -> int:
        """The outputs side by side that one call gives."""
        return self.tiles * (POINTS + 1 - self.taps)

    @property
    def group(self) -> int:
        """The channels that the routine takes at a time."""
        return len(SUMS) // self.tiles


def lower_convolution(name: str, filters: Filters) -> Iterator[Kernel]:
    strides = math.ceil(filters.width.span / filters.width.stride)
    if not filters.are_ordinary or strides == 1:
        return
    plans = [
        Plan(taps, math.ceil(strides / taps), tiles) for taps, tiles in product(range(2, 6), (2, 3))
    ]
    plans = [
        plan
        for plan in plans
        if plan.strip <= filters.width.outputs and _panel_bytes(filters, plan) <= MAX_PANEL_BYTES
    ]
    if plans:
        plan = min(plans, key=lambda plan: _cycles(filters, plan))
        weights = _transformed(filters, plan)
        largest = np.abs(weights).sum(axis=2) @ (128 * INPUT_GAINS * OUTPUT_GAINS)
        ((finish, words),) = finishes(filters, GAIN)
        if (largest + finish.starts * words[:, 0]).max() < 2**31:
            yield _kernel(name, filters, plan, weights, finish, words)


def _kernel(
    name: str, filters: Filters, plan: Plan, weights: Array, finish: Finish, words: Array
) -> Kernel:
    routine = _routine(plan.tiles, _pairs(filters, plan))
    grouped = padded(weights, 0, plan.group)
    stream = grouped.reshape(-1, plan.group, POINTS, _pairs(filters, plan), 2)
    columns = (plan.strip + plan.parts * plan.taps - 1) * filters.width.stride
    sums_bytes = 4 * POINTS * plan.tiles * min(BLOCK, len(grouped))
    return Kernel(
        "axle_winograd_convolve",
        filters.op.inputs,
        filters.op.output,
        filters.definition(
            "winograd.c",
            name,
            plan=plan,
            routine=routine,
            finish=finish,
        ),
        arguments=[f"&{name}", f"{name}_first", f"{name}_last"],
        constants=[
            Constant(f"{name}_weights", stream.transpose(0, 2, 3, 1, 4).astype(np.int16)),
            Constant(f"{name}_channels", words.astype(np.int32)),
        ],
        scratch_bytes=_panel_bytes(filters, plan) + max(columns * filters.pitch, sums_bytes),
        lead=filters.lead(plan.strip),
        runtime=["axle_winograd.h"],
        routines=[routine],
        cost=_cycles(filters, plan),
        c_bytes=plan.tiles * 300 + 250 * (filters.height.kernel > 1) + plan.strip * 28,
    )


def _transformed(filters: Filters, plan: Plan) -> Array:
    """[channel, point, input]: the kernel as a polynomial, at each point."""
    run = padded(filters.undilated(), 1, plan.parts * plan.taps * filters.width.stride)
    by_tap = run.reshape(filters.channels, plan.parts, plan.taps, -1)
    by_tap = padded(by_tap, 3, 2) if by_tap.shape[-1] % 4 else in_widened_order(by_tap)
    powers = np.array([0, 1, -1, 2, -2])[:, None] ** np.arange(plan.taps)
    points = np.vstack([powers, np.eye(plan.taps, dtype=int)[-1]]) * np.c_[[6, -1, -1, 1, 1, 6]]
    weights: Array = np.einsum("pt,cgti->cpgi", points, by_tap)
    return weights.reshape(filters.channels, POINTS, -1)


def _pairs(filters: Filters, plan: Plan) -> int:
    return plan.parts * math.ceil(filters.width.stride * filters.pitch / 2)


def _panel_bytes(filters: Filters, plan: Plan) -> int:
    return 4 * POINTS * plan.tiles * _pairs(filters, plan)


def _cycles(filters: Filters, plan: Plan) -> int:
    pairs, per_output = _pairs(filters, plan), OUTPUT_CYCLES - 3 * filters.clamps_negatives
    products = POINTS * math.ceil(filters.channels / plan.group) * _routine(plan.tiles, pairs).cost
    outputs = filters.channels * (plan.tiles * TILE_CYCLES + plan.strip * per_output)
    strips = filters.height.outputs * math.ceil(filters.width.outputs / plan.strip)
    return strips * (pairs * plan.tiles * INPUT_CYCLES + products + outputs + STRIP_CYCLES)


@cache
def _routine(tiles: int, pairs: int) -> Routine:
    head, unroll, passes = pairs, 0, 0
    if pairs > MAX_UNROLLED:
        # The first pairs start the sums, so there is always a head.
        splits = (((pairs - 1) % n + 1, n, (pairs - 1) // n) for n in range(1, MAX_UNROLLED))
        head, unroll, passes = min(
            (split for split in splits if split[0] + split[1] <= MAX_UNROLLED), key=lambda s: s[2]
        )
    first, body = _multiply(tiles, head, first=True), _multiply(tiles, unroll, first=False)
    text = render(
        "winograd.S", tiles=tiles, pairs=pairs, head=first, body=body, passes=passes, sums=SUMS
    )
    return Routine(text, cycles(first) + passes * (cycles(body) + 6) + POINT_CYCLES)


def _multiply(tiles: int, pairs: int, first: bool) -> list[str]:
    """Each step is a burst of five loads, and six double products."""
    inputs, weights = OPERANDS[:tiles], OPERANDS[tiles:5]
    code = []
    for pair in range(pairs):
        for base, registers in (("r0", inputs), ("r1", weights)):
            words = enumerate(registers, pair * len(registers))
            code += [f"ldr {register}, [{base}, #{4 * word}]" for word, register in words]
        for sum_, (weight, x) in zip(SUMS, product(weights, inputs), strict=True):
            starts = first and not pair
            code.append(
                f"smuad {sum_}, {x}, {weight}" if starts else f"smlad {sum_}, {x}, {weight}, {sum_}"
            )
    return [*code, f"add r0, #{4 * pairs * len(inputs)}", f"add r1, #{4 * pairs * len(weights)}"]
