"""Pooling over windows. Padding only places the windows: it is neither compared nor counted."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from axle_core.arrays import Array
from axle_export.graph import INT8_MIN, require
from axle_export.operators.convolution import Windowed

MAX_WINDOW = 1 << 22  # its sum must fit int32
SCALE_TOLERANCE = 1e-6  # TFLM's
WINDOW_AXES = (-2, -1)
SHARED_SCALE = "its input and output must share one scale and zero point"


@dataclass(eq=False)
class Pool(Windowed):
    keeps_scale = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.height.dilation == self.width.dilation == 1, "TFLM has no dilated pooling")
        require(self.height.kernel * self.width.kernel <= MAX_WINDOW, "its window is too large")
        require(self.output.channels == self.input_channels, "it changes the number of channels")

    def check_int8(self) -> None:
        source, output = self.inputs[0].int8, self.output.int8
        require(
            abs(source.scale - output.scale) <= SCALE_TOLERANCE
            and source.zero_point == output.zero_point,
            SHARED_SCALE,
        )

    def windows(self, values: Array, fill: float = 0) -> Array:
        """[frames, height, width, channels, window height, window width]"""
        size = (self.height.kernel, self.width.kernel)
        everywhere = sliding_window_view(self.padded(values, fill), size, axis=(1, 2))
        return everywhere[:, :: self.height.stride, :: self.width.stride]


class MaxPool(Pool):
    def run_float(self, *inputs: Array) -> Array:
        return self.finish_float(self.windows(inputs[0], -np.inf).max(axis=WINDOW_AXES))

    def run_int8(self, *inputs: Array) -> Array:
        largest: Array = self.windows(inputs[0], INT8_MIN).max(axis=WINDOW_AXES)
        return largest.clip(*self.limits)


class AveragePool(Pool):
    def run_float(self, *inputs: Array) -> Array:
        return self.finish_float(np.divide(*self._sums_and_counts(inputs[0])))

    def run_int8(self, *inputs: Array) -> Array:
        sums, counts = self._sums_and_counts(inputs[0])
        means: Array = np.sign(sums) * ((np.abs(sums) + counts // 2) // counts)
        return means.clip(*self.limits)

    def _sums_and_counts(self, values: Array) -> tuple[Array, Array]:
        present = np.ones((1, self.inputs[0].rows), values.dtype)
        return self.windows(values).sum(WINDOW_AXES), self.windows(present).sum(WINDOW_AXES)
