"""Choose a convolution's tile by its estimated cost, and lay out its constants for that tile."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from axle_core.arrays import Array
from axle_export.compiler.dsp.assembly import tile_routine
from axle_export.compiler.dsp.finish import Finish, finishes
from axle_export.compiler.dsp.tile import BLEND, MAX_POSITIONS, Tile, in_widened_order
from axle_export.compiler.filters import Filters, padded
from axle_export.compiler.kernel import Constant, Kernel
from axle_export.compiler.routine import CACHE_BYTES, Routine
from axle_export.graph import INT8_MAX

PANEL_BYTES = 1280  # a larger panel saves under 1 % of the cycles
DEEP_PANEL_BYTES = 3072  # for a kernel of several rows, whose overlap costs more
SECOND_ROUTINE_GAIN = 0.01  # the share of a layer's cycles that is worth the flash
WIDEN_CYCLES = (3.0, 1.7)  # for a value, alone or in a word of four
PANEL_CYCLES, ROW_CYCLES = 110, 80  # for each panel, and each row of the kernel in it
SET_UP_BYTES, UNCACHED_PENALTY = 120, 1.3  # a routine's code outside its loops; a guess for flash


class _Layout(NamedTuple):
    """The panel is [column, kernel row, channel], with `pitch` values to a column."""

    pitch: int
    taps: tuple[int, ...]
    depth: int


class _Schedule(NamedTuple):
    cost: float
    pitch: int
    tile: Tile
    last_positions: int
    routines: tuple[Routine, Routine]
    """For the whole tiles of a row, and for its end."""


def lower_convolution(name: str, filters: Filters) -> Iterator[Kernel]:
    if not filters.are_ordinary:
        return
    op, width = filters.op, filters.width
    can_blend = filters.reach.max() < 2**23 and filters.weights.min() >= -INT8_MAX
    (even, even_words), (odd, odd_words) = finishes(filters, 1, BLEND if can_blend else 1)
    schedules = [
        schedule
        for layout in _layouts(filters)
        for pairs, positions in _shapes(filters, odd)
        for schedule in _schedules(filters, layout, pairs, positions, even, odd)
    ]
    if not schedules:
        return
    cost, pitch, tile, last_positions, routines = min(schedules, key=_with_wait_states)

    whole, left_over = divmod(width.outputs, tile.positions)

    def panel_bytes(tiles: int) -> int:
        # The last pair may reach one value further.
        return 2 * (filters.columns(tiles * tile.positions + left_over) * pitch + 1)

    most = DEEP_PANEL_BYTES if filters.height.kernel > 1 else PANEL_BYTES
    fitting = range(1, whole + 1)
    tiles = max((count for count in fitting if panel_bytes(count) <= most), default=1)
    panels = math.ceil(whole / tiles)
    columns = width.outputs * min(width.stride, width.span) + panels * max(
        0, width.span - width.stride
    )
    widening = WIDEN_CYCLES[op.input_channels % 4 == 0] * columns * pitch
    row = cost + widening + panels * (PANEL_CYCLES + ROW_CYCLES * filters.height.kernel)
    yield Kernel(
        "axle_dsp_convolve",
        op.inputs,
        op.output,
        filters.definition(
            "dsp_convolution.c",
            name,
            pitch=pitch,
            tile=tile,
            tiles=tiles,
            routines=zip((tile.positions, last_positions), routines, strict=True),
        ),
        arguments=[f"&{name}"],
        constants=[
            Constant(f"{name}_weights", _stream(tile, filters, pitch, even_words, odd_words))
        ],
        scratch_bytes=panel_bytes(tiles),
        lead=filters.lead(tiles * tile.positions + left_over),
        runtime=["axle_dsp_convolution.h"],
        routines=list(routines),
        cost=filters.height.outputs * row,
        c_bytes=260,
    )


def _with_wait_states(schedule: _Schedule) -> float:
    is_cached = schedule.routines[0].code_bytes <= CACHE_BYTES + SET_UP_BYTES
    return schedule.cost * (1 if is_cached else UNCACHED_PENALTY)


def _layouts(filters: Filters) -> Iterator[_Layout]:
    width, column = filters.width, filters.pitch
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
            yield _Layout(column, (0,), len(run))


def _shapes(filters: Filters, odd: Finish) -> Iterator[tuple[int, int]]:
    """Pairs of channels, and the most positions that they leave registers for."""
    most_sums = 4 if odd.starts and odd.gain == BLEND else 3  # of each parity
    yield 1, min(MAX_POSITIONS, filters.width.outputs)
    for pairs in range(2, most_sums + 1):
        positions = min(most_sums // pairs, filters.width.outputs)
        # Repeated channels take flash as well as time.
        repeats_few = -filters.channels % (2 * pairs) <= filters.channels // 64
        if repeats_few and positions >= min(2, filters.width.outputs):
            yield pairs, positions


def _schedules(
    filters: Filters, layout: _Layout, pairs: int, most_positions: int, even: Finish, odd: Finish
) -> Iterator[_Schedule]:
    width = filters.width
    narrower: list[Routine] = []
    for positions in range(1, most_positions + 1):
        tile = Tile(
            positions=positions,
            pairs_at_once=pairs,
            position_stride=width.stride * layout.pitch // 2,
            taps=layout.taps,
            depth=layout.depth,
            channels=filters.channels,
            even=even,
            odd=odd,
            code_bytes=filters.routine_bytes,
        )
        if (routine := tile_routine(tile)) is None:
            return
        (whole, left_over), passes = divmod(width.outputs, positions), len(tile.first_channels)
        overlapping = passes * (whole + bool(left_over)) * routine.cost
        yield _Schedule(overlapping, layout.pitch, tile, positions, (routine, routine))
        if left_over:
            last = narrower[left_over - 1]
            fitted = passes * (whole * routine.cost + last.cost) * (1 + SECOND_ROUTINE_GAIN)
            yield _Schedule(fitted, layout.pitch, tile, left_over, (routine, last))
        narrower.append(routine)


def _spread(filters: Filters, pitch: int) -> Array:
    """Each output channel's weights at the places of their inputs in the panel, as pairs."""
    columns = filters.undilated()
    if filters.op.weights.shape[-1] % 4 == 0:
        columns = in_widened_order(columns)
    run = padded(columns, 2, pitch).reshape(filters.channels, -1)
    return padded(run, 1, 2).reshape(filters.channels, -1, 2)


def _stream(tile: Tile, filters: Filters, pitch: int, even_words: Array, odd_words: Array) -> Array:
    places = [step[0] for step in tile.steps(tile.depth)[:: tile.pairs_at_once]]
    firsts = np.array(tile.first_channels)[:, None]
    channels = np.minimum(firsts + np.arange(tile.width), tile.channels - 1)  # [pass, channel]
    weights = _spread(filters, pitch)[:, places][channels]
    evens, odds = weights[:, ::2], weights[:, 1::2]
    low, high = np.moveaxis(BLEND * odds + (evens if tile.blended else evens & 0xFF), -1, 0)
    words = even_words[channels]
    words[:, 1::2] = odd_words[channels[:, 1::2]]
    starts = words[..., : tile.even.starts].copy()
    starts[:, 1::2] += tile.blended * starts[:, ::2]
    parts = [
        starts,
        (low & 0xFFFF | high << 16).transpose(0, 2, 1),
        firsts - firsts[-1],
        words[..., tile.even.starts :],
    ]
    return np.hstack([part.reshape(len(firsts), -1) for part in parts]).astype(np.uint32)
