"""Convolutions for cores with Helium. The assembly is in `templates/helium_tile.S.j2`."""

import math
from collections.abc import Iterator

import numpy as np

from axle_core.arrays import Array
from axle_export.compiler.filters import Filters, padded
from axle_export.compiler.kernel import Constant, Kernel, render
from axle_export.compiler.routine import Routine

VECTOR, GROUP, MAX_POSITIONS = 16, 4, 2  # bytes; and the channels and positions of a tile
WINDOW_BYTES = 1024
MAX_UNROLLED = 14  # vectors, so that a routine stays under 1 KiB
MAX_STEP = 4095
MOST_ZEROS = 2  # times the weights, in the gaps of a dilated kernel
CALL_INSTRUCTIONS, GROUP_INSTRUCTIONS = 110, 15


def lower_convolution(name: str, filters: Filters) -> Iterator[Kernel]:
    """A dilated kernel is one run of values with zeros in its gaps, or a run for each column."""
    if not filters.are_ordinary or not GROUP <= filters.channels <= MAX_STEP:
        return
    dense_enough = filters.width.span <= MOST_ZEROS * filters.width.kernel
    layouts = [filters.undilated().reshape(filters.channels, 1, -1)] if dense_enough else []
    if 1 < filters.width.dilation <= MAX_STEP // filters.pitch:
        layouts.append(filters.weights)
    for runs in layouts:
        weights = padded(runs, 2, VECTOR).reshape(*runs.shape[:2], -1, VECTOR)
        positions = min(MAX_POSITIONS, filters.width.outputs)
        if routine := _routine(filters, positions, *weights.shape[1:3]):
            yield _kernel(name, filters, positions, weights, routine)


def _kernel(
    name: str, filters: Filters, positions: int, weights: Array, routine: Routine
) -> Kernel:
    op, row = filters.op, math.ceil(filters.width.outputs / positions)
    spare = WINDOW_BYTES // filters.pitch - filters.columns(positions)
    tiles = int(np.clip(1 + spare // (positions * filters.width.stride), 1, row))
    groups, (runs, vectors) = math.ceil(filters.channels / GROUP), weights.shape[1:3]
    calls = math.ceil(row / tiles) * (CALL_INSTRUCTIONS + groups * GROUP_INSTRUCTIONS)
    settings = {"positions": positions, "tiles": tiles, "runs": runs, "vectors": vectors}
    return Kernel(
        "axle_helium_convolve",
        op.inputs,
        op.output,
        filters.definition("helium_convolution.c", name, routine=routine, **settings),
        arguments=[f"&{name}"],
        constants=[Constant(f"{name}_weights", _stream(filters, weights))],
        scratch_bytes=filters.columns(tiles * positions) * filters.pitch,
        lead=filters.lead(tiles * positions),
        runtime=["axle_helium_convolution.h"],
        routines=[routine],
        cost=filters.height.outputs * (row * groups * routine.cost + calls),
    )


def _routine(filters: Filters, positions: int, runs: int, vectors: int) -> Routine | None:
    """None if its steps through the inputs repeat too seldom to make a loop."""
    position_step = filters.width.stride * filters.pitch
    to_next_run = filters.width.dilation * filters.pitch - VECTOR * (vectors - 1)
    steps = ([VECTOR] * (vectors - 1) + [to_next_run if runs > 1 else VECTOR]) * runs
    if (loop := _as_loop(steps)) is None:
        return None
    head, body, passes = loop
    to_next_tile = positions * position_step - sum(steps)
    if not passes and abs(head[-1] + to_next_tile) <= MAX_STEP:
        head[-1], to_next_tile = head[-1] + to_next_tile, 0
    text = render(
        "helium_tile.S",
        channels=filters.channels,
        positions=positions,
        position_step=position_step,
        vectors=len(steps),
        head=head,
        body=body,
        passes=passes,
        to_next_tile=to_next_tile,
        limits=filters.op.limits,
        zero_point=filters.op.output.int8.zero_point,
        clamps_negatives=filters.clamps_negatives,
    )
    per_vector = positions + GROUP * (1 + positions)
    finish = 5 + positions * (9 - filters.clamps_negatives)
    return Routine(text, len(steps) * per_vector + 2 * passes + finish, "AXLE_HELIUM")


def _as_loop(steps: list[int]) -> tuple[list[int], list[int], int] | None:
    """The first steps, those of a loop that follows, and its passes."""
    if len(steps) <= MAX_UNROLLED:
        return list(steps), [], 0
    for unroll in range(MAX_UNROLLED - 1, 0, -1):
        passes = (len(steps) - 1) // unroll
        head, body = steps[: -passes * unroll], steps[-unroll:]
        if len(head) + unroll <= MAX_UNROLLED and head + body * passes == steps and passes < 2**16:
            return head, body, passes
    return None


def _stream(filters: Filters, weights: Array) -> Array:
    """Where the channels are no multiple of four, the last group steps back."""
    words = np.ascontiguousarray(weights, np.int8).view("<i4").reshape(filters.channels, -1, 4)
    stream: list[Array] = []
    for start in range(0, filters.channels, GROUP):
        first = min(start, filters.channels - GROUP)
        group = slice(first, first + GROUP)
        stream += [np.r_[first, filters.bias[group], filters.mantissa[group], filters.shift[group]]]
        stream.append(words[group].transpose(1, 0, 2).ravel())
    return np.concatenate(stream).astype(np.uint32)
