"""A depthwise convolution: its window of padded rows, and C that takes several lanes at a time."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from axle_export.compiler.filters import Filters, padded
from axle_export.compiler.kernel import Constant, Kernel
from axle_export.compiler.steps import finished

WINDOW_BYTES = (1024, 4096)  # half a 2-D input's size, within these
MAX_UNROLL = 16
ROW_COST, CALL_COST = 50, 60
COPY_CYCLES = 0.8  # for a byte
# Cycles on a Cortex-M4, or with four lanes instructions: for a tap, an output and a copied byte.
COSTS = {1: (5, 28, COPY_CYCLES), 4: (3, 14, 0.2)}


class Window(NamedTuple):
    """The inputs under `band` rows of `tiles` tiles of `positions` outputs."""

    filters: Filters
    positions: int
    tiles: int
    band: int

    @classmethod
    def of(cls, filters: Filters, positions: int) -> Self:
        """The largest that fits. It takes several rows only if it takes them whole."""
        height, row = filters.height, math.ceil(filters.width.outputs / positions)
        room = int(np.clip((height.outputs > 1) * filters.op.inputs[0].size // 2, *WINDOW_BYTES))
        spare_columns = room // filters.pitch - filters.columns(positions)
        tiles = int(np.clip(1 + spare_columns // (positions * filters.width.stride), 1, row))
        window = cls(filters, positions, tiles, 1)
        if tiles < row or height.dilation != 1:
            return window
        band = 1 + (room // window.pitch - height.kernel) // height.stride
        return window._replace(band=int(np.clip(band, 1, height.outputs)))

    @property
    def strip(self) -> int:
        return min(self.tiles * self.positions, self.filters.width.outputs)

    @property
    def pitch(self) -> int:
        """Bytes to a row."""
        return self.filters.columns(self.strip) * self.filters.channels

    @property
    def rows(self) -> int:
        return (self.band - 1) * self.filters.height.stride + self.filters.height.kernel

    def cost(self, per_byte: float) -> float:
        """Of filling it throughout the layer."""
        strips = math.ceil(self.filters.width.outputs / self.strip)
        fills = math.ceil(self.filters.height.outputs / self.band) * strips
        copying = self.rows * (ROW_COST + per_byte * self.pitch) if self.rows > 1 else 0
        return fills * (copying + self.band * CALL_COST)

    def kernel(self, name: str, constants: list[Constant], cost: float, **values: object) -> Kernel:
        filters = self.filters
        return Kernel(
            "axle_depthwise_convolve",
            filters.op.inputs,
            filters.op.output,
            filters.definition("depthwise.c", name, window=self, **values),
            arguments=[f"&{name}"],
            constants=constants,
            scratch_bytes=self.rows * self.pitch,
            lead=filters.lead(self.strip),
            runtime=["axle_depthwise.h"],
            cost=cost,
        )


def lower_convolution(name: str, filters: Filters, lanes: int) -> Iterator[Kernel]:
    if not filters.are_ordinary:
        return
    op, taps, window = filters.op, filters.weights[0].size, Window.of(filters, 1)
    weights = np.pad(filters.weights.transpose(2, 1, 0).ravel(), (0, 3))  # for the last lanes
    channels = padded(np.array([filters.bias, filters.mantissa, filters.shift]), 1, 4)
    unroll, (tap, output, copy) = min(taps, MAX_UNROLL), COSTS[lanes]
    per_position = math.ceil(filters.channels / lanes) * (tap * taps + output)
    kernel = window.kernel(
        name,
        [
            Constant(f"{name}_weights", weights.astype(np.int8)),
            Constant(f"{name}_channels", channels.astype(np.int32)),
        ],
        op.output.rows * per_position + window.cost(copy),
        routine=None,
        padded=channels.shape[1],
        unroll=unroll,
        result=finished("steps", op.output, op.limits),
    )
    kernel.runtime.append("axle_lanes.h")
    kernel.c_bytes += 100 + 16 * unroll
    yield kernel
