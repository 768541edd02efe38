"""Convolution. A 1-D convolution has a height of one, and a dense layer a kernel of one."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from axle_core.arrays import Array
from axle_export.fixed_point import Multiplier, rescale
from axle_export.graph import MAX_STEPS, Activated, check_shape, require

MAX_SETTING = 2**15 - 1  # TFLM keeps strides, dilations and padding in 16 bits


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
    def padded_length(self) -> int:
        return self.before + self.length + self.after

    @property
    def outputs(self) -> int:
        return (self.padded_length - self.span) // self.stride + 1

    @property
    def is_same(self) -> bool:
        """Its windows are those of TFLite's SAME padding."""
        same = self.padded_same()
        return (self.before, self.outputs) == (same.before, same.outputs)

    @property
    def is_valid(self) -> bool:
        """No window reaches the padding."""
        return self.before == 0 and self.outputs == self._replace(after=0).outputs

    def padded_same(self) -> "Axis":
        """With TFLite's SAME padding, whose odd value goes at the end."""
        total = max(0, (self.length - 1) // self.stride * self.stride + self.span - self.length)
        return self._replace(before=total // 2, after=total - total // 2)

    def under_tap(self, tap: int) -> slice:
        """The padded input's positions that one tap of the kernel visits."""
        first = tap * self.dilation
        return slice(first, first + (self.outputs - 1) * self.stride + 1, self.stride)


@dataclass(eq=False, kw_only=True)
class Windowed(Activated):
    """An operator that slides a window over the height and the width."""

    height: Axis
    width: Axis

    def __post_init__(self) -> None:
        for axis in (self.height, self.width):
            require(
                axis.kernel > 0
                and all(0 < step <= MAX_SETTING for step in (axis.stride, axis.dilation))
                and all(0 <= side <= MAX_SETTING for side in (axis.before, axis.after)),
                "its kernel, stride, dilation or padding is out of range",
            )
        check_shape((self.height.padded_length, self.width.padded_length, self.input_channels))
        require(
            self.inputs[0].size == self.height.length * self.width.length * self.input_channels,
            "its input must be a batch of one, with the channels that it expects",
        )
        require(
            min(self.height.outputs, self.width.outputs) > 0
            and self.output.rows == self.height.outputs * self.width.outputs,
            "the shapes of its input, kernel and output do not fit together",
        )
        steps = max(self.macs, self.output.size * self.height.kernel * self.width.kernel)
        require(steps <= MAX_STEPS, f"it takes over {MAX_STEPS} steps")

    @property
    def input_channels(self) -> int:
        return self.inputs[0].channels

    def padded(self, values: Array, fill: float = 0) -> Array:
        """As [frames, height, width, channels]."""
        height, width = self.height, self.width
        return np.pad(
            values.reshape(len(values), height.length, width.length, -1),
            ((0, 0), (height.before, height.after), (width.before, width.after), (0, 0)),
            constant_values=fill,
        )


@dataclass(eq=False, kw_only=True)
class Weighted(Windowed):
    """Any kind of convolution. Its weights are quantised by output channel."""

    weights: Array
    """[output channels, kernel height, kernel width, input channels that each one reads]"""
    bias: Array
    weight_scales: Array | None = None
    """Once quantised: float32, one for each output channel or one for all."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            self.bias.shape == (len(self.weights),) == (self.output.channels,),
            "the shapes of its weights, bias and output do not fit together",
        )

    @abstractmethod
    def weigh(self, seen: Array, tap: Array) -> Array:
        """[rows, input channels] times one tap's weights, as [rows, output channels]."""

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
        height, width, padded = self.height, self.width, self.padded(values)
        sums = np.zeros((len(values) * self.output.rows, len(self.weights)), values.dtype)
        for row, column in np.ndindex(height.kernel, width.kernel):
            seen = padded[:, height.under_tap(row), width.under_tap(column)]
            tap = self.weights[:, row, column].astype(values.dtype)
            sums += self.weigh(seen.reshape(len(sums), -1), tap)
        return sums


class Convolution(Weighted):
    """Each output channel reads every input channel."""

    @property
    def input_channels(self) -> int:
        return int(self.weights.shape[-1])

    def weigh(self, seen: Array, tap: Array) -> Array:
        products: Array = seen @ tap.T
        return products


class Dense(Convolution):
    """A fully connected layer, applied to each row of its input."""


class GroupedConvolution(Weighted):
    """The channels fall into equal groups, and each output channel reads only its own."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            self.input_channels % self.weights.shape[-1] == 0
            and len(self.weights) % self.groups == 0,
            "its channels do not divide into equal groups",
        )

    @property
    def groups(self) -> int:
        return int(self.input_channels // self.weights.shape[-1])

    def weigh(self, seen: Array, tap: Array) -> Array:
        by_group = seen.reshape(len(seen), self.groups, -1)
        filters = tap.reshape(self.groups, -1, tap.shape[-1])
        products: Array = np.einsum("rgi,goi->rgo", by_group, filters)
        return products.reshape(len(seen), -1)


class DepthwiseConvolution(GroupedConvolution):
    """Each group has one input channel."""
