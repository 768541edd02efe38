"""What the float graph's tensors hold on the calibration inputs."""

import math
from collections.abc import Sequence

import numpy as np

from axle_core.arrays import Array
from axle_core.errors import InputError
from axle_export.graph import Graph, Operator, Tensor
from axle_export.operators.elementwise import Logistic, Maximum, Minimum, Relu
from axle_export.operators.layout import Reshape

Range = tuple[float, float]

USUAL_SHARE = 0.75
OUTLIER_RATIO = 2

# What an operator can tell apart in its input. Those that only select values need no more than
# their output's range, which the input shares.
VISIBLE: dict[type[Operator], Range] = {
    Relu: (0, math.inf),
    Logistic: (-6.25, 6.25),  # beyond it, the int8 result stays the same
    Minimum: (0, 0),
    Maximum: (0, 0),
    Reshape: (0, 0),
}
EVERYTHING = (-math.inf, math.inf)

# New frames exceed what calibration saw. Each step up this ladder is e times rarer, and louder by
# a share of the growth among the loudest frames. The share was chosen on the benchmark.
LADDER = np.arange(6)
GROWTH_SHARE = 0.4
MAX_GROWTH = 0.25
LOUDEST_FRAMES = 8

# A float32's leading bits are its bin, so a histogram needs no range in advance.
DROPPED_BITS = 18
BINS = 1 << 32 - DROPPED_BITS
OUTER_EDGES = (np.arange(BINS, dtype=np.uint32) << DROPPED_BITS) + (2**DROPPED_BITS - 1)


class Observation:
    """One tensor's values, as far as its readers can see them."""

    def __init__(self, tensor: Tensor, visible: Range) -> None:
        self._visible = visible
        self._counts = np.zeros(BINS)
        self._peaks: list[float] = []
        self.range: Range = (0, 0)
        """It includes zero, which padding and ReLU must hit exactly."""
        self.live = np.zeros(tensor.channels, bool)
        """The channels that were ever other than zero."""

    def add(self, values: Array, weights: Array) -> None:
        """Take in [frames, ...], each frame with its weight."""
        rows = values.reshape(len(values), -1)
        ends = np.clip([rows.min(axis=1), rows.max(axis=1)], *self._visible)
        low, high = float(ends.min()), float(ends.max())
        self._peaks += (np.abs(ends).max(axis=0) * np.sqrt(weights)).tolist()
        self.range = min(self.range[0], low), max(self.range[1], high)
        if not self.live.all():
            self.live |= values.reshape(-1, len(self.live)).any(axis=0)
        if low or high:
            bins = values.astype(np.float32).view(np.uint32).ravel() >> DROPPED_BITS
            self._counts += np.bincount(bins, weights.repeat(values[0].size), BINS)

    def histogram(self) -> tuple[Array, Array]:
        """The values to expect, and their weights. Zeros have none: every scale holds them."""
        bins = np.flatnonzero(self._counts)
        bins = bins[bins % (BINS // 2) > 0]  # those of +0 and -0
        values = OUTER_EDGES[bins].view(np.float32).astype(float).clip(*self.range)
        counts = self._counts[bins] * (values != 0)
        odds = np.exp(-LADDER) / np.exp(-LADDER).sum()
        louder = np.outer(np.exp(GROWTH_SHARE * self._growth() * LADDER), values).clip(
            *self._visible
        )
        return louder.ravel(), np.outer(odds, counts).ravel()

    def _growth(self) -> float:
        """Hill's estimate: by how much, in logarithms, the top peaks exceed the next one."""
        top = np.log(sorted(peak for peak in self._peaks if peak)[-LOUDEST_FRAMES - 1 :])
        return min(float((top[1:] - top[0]).mean()), MAX_GROWTH) if len(top) > 1 else 0


def frame_weights(calibration: Sequence[Array]) -> Array:
    """One for a usual frame. Less for a far louder one, whose errors would outweigh all others."""
    weights = np.ones(len(calibration[0]))
    for frames in calibration:
        peaks = np.abs(frames.reshape(len(frames), -1)).max(axis=1).astype(float)
        limit = OUTLIER_RATIO * np.quantile(peaks, USUAL_SHARE, method="lower")
        if 0 < limit < math.inf:
            weights = np.minimum(weights, np.square(limit / np.maximum(peaks, limit)))
    return weights


def observe(
    graph: Graph, calibration: Sequence[Array], weights: Array
) -> dict[Tensor, Observation]:
    readers, seen = graph.readers(), {}
    for tensor in graph.tensors:
        ranges = [VISIBLE.get(type(op), EVERYTHING) for op in readers[tensor]]
        seen[tensor] = Observation(tensor, EVERYTHING if tensor in graph.outputs else union(ranges))
    for values in graph.trace(calibration):
        batch, weights = np.split(weights, [len(values[graph.inputs[0]])])
        for tensor, observation in seen.items():
            if not np.isfinite(values[tensor]).all():
                raise InputError(f"{tensor.name} is not finite on the calibration data. Retrain.")
            observation.add(values[tensor], batch if tensor.data is None else batch[:1])
    return seen


def union(ranges: Sequence[Range]) -> Range:
    return min((low for low, _ in ranges), default=0), max((high for _, high in ranges), default=0)
