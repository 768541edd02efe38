"""How far int8 results may lie from the float model's."""

import math
from dataclasses import dataclass

from pydantic import PositiveFloat

from axle_core.stored import Record

STEADY_FRAMES = 64


@dataclass(frozen=True)
class FloatError:
    """Errors in probability for a classifier, else as a share of the output's usual range."""

    frames: int
    mean: float
    percentile_99: float
    """Of each frame's largest error."""
    worst: float
    agreement: float | None
    """The share of frames whose largest output is the float model's. None for one output."""


class Budget(Record):
    """The worst frame in a hundred is not judged: it grows with the data, on a perfect node too."""

    mean: PositiveFloat = 0.03
    percentile_99: PositiveFloat = 0.25

    def mean_over(self, frames: int) -> float:
        """The mean of a few frames scatters more, and is allowed to."""
        return self.mean * math.sqrt(max(1, STEADY_FRAMES / frames))

    def allows(self, error: FloatError) -> bool:
        mean_holds = error.mean <= self.mean_over(error.frames)
        return mean_holds and error.percentile_99 <= self.percentile_99

    def describe(self, error: FloatError) -> str:
        return (
            f"mean error {error.mean:.4f} (budget {self.mean_over(error.frames):.2g}), "
            f"99th percentile {error.percentile_99:.3f} (budget {self.percentile_99:g})"
        )
