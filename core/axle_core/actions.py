"""What a depot should do about a finding."""

from dataclasses import dataclass
from enum import StrEnum

from axle_core.errors import InputError
from axle_core.model import HEALTHY
from axle_core.verdict import UNKNOWN, Finding

WORN_FLAT_FACTOR = 1.8  # wear makes a flat up to this much longer than a new one of its depth


class Action(StrEnum):
    """The most urgent comes first."""

    REMOVE = "remove"
    PLAN = "plan repair"
    WATCH = "watch"
    CHECK = "check"
    NONE = "none"


@dataclass(frozen=True)
class Limits:
    """The sizes from which to plan a repair, and from which to take the wheel out of service."""

    flat_mm: tuple[float, float] = (40, 60)
    """Of the visible flat."""
    radius_mm: tuple[float, float] = (2, 4)

    def __post_init__(self) -> None:
        if not all(0 < plan <= remove for plan, remove in (self.flat_mm, self.radius_mm)):
            raise InputError("Give two limits above zero, the lower one first.")

    def of(self, task: str) -> tuple[float, float]:
        return self.flat_mm if task == "flat" else self.radius_mm


def bound_per_size(task: str) -> float:
    return WORN_FLAT_FACTOR if task == "flat" else 1


def upper_bound_mm(task: str, finding: Finding) -> float | None:
    """The most that an inspector may measure, which is what limits apply to."""
    if finding.size_interval_mm is None:
        return None
    return finding.size_interval_mm[1] * bound_per_size(task)


def action_for(task: str, finding: Finding, limits: Limits) -> Action:
    if finding.verdict == HEALTHY:
        return Action.NONE
    if finding.verdict == UNKNOWN or (bound := upper_bound_mm(task, finding)) is None:
        return Action.CHECK
    plan, remove = limits.of(task)
    return Action.REMOVE if bound >= remove else Action.PLAN if bound >= plan else Action.WATCH
