"""From a float graph to an int8 one, with ranges taken from calibration inputs."""

import copy
from collections.abc import Mapping, Sequence

import numpy as np

from axle_core.arrays import Array
from axle_core.errors import InputError
from axle_export.graph import INT8_MAX, INT8_MIN, Graph, Quantization, Tensor
from axle_export.operators.convolution import Weighted
from axle_export.operators.elementwise import Add

Range = tuple[float, float]

MAX_BIAS = 2**28  # leaves the accumulator room for the products
MIN_SPAN = 1e-6


def quantize(
    graph: Graph, calibration: Sequence[Array], input_quantization: Quantization | None = None
) -> Graph:
    """An int8 copy of `graph`, tensor for tensor and operator for operator.

    `input_quantization` is for a caller whose inputs are already int8.
    """
    graph = copy.deepcopy(graph)
    ranges = _observe(graph, calibration)
    fixed = {op.output: op.fixed_output for op in graph.operators if op.fixed_output}
    if input_quantization:
        fixed |= dict.fromkeys(graph.inputs, input_quantization)
    for family in _families(graph, ranges):
        chosen = _choose(family, ranges, fixed)
        for tensor in family:
            tensor.quantization = chosen
            if tensor.data is not None:
                tensor.data = chosen.quantize(tensor.data)
    for op in graph.operators:
        if isinstance(op, Weighted):
            _quantize_weights(op)
    return graph


def _observe(graph: Graph, calibration: Sequence[Array]) -> dict[Tensor, Range]:
    """Each tensor's range. It includes zero, which padding and ReLU must hit exactly."""
    ranges = dict.fromkeys(graph.tensors, (0.0, 0.0))
    for values in graph.trace(calibration):
        for tensor, (low, high) in ranges.items():
            if not np.isfinite(values[tensor]).all():
                raise InputError(f"{tensor.name} is not finite on the calibration data. Retrain.")
            ranges[tensor] = min(low, values[tensor].min()), max(high, values[tensor].max())
    return ranges


def _families(graph: Graph, ranges: Mapping[Tensor, Range]) -> list[list[Tensor]]:
    """Tensors that share one quantisation."""
    family = {tensor: [tensor] for tensor in graph.tensors}

    def join(first: Tensor, second: Tensor) -> None:
        joined = list(dict.fromkeys(family[first] + family[second]))
        family.update(dict.fromkeys(joined, joined))

    for op in graph.operators:
        if op.keeps_scale:
            for tensor in op.inputs:
                join(tensor, op.output)
        elif isinstance(op, Add) and family[op.inputs[0]] is family[op.inputs[1]]:
            # On its inputs' scale a sum needs no rounding, as in x - clamp(x, -t, t).
            members = family[op.inputs[0]]
            if _union([*members, op.output], ranges) == _union(members, ranges):
                join(op.inputs[0], op.output)
    return list({id(members): members for members in family.values()}.values())


def _choose(
    family: Sequence[Tensor], ranges: Mapping[Tensor, Range], fixed: Mapping[Tensor, Quantization]
) -> Quantization:
    span = _union(family, ranges)
    given = [tensor for tensor in family if tensor in fixed]
    if not given:
        return _cover(span)
    chosen = fixed[given[0]]
    low, high = chosen.dequantize(np.array([INT8_MIN - 1, INT8_MAX + 1]))
    if span[0] < low or span[1] > high or any(fixed[tensor] != chosen for tensor in given):
        raise InputError(
            f"{given[0].name} has a fixed int8 range, but meets wider values in a minimum or "
            "maximum. Write that layer with sums and ReLU."
        )
    return chosen


def _union(tensors: Sequence[Tensor], ranges: Mapping[Tensor, Range]) -> Range:
    return min(ranges[t][0] for t in tensors), max(ranges[t][1] for t in tensors)


def _cover(span: Range) -> Quantization:
    low, high = span
    # A tensor that calibration found empty gets an ordinary scale, which no kernel overflows on.
    scale = float(np.float32((high - low if high - low > MIN_SPAN else 1) / (INT8_MAX - INT8_MIN)))
    return Quantization(scale, min(INT8_MAX, INT8_MIN - round(float(low) / scale)))


def _quantize_weights(op: Weighted) -> None:
    input_scale = op.inputs[0].int8.scale
    scales = np.maximum(
        np.abs(op.weights).max(axis=(1, 2, 3)) / INT8_MAX,
        np.abs(op.bias) / (input_scale * MAX_BIAS),
    )
    scales = np.where(scales > np.finfo(np.float32).tiny, scales, 1).astype(np.float32)
    op.weights = np.round(op.weights / scales[:, None, None, None]).astype(np.int8)
    op.bias = np.round(op.bias / (input_scale * scales.astype(float))).astype(np.int32)
    op.weight_scales = scales
