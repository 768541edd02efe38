"""Means and sums over all positions."""

from dataclasses import dataclass

from axle_core.arrays import Array
from axle_export.fixed_point import Multiplier, rescale
from axle_export.graph import Rescaling, require


@dataclass(eq=False)
class Mean(Rescaling):
    """Each channel's mean over all rows."""

    def __post_init__(self) -> None:
        require(
            self.output.size == self.output.channels == self.inputs[0].channels,
            "its output must hold one value for each channel",
        )

    @property
    def divisor(self) -> int:
        return self.inputs[0].rows

    def multiplier(self) -> Multiplier:
        """From the sum to the output. TFLM folds in the division, and truncates it."""
        rows = self.divisor
        mantissa, shift = Multiplier.of(self.inputs[0].int8.scale / self.output.int8.scale)
        gain = min(rows.bit_length() - 1, 31 + shift)
        return Multiplier((mantissa << gain) // rows, shift - gain)

    def check_int8(self) -> None:
        require(self.multiplier().shift < 31, "its scales are too far apart")

    def run_float(self, *inputs: Array) -> Array:
        return self._sums(inputs[0]) / self.divisor

    def run_int8(self, *inputs: Array) -> Array:
        sums = self._sums(inputs[0] - self.inputs[0].int8.zero_point)
        return self.finish_int8(rescale(sums, *self.multiplier()))

    def _sums(self, values: Array) -> Array:
        sums: Array = values.reshape(len(values), -1, self.output.channels).sum(axis=1)
        return sums


class Sum(Mean):
    @property
    def divisor(self) -> int:
        return 1
