"""Convolution. A 1-D convolution has a height of one, and a dense layer a kernel of one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from axle_core.arrays import Array
from axle_export.fixed_point import Multiplier, rescale
from axle_export.graph import Rescaling, require


class Axis(NamedTuple):
    """How a kernel moves along the height or the width."""

    length: int
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def outputs(self) -> int:
        return (self.before + self.length + self.after - self.span) // self.stride + 1

    def padded_same(self) -> "Axis":
        """With TFLite's SAME padding, whose odd value goes at the end."""
        total = max(0, (self.length - 1) // self.stride * self.stride + self.span - self.length)
        return self._replace(before=total // 2, after=total - total // 2)

    def under_tap(self, tap: int) -> slice:
        """The padded input's positions that one tap of the kernel visits."""
        first = tap * self.dilation
        return slice(first, first + (self.outputs - 1) * self.stride + 1, self.stride)


@dataclass(eq=False, kw_only=True)
class Convolution(Rescaling):
    height: Axis
    width: Axis
    weights: Array
    """[output channels, kernel height, kernel width, input channels]"""
    bias: Array
    weight_scales: Array | None = None
    """Once quantised: float32, one for each output channel or one for all."""

    def __post_init__(self) -> None:
        channels, depth = len(self.weights), self.weights.shape[-1]
        require(
            self.inputs[0].size == self.height.length * self.width.length * depth,
            "groups, and batches of more than one, are not supported",
        )
        require(
            min(self.height.outputs, self.width.outputs) > 0
            and self.output.channels == channels
            and self.output.rows == self.height.outputs * self.width.outputs
            and self.bias.shape == (channels,),
            "the shapes of its weights, bias and output do not fit together",
        )

    @property
    def macs(self) -> int:
        return int(self.output.rows * self.weights.size)

    def multipliers(self) -> list[Multiplier]:
        assert self.weight_scales is not None
        scales = np.broadcast_to(self.weight_scales, len(self.weights)).astype(float)
        reals = self.inputs[0].int8.scale * scales / self.output.int8.scale
        return [Multiplier.of(real) for real in reals]

    def check_int8(self) -> None:
        require(max(m.shift for m in self.multipliers()) < 31, "its scales are too far apart")

    def run_float(self, *inputs: Array) -> Array:
        return self.finish_float(self._correlate(inputs[0]) + self.bias)

    def run_int8(self, *inputs: Array) -> Array:
        # Doubles hold these sums exactly, and only they have a fast matrix product.
        centred = (inputs[0] - self.inputs[0].int8.zero_point).astype(np.float64)
        sums = self._correlate(centred).astype(np.int64) + self.bias
        return self.finish_int8(rescale(sums, *np.transpose(self.multipliers())))

    def _correlate(self, values: Array) -> Array:
        height, width, depth = self.height, self.width, self.weights.shape[-1]
        padded = np.pad(
            values.reshape(-1, height.length, width.length, depth),
            ((0, 0), (height.before, height.after), (width.before, width.after), (0, 0)),
        )
        sums = np.zeros((len(values) * self.output.rows, len(self.weights)), values.dtype)
        for row, column in np.ndindex(height.kernel, width.kernel):
            seen = padded[:, height.under_tap(row), width.under_tap(column)]
            sums += seen.reshape(-1, depth) @ self.weights[:, row, column].T.astype(values.dtype)
        return sums


class Dense(Convolution):
    """A fully connected layer, applied to each row of its input."""
