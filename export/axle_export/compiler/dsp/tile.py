"""The shape of the work that one assembly routine does.

A tile is up to three output positions by two output channels: six accumulators. Its inputs lie in
a panel, widened to int16, where SMLAD multiplies a pair of them at a time. A step takes one word
of weights (a pair for each of the two channels) to one input pair for each position.
"""

from dataclasses import dataclass

from axle_core.arrays import Array

MAX_POSITIONS = 3


def in_widened_order(values: Array) -> Array:
    """SXTB16 widens bytes 0 and 2, then 1 and 3."""
    return values.reshape(-1, 4)[:, [0, 2, 1, 3]].reshape(values.shape)


@dataclass(frozen=True)
class Tile:
    """Distances in the panel are in pairs."""

    positions: int
    position_stride: int
    taps: tuple[int, ...]
    """Where the first position finds its first pair under each tap, in the order of the steps."""
    depth: int
    """The pairs under each tap."""
    channels: int
    blended: bool
    """Each weight halfword is 256 * odd + even. Used as it is, it gives 256 * odd + even sums, so
    only the even channel's weights need widening. It needs odd sums that fit 24 bits."""
    limits: tuple[int, int]
    clamps_negatives: bool

    @property
    def channel_pairs(self) -> list[tuple[int, int]]:
        """With an odd count the last pair steps back, and repeats a channel."""
        firsts = (min(first, self.channels - 2) for first in range(0, self.channels, 2))
        return [(max(first, 0), first + 1) for first in firsts]

    def steps(self, depth: int) -> list[list[int]]:
        """The input pairs that each step reads, for the first `depth` pairs of every tap."""
        return [
            [pair + tap + position * self.position_stride for position in range(self.positions)]
            for pair in range(depth)
            for tap in self.taps
        ]
