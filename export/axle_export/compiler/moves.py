"""Padding, joining, gathering and transposing, each as a table of strided copies."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from axle_export.compiler.kernel import Constant, Kernel, render
from axle_export.operators.layout import MAX_RANK, Concatenation, Gather, Pad, Transpose

CYCLES_PER_VALUE = 4  # about, on a Cortex-M4


class _Loop(NamedTuple):
    repeats: int
    input_step: int
    output_step: int


def lower_moves(name: str, op: Concatenation | Gather | Pad | Transpose) -> Kernel:
    match op:
        case Concatenation():
            by_input = [[move] for move in _joined(op)]
        case Gather():
            by_input = [list(_gathered(op))]
        case Pad():
            by_input = [[_padded(op)]]
        case Transpose():
            by_input = [[_transposed(op)]]
    tables = [
        Constant(f"{name}_moves{index}", np.array(moves, np.int32))
        for index, moves in enumerate(by_input)
    ]
    fill = int(op.fill) if isinstance(op, Pad) else None
    return Kernel(
        name,
        op.inputs[: len(tables)],
        op.output,
        render("moves.c", name=name, tables=tables, fill=fill, size=op.output.size),
        constants=tables,
        runtime=["axle_move.h"],
        cost=CYCLES_PER_VALUE * op.output.size,
    )


def _joined(op: Concatenation) -> Iterator[list[int]]:
    rows, start = math.prod(op.output.shape[: op.axis]), 0
    for tensor in op.inputs:
        run = tensor.size // rows
        yield _move(0, start, [_Loop(rows, run, op.output.size // rows), _Loop(run, 1, 1)])
        start += run


def _gathered(op: Gather) -> Iterator[list[int]]:
    """One move for each stretch of evenly spaced indices."""
    source, indices = op.inputs[0], op.indices.tolist()
    rows, run = math.prod(source.shape[: op.axis]), _steps(source.shape)[op.axis]
    outer = _Loop(rows, source.size // rows, op.output.size // rows)
    first = 0
    while first < len(indices):
        end = min(first + 2, len(indices))
        step = indices[end - 1] - indices[first]
        while end < len(indices) and indices[end] - indices[end - 1] == step:
            end += 1
        loops = [outer, _Loop(end - first, step * run, run), _Loop(run, 1, 1)]
        yield _move(indices[first] * run, first * run, loops)
        first = end


def _padded(op: Pad) -> list[int]:
    shape, output_steps = op.inputs[0].shape, _steps(op.output.shape)
    loops = list(map(_Loop, shape, _steps(shape), output_steps))
    return _move(0, int(op.amounts[:, 0] @ output_steps), loops)


def _transposed(op: Transpose) -> list[int]:
    input_steps = [_steps(op.inputs[0].shape)[axis] for axis in op.order]
    return _move(0, 0, list(map(_Loop, op.output.shape, input_steps, _steps(op.output.shape))))


def _steps(shape: tuple[int, ...]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _move(input_start: int, output_start: int, loops: Sequence[_Loop]) -> list[int]:
    """A row of the table. Loops that continue each other are merged, to make long runs."""
    merged = [_Loop(1, 1, 1)]
    for loop in reversed(loops):
        repeats, input_step, output_step = merged[0]
        if (loop.input_step, loop.output_step) == (repeats * input_step, repeats * output_step):
            merged[0] = _Loop(repeats * loop.repeats, input_step, output_step)
        elif repeats == 1:
            merged[0] = loop
        elif loop.repeats > 1:
            merged.insert(0, loop)
    idle = [_Loop(1, 0, 0)] * (MAX_RANK - len(merged))
    return [input_start, output_start, *(number for loop in idle + merged for number in loop)]
