"""What can be wrong with a part of a recording, and the sound stretches that are left."""

from collections.abc import Iterable
from enum import StrEnum

import numpy as np

from axle_core.arrays import Array

JOIN_SAMPLES = 32  # defects this close count as one, which bounds their number


class Defect(StrEnum):
    GAP = "gap"
    BACKWARDS = "backwards time"
    RATE = "rate change"
    MISSING_TIME = "missing time"
    MISSING = "missing values"
    CLIPPING = "clipping"
    DEAD = "dead sensor"
    CUT = "cut short"


Defects = dict[Defect, Array]
"""Spans [places, 2] of samples, each from its first to just past its last. A gap has no length."""


class Finds:
    """Collects defects, a block at a time."""

    def __init__(self) -> None:
        self._spans: dict[Defect, list[Array]] = {}

    def add(self, defect: Defect, starts: Array, stops: Array) -> None:
        if len(starts):
            self._spans.setdefault(defect, []).append(join(np.stack([starts, stops], axis=1)))

    def add_where(self, defect: Defect, mask: Array, first_row: int) -> None:
        if mask.any():
            self.add(defect, *(runs_of(mask) + first_row).T)

    def finish(self) -> Defects:
        return {defect: join(np.concatenate(spans)) for defect, spans in self._spans.items()}


def runs_of(mask: Array) -> Array:
    """The spans in which `mask` holds."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def join(spans: Array, within: int = JOIN_SAMPLES) -> Array:
    starts, stops = spans[np.argsort(spans[:, 0], kind="stable")].T
    reach = np.maximum.accumulate(stops)
    apart = starts[1:] > reach[:-1] + within
    return np.stack([starts[np.r_[True, apart]], reach[np.r_[apart, True]]], axis=1)


def sound_stretches(defects: Iterable[Array], length: int, shortest: int) -> list[slice]:
    ends = np.array([[0, 0], [length, length]])
    between = join(np.concatenate([ends, *defects]), within=0).ravel()[1:-1].reshape(-1, 2)
    return [slice(*span) for span in between[np.diff(between)[:, 0] >= shortest].tolist()]
