"""The scale and zero point of an activation."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from axle_core.arrays import Array
from axle_export.graph import INT8_MAX, INT8_MIN, Graph, Operator, Quantization, Tensor
from axle_export.operators.convolution import Weighted
from axle_export.operators.elementwise import Multiply, Saturating
from axle_export.quantizing.observation import Observation, Range
from axle_export.quantizing.weights import MAX_GAIN, finest_output_scale

STEPS = INT8_MAX - INT8_MIN
MIN_SCALE, MAX_SCALE = 2.0**-38, 2.0**38  # their ratios still fit the file's float32
MIN_CURVE_INPUT_SCALE = 2.0**-12
COARSENING_PASSES = 3  # a shared scale can carry a change back to an earlier layer

CLIPPING_PENALTY = 2  # later layers average rounding errors out, but not clipping errors
SHARES_TRIED = np.geomspace(1, 1e-4, 240)


def cover(span: Range) -> Quantization:
    low, high = span
    scale = _storable((high - low) / STEPS)
    return Quantization(scale, min(INT8_MAX, INT8_MIN - round(low / scale)))


def best_range(family: Sequence[Observation]) -> Range:
    """The range in which rounding and clipping together cost these tensors least."""
    values, weights = map(np.concatenate, zip(*(seen.histogram() for seen in family), strict=True))
    lows, highs = values.min(initial=0) * SHARES_TRIED, values.max(initial=0) * SHARES_TRIED
    below = np.square((lows[:, None] - values).clip(0)) @ weights
    above = np.square((values - highs[:, None]).clip(0)) @ weights
    rounding = np.square((highs - lows[:, None]) / STEPS) / 12 * weights.sum()
    cost = rounding + CLIPPING_PENALTY * (below[:, None] + above)
    low, high = np.unravel_index(cost.argmin(), cost.shape)
    return float(lows[low]), float(highs[high])


def lies_on_steps(frames: Array, quantization: Quantization) -> bool:
    """Inputs that had 8 bits before, such as pixels, would gain errors from any other scale."""
    steps = frames[frames != 0] / quantization.scale
    whole = steps.round()
    # Rounding moves arbitrary values by a quarter of a step on average.
    return bool(whole.all() and np.abs(steps - whole).sum() < len(steps) / 8)


def coarsen(graph: Graph, families: Sequence[Sequence[Tensor]]) -> None:
    """Raise those families' scales that are finer than their operators can use."""
    family_of = {tensor: family for family in families for tensor in family}
    for op in graph.operators * COARSENING_PASSES:
        for tensor, finest in _finest_scales(op):
            if finest > tensor.int8.scale:
                coarser = replace(tensor.int8, scale=_storable(finest))
                for member in family_of.get(tensor, ()):
                    member.quantization = coarser


def _finest_scales(op: Operator) -> Iterator[tuple[Tensor, float]]:
    """Scales below which a tensor would resolve nothing more, and kernels may overflow."""
    scales = [tensor.int8.scale for tensor in op.inputs]
    if isinstance(op, Saturating):
        yield op.inputs[0], MIN_CURVE_INPUT_SCALE
    elif isinstance(op, Weighted):
        yield op.output, finest_output_scale(op)
    elif isinstance(op, Multiply):
        yield op.output, math.prod(scales) / MAX_GAIN
    else:
        yield op.output, max(scales) / MAX_GAIN


def _storable(scale: float) -> float:
    return float(np.float32(np.clip(scale, MIN_SCALE, MAX_SCALE)))
