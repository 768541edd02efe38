"""The shape of the work that one assembly routine does.

A tile is a few output positions by a few pairs of output channels: up to eight sums. Its inputs lie
in a panel, widened to int16, where SMLAD multiplies a pair of them at a time. A step takes one word
of weights (a pair for each of two channels) to one input pair for each position.
"""

from dataclasses import dataclass

from axle_core.arrays import Array
from axle_export.compiler.dsp.finish import Finish
from axle_export.compiler.routine import CACHE_BYTES

MAX_POSITIONS = 3
BLEND = 256


def in_widened_order(values: Array) -> Array:
    """SXTB16 widens bytes 0 and 2, then 1 and 3."""
    return values.reshape(-1, 4)[:, [0, 2, 1, 3]].reshape(values.shape)


@dataclass(frozen=True)
class Tile:
    """Distances in the panel are in pairs."""

    positions: int
    pairs_at_once: int
    """Of channels."""
    position_stride: int
    taps: tuple[int, ...]
    """Where the first position finds its first pair under each tap, in the order of the steps."""
    depth: int
    """The pairs under each tap."""
    channels: int
    even: Finish
    odd: Finish
    code_bytes: int = CACHE_BYTES

    @property
    def blended(self) -> bool:
        """Each weight halfword is 256 * odd + even. Used as it is, it gives 256 * odd + even sums,
        so only the even channel's weights need widening. It needs odd sums that fit 24 bits."""
        return self.odd.gain == BLEND

    @property
    def width(self) -> int:
        return 2 * self.pairs_at_once

    @property
    def first_channels(self) -> list[int]:
        """Of each pass. Where they do not divide, the last steps back and repeats some."""
        firsts = range(0, self.channels, self.width)
        return [max(0, min(first, self.channels - self.width)) for first in firsts]

    def steps(self, depth: int) -> list[list[int]]:
        """The input pairs that each step reads, for the first `depth` pairs of every tap."""
        return [
            [pair + tap + position * self.position_stride for position in range(self.positions)]
            for pair in range(depth)
            for tap in self.taps
            for _ in range(self.pairs_at_once)
        ]
