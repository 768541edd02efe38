"""How far int8 results may lie from the float model's."""

from dataclasses import dataclass

from pydantic import PositiveFloat

from axle_core.stored import Record


@dataclass(frozen=True)
class FloatError:
    """Errors in probability for a classifier, else as a share of the output's int8 range."""

    mean: float
    worst: float
    agreement: float
    """The share of frames whose largest output is the float model's largest."""


class Budget(Record):
    mean: PositiveFloat = 0.03
    worst: PositiveFloat = 0.25

    def allows(self, error: FloatError) -> bool:
        return error.mean <= self.mean and error.worst <= self.worst

    def describe(self, error: FloatError) -> str:
        return (
            f"mean error {error.mean:.4f} (budget {self.mean:g}), "
            f"worst {error.worst:.4f} (budget {self.worst:g})"
        )
