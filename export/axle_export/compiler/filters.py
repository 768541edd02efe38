"""A convolution's constants, in the form that every kernel starts from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from axle_core.arrays import Array
from axle_export.compiler.kernel import render
from axle_export.compiler.routine import CACHE_BYTES
from axle_export.fixed_point import rescale
from axle_export.graph import Operator
from axle_export.operators.convolution import Axis, GroupedConvolution, Weighted

MAX_SHIFT = 22  # the zero point is added before the shift, and must still fit


@dataclass(frozen=True)
class Filters:
    op: Weighted
    height: Axis
    width: Axis
    weights: Array
    """[output channel, kernel column, kernel row and each input channel that it reads]"""
    bias: Array
    """With the input's zero point folded in."""
    mantissa: Array
    shift: Array
    shear: int
    """Each kernel row reads this many columns further on. It stands for a 1-D dilation."""
    routine_bytes: int
    """That an unrolled loop should keep within."""

    @classmethod
    def of(cls, op: Weighted, routine_bytes: int = CACHE_BYTES) -> Self:
        height, width, weights = op.height, op.width, op.weights.astype(np.int64)
        if (height, width) == (Axis(height.length), Axis(width.length)):  # rows do not matter
            height, width = Axis(1), Axis(height.length * width.length)
        elif width == Axis(1):  # a single column is a single row
            height, width = width, height
        else:
            weights = weights.transpose(0, 2, 1, 3)
        shear = width.dilation if height == Axis(1) and 1 < width.kernel < width.span else 0
        if shear:  # the taps become rows of the kernel, so that no gap between them is copied
            height = Axis(1, width.kernel, dilation=0)
            width = width._replace(kernel=1, dilation=1, after=width.after - width.span + 1)
        weights = weights.reshape(len(weights), width.kernel, -1)
        bias = op.bias - op.inputs[0].int8.zero_point * weights.sum(axis=(1, 2))
        mantissa, shift = np.transpose(op.multipliers())

        # A dead channel often has extreme scales, but it only needs to give its one value.
        extremes = bias + np.outer([-1, 1], _reach(weights))
        lowest, highest = op.finish_int8(rescale(extremes, mantissa, shift))
        dead = (lowest == highest) & (np.abs(extremes).max(axis=0) << shift.clip(0) < 2**31)
        return cls(
            op,
            height,
            width,
            weights * ~dead[:, None, None],
            np.where(dead, 4 * (lowest - op.output.int8.zero_point), bias),
            np.where(dead, 2**30, mantissa),
            np.where(dead, -1, shift),
            shear,
            routine_bytes,
        )

    @property
    def channels(self) -> int:
        return len(self.weights)

    @property
    def pitch(self) -> int:
        """The input's values in one column of the kernel."""
        return self.height.kernel * self.op.input_channels

    @cached_property
    def reach(self) -> Array:
        return _reach(self.weights)

    @cached_property
    def are_ordinary(self) -> bool:
        """Whether scales and sums are within what the tuned kernels compute exactly."""
        largest = np.abs(self.bias) + self.reach
        return bool(((self.shift < 0) & (self.shift >= -MAX_SHIFT) & (largest < 2**30)).all())

    @property
    def clamps_negatives(self) -> bool:
        """A negative sum always ends at the lower limit, so that its rounding does not matter."""
        return self.op.limits[0] >= self.op.output.int8.zero_point

    def columns(self, positions: int) -> int:
        """The input's, under that many outputs side by side."""
        return (positions - 1) * self.width.stride + self.width.span

    def lead(self, strip: int) -> int:
        """How far before its input the output may start, if it is written `strip` at a time.

        Then nothing is overwritten that is still to be read, even when the last strip steps back.
        """
        axis, ahead, behind, written, read = self.width, strip, strip, 1, 1
        if self.height.outputs > 1:
            axis, ahead, behind = self.height, 1, 0
            written, read = self.width.outputs, self.width.length
        places = np.arange(axis.outputs)
        ends = np.minimum(places + ahead, axis.outputs) * written * self.channels
        starts = np.maximum((places - behind) * axis.stride - axis.before, 0) * read
        return int((ends - starts * self.op.input_channels).max())

    def undilated(self) -> Array:
        """The weights, with zeros between the taps of a dilated kernel."""
        spread = np.zeros((self.channels, self.width.span, self.weights.shape[-1]), np.int64)
        spread[:, :: self.width.dilation] = self.weights
        return spread

    def requantization(self) -> Array:
        """Each channel's words for `axle_requantize`."""
        rounding = (2 * self.op.output.int8.zero_point + 1) << (-self.shift - 1)
        return np.column_stack([2 * self.bias, self.mantissa, rounding, -self.shift])

    def definition(self, template: str, name: str, **values: object) -> str:
        return render(
            template,
            name=name,
            op=self.op,
            height=self.height,
            width=self.width,
            shear=self.shear,
            **values,
        )


def is_depthwise(op: Operator) -> bool:
    """Each channel has one filter of its own."""
    return isinstance(op, GroupedConvolution) and op.groups == op.input_channels == len(op.weights)


def padded(values: Array, axis: int, multiple: int) -> Array:
    """With zeros after it, up to a multiple along one axis."""
    amounts = np.zeros((values.ndim, 2), int)
    amounts[axis, 1] = -values.shape[axis] % multiple
    return np.pad(values, amounts)


def _reach(weights: Array) -> Array:
    """How far any input can move each channel's sum."""
    reach: Array = 128 * np.abs(weights).sum(axis=(1, 2))
    return reach
