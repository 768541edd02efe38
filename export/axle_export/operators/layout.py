"""Operators that compute nothing."""

from dataclasses import dataclass

import numpy as np

from axle_core.arrays import Array
from axle_export.graph import Operator, require


@dataclass(eq=False)
class Reshape(Operator):
    """The same bytes under another shape."""

    keeps_scale = True

    def __post_init__(self) -> None:
        require(self.inputs[0].size == self.output.size, "its input and output differ in size")

    def run_float(self, *inputs: Array) -> Array:
        return inputs[0]


@dataclass(eq=False, kw_only=True)
class Pad(Operator):
    """Zeros around the height and the width. It lasts until `fold_padding` has run."""

    amounts: Array
    """[axis, before and after]"""

    keeps_scale = True

    def __post_init__(self) -> None:
        require(
            self.amounts.shape == (4, 2)
            and not self.amounts[[0, 3]].any()
            and self.amounts.min() >= 0
            and tuple(self.inputs[0].shape + self.amounts.sum(axis=1)) == self.output.shape,
            "only padding of the height and the width is supported",
        )

    def run_float(self, *inputs: Array) -> Array:
        zero = self.output.quantization.zero_point if self.output.quantization else 0
        return np.pad(inputs[0], [(0, 0), *self.amounts], constant_values=zero)
