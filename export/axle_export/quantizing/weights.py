"""A convolution's int8 weights, their scales, and its bias."""

from dataclasses import replace

import numpy as np

from axle_core.arrays import Array
from axle_export.graph import INT8_MAX, Activation
from axle_export.operators.convolution import Weighted

MIN_MULTIPLIER, MAX_MULTIPLIER = 2.0**-20, 0.49  # well within what the fast kernels take
MAX_BIAS = 2**29  # leaves the accumulator room for the products
MAX_GAIN = 128  # output steps for one step of an input, or of an accumulator
DEAD_ALLOWANCE = 4  # times the largest live weight: other inputs may yet wake a dead one


def tame_dead_weights(op: Weighted, live_inputs: Array, live_outputs: Array) -> None:
    """Keep weights that calibration never used from setting the others' scales.

    The float results on the calibration inputs stay the same.
    """
    if len(live_inputs) == op.weights.shape[-1]:
        limits = DEAD_ALLOWANCE * _peaks(op.weights * live_inputs)[:, None, None, None]
        op.weights = op.weights.clip(-limits, limits)
    peaks = _peaks(op.weights)
    limit = DEAD_ALLOWANCE * peaks[live_outputs].max(initial=0)
    shrinking = np.divide(limit, peaks, out=np.ones_like(peaks), where=peaks > limit)
    op.weights, op.bias = op.weights * shrinking[:, None, None, None], op.bias * shrinking


def finest_output_scale(op: Weighted) -> float:
    return op.inputs[0].int8.scale * float(_peaks(op.weights).max()) / INT8_MAX / MAX_MULTIPLIER


def quantize_weights(op: Weighted, exact_mean: Array, mean_steps: Array) -> None:
    """The means are those of its input over frames, in the float graph and in the int8 one."""
    source = op.inputs[0].int8
    limits = np.array([MIN_MULTIPLIER, MAX_GAIN]) * op.output.int8.scale / source.scale
    scales = (_peaks(op.weights) / INT8_MAX).clip(*limits).astype(np.float32)
    rounded = np.round(op.weights / scales[:, None, None, None]).clip(-INT8_MAX, INT8_MAX)

    # What rounding and clipping have shifted on average, here or earlier, the bias takes back.
    wanted = (op.bias + _mean_sums(op, op.weights, exact_mean)) / scales / source.scale
    bias = wanted - _mean_sums(op, rounded, mean_steps - source.zero_point)
    op.weights, op.weight_scales = rounded.astype(np.int8), scales
    op.bias = bias.round().clip(-MAX_BIAS, MAX_BIAS).astype(np.int32)


def _peaks(weights: Array) -> Array:
    peaks: Array = np.abs(weights).max(axis=(1, 2, 3))
    return peaks


def _mean_sums(op: Weighted, weights: Array, frame: Array) -> Array:
    linear = replace(op, weights=weights, bias=np.zeros_like(op.bias), activation=Activation.NONE)
    means: Array = linear.run_float(frame[None]).reshape(-1, op.output.channels).mean(axis=0)
    return means
