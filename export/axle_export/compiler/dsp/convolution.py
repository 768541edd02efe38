"""Choose a convolution's tile by its estimated cost, and lay out its constants for that tile."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from axle_core.arrays import Array
from axle_export.compiler.dsp.assembly import Routine, tile_routine
from axle_export.compiler.dsp.tile import MAX_POSITIONS, Tile
from axle_export.compiler.kernel import Constant, Kernel, render
from axle_export.fixed_point import rescale
from axle_export.graph import INT8_MAX
from axle_export.operators.convolution import Axis, Convolution

PANEL_BYTES = 1024  # a larger panel saves under 1 % of the cycles
SECOND_ROUTINE_GAIN = 0.01  # the share of a layer's cycles that is worth the flash
MAX_SHIFT = 22  # the zero point is added before the shift, and must still fit


class _Layout(NamedTuple):
    """The panel is [column, kernel row, channel], with `pitch` values to a column."""

    pitch: int
    taps: tuple[int, ...]
    depth: int


class _Schedule(NamedTuple):
    cost: float
    pitch: int
    tile: Tile
    routines: tuple[Routine, Routine]
    """For the whole tiles of a row, and for its end."""


def lower_convolution(name: str, op: Convolution) -> Kernel | None:
    """None if the layer's scales or size are beyond what the assembly computes exactly."""
    height, width, weights = op.height, op.width, op.weights.astype(np.int64)
    if width == Axis(1):  # a single column is a single row
        height, width, weights = width, height, weights.transpose(0, 2, 1, 3)
    if (folded := _fold(op, weights)) is None:
        return None
    weights, parameters = folded

    schedules = [
        schedule
        for layout in _layouts(height, width, weights.shape[-1])
        for schedule in _schedules(op, width, layout, weights)
    ]
    if not schedules:
        return None
    _, pitch, tile, routines = min(schedules, key=lambda schedule: schedule.cost)

    def panel_bytes(tiles: int) -> int:
        columns = (tiles * tile.positions - 1) * width.stride + width.span
        return 2 * (columns * pitch + 1)  # the last pair may reach one value further

    fitting = range(1, width.outputs // tile.positions + 1)
    tiles = max((count for count in fitting if panel_bytes(count) <= PANEL_BYTES), default=1)
    stream = _stream(tile, _spread(weights, width, pitch), parameters)
    return Kernel(
        "axle_dsp_convolve",
        op.inputs,
        op.output,
        render(
            "dsp_convolution.c",
            name=name,
            op=op,
            height=height,
            width=width,
            pitch=pitch,
            tile=tile,
            tiles=tiles,
            routines=routines,
        ),
        arguments=[f"&{name}"],
        constants=[Constant(f"{name}_weights", stream)],
        scratch_bytes=panel_bytes(tiles),
        runtime=["axle_arithmetic.h", "axle_geometry.h", "axle_dsp_convolution.h"],
        assembly={routine.label: routine.text for routine in routines},
    )


def _fold(op: Convolution, weights: Array) -> tuple[Array, Array] | None:
    """The weights, and each channel's four requantisation words with the zero points folded in."""
    mantissa, shift = np.transpose(op.multipliers())
    rows = weights.reshape(len(weights), -1)
    bias = op.bias - op.inputs[0].int8.zero_point * rows.sum(axis=1)
    reach = 128 * np.abs(rows).sum(axis=1)
    extremes = np.array([bias - reach, bias + reach])
    if np.abs(extremes).max() >= 2**31:
        return None
    # A dead channel often has extreme scales, but it only needs to give its one value.
    lowest, highest = op.finish_int8(rescale(extremes, mantissa, shift))
    dead = (lowest == highest) & (shift <= 0)
    within_limits = (-shift >= 1) & (-shift <= MAX_SHIFT) & (np.abs(extremes) < 2**30).all(axis=0)
    if not (dead | within_limits).all():
        return None
    right = np.where(dead, 1, -shift)
    rounding = (2 * np.where(dead, lowest, op.output.int8.zero_point) + 1) << (right - 1)
    parameters = np.column_stack([2 * bias * ~dead, mantissa * ~dead, rounding, right])
    return weights * ~dead[:, None, None, None], parameters


def _layouts(height: Axis, width: Axis, channels: int) -> Iterator[_Layout]:
    column = height.kernel * channels
    pairs = (column + 1) // 2
    # Taps a stride apart read the same inputs, so in this order those stay in registers.
    taps = sorted(range(0, width.span, width.dilation), key=lambda tap: tap % width.stride)
    yield _Layout(2 * pairs, tuple(tap * pairs for tap in taps), pairs)
    if width.dilation == 1:  # the window is one run of values, which reaches further
        yield _Layout(2 * pairs, (0,), width.kernel * pairs)
        if column % 2 and width.stride % 2 == 0:  # and pairs may straddle columns
            stride = width.stride * column // 2
            run = range((width.kernel * column + 1) // 2)
            yield _Layout(column, tuple(sorted(run, key=lambda pair: pair % stride)), 1)


def _schedules(
    op: Convolution, width: Axis, layout: _Layout, weights: Array
) -> Iterator[_Schedule]:
    largest_sum = 128 * np.abs(weights).sum(axis=(1, 2, 3)).max()
    narrower: list[Routine] = []
    for positions in range(1, min(MAX_POSITIONS, width.outputs) + 1):
        tile = Tile(
            positions=positions,
            position_stride=width.stride * layout.pitch // 2,
            taps=layout.taps,
            depth=layout.depth,
            channels=len(weights),
            blended=bool(largest_sum < 2**23 and weights.min() >= -INT8_MAX),
            limits=op.limits,
            clamps_negatives=op.limits[0] >= op.output.int8.zero_point,
        )
        if (routine := tile_routine(tile)) is None:
            return
        whole, left_over = divmod(width.outputs, positions)
        overlapping = (whole + bool(left_over)) * routine.cycles
        yield _Schedule(overlapping, layout.pitch, tile, (routine, routine))
        if left_over:
            last = narrower[left_over - 1]
            fitted = (whole * routine.cycles + last.cycles) * (1 + SECOND_ROUTINE_GAIN)
            yield _Schedule(fitted, layout.pitch, tile, (routine, last))
        narrower.append(routine)


def _spread(weights: Array, width: Axis, pitch: int) -> Array:
    """Each output channel's weights at the places of their inputs in the panel, as pairs."""
    count, _, _, channels = weights.shape
    columns = weights.transpose(0, 2, 1, 3).reshape(count, width.kernel, -1)
    if channels % 4 == 0:  # SXTB16 widens bytes 0 and 2, then 1 and 3
        columns = columns.reshape(-1, 4)[:, [0, 2, 1, 3]].reshape(columns.shape)
    spread = np.zeros((count, width.span, pitch), np.int64)
    spread[:, :: width.dilation, : columns.shape[-1]] = columns
    run = spread.reshape(count, -1)
    return np.pad(run, ((0, 0), (0, run.shape[1] % 2))).reshape(count, -1, 2)


def _stream(tile: Tile, pairs: Array, parameters: Array) -> Array:
    in_order = pairs[:, [step[0] for step in tile.steps(tile.depth)]]
    words = []
    for even, odd in tile.channel_pairs:
        low_bytes = in_order[even] if tile.blended else in_order[even] & 0xFF
        halves = (256 * in_order[odd] + low_bytes) & 0xFFFF
        words += [halves[:, 0] | halves[:, 1] << 16, [even], parameters[even], parameters[odd]]
    return np.concatenate(words).astype(np.uint32)
