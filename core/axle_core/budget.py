"""How far int8 results may lie from the float model's."""

from dataclasses import dataclass

from pydantic import PositiveFloat

from axle_core.stored import Record


@dataclass(frozen=True)
class FloatError:
    """Errors in probability for a classifier, else as a share of the output's usual range."""

    mean: float
    percentile_99: float
    """Of each frame's largest error."""
    worst: float
    agreement: float | None
    """The share of frames whose largest output is the float model's. None for one output."""


class Budget(Record):
    """The worst frame is not judged: it grows with the number of frames, on a perfect node too."""

    mean: PositiveFloat = 0.03
    percentile_99: PositiveFloat = 0.2

    def allows(self, error: FloatError) -> bool:
        return error.mean <= self.mean and error.percentile_99 <= self.percentile_99

    def describe(self, error: FloatError) -> str:
        return (
            f"mean error {error.mean:.4f} (budget {self.mean:g}), "
            f"99th percentile {error.percentile_99:.3f} (budget {self.percentile_99:g}), "
            f"worst {error.worst:.3f}"
        )
