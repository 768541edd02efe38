"""From a float graph to an int8 one, fitted to calibration inputs."""

import copy
from collections.abc import Mapping, Sequence

import numpy as np

from axle_core.arrays import Array
from axle_core.errors import InputError
from axle_export.graph import INT8_MAX, INT8_MIN, Graph, Quantization, Tensor
from axle_export.operators.convolution import Weighted
from axle_export.operators.elementwise import Add
from axle_export.quantizing.fitting import fit_weights, mean_inputs, usual_examples
from axle_export.quantizing.observation import Observation, Range, frame_weights, observe, union
from axle_export.quantizing.scales import best_range, coarsen, cover, lies_on_steps
from axle_export.quantizing.weights import tame_dead_weights


def quantize(
    graph: Graph, calibration: Sequence[Array], input_quantization: Quantization | None = None
) -> Graph:
    """An int8 copy of `graph`, tensor for tensor and operator for operator.

    `input_quantization` is for a caller whose inputs are already int8.
    """
    graph, weights = copy.deepcopy(graph), frame_weights(calibration)
    seen = observe(graph, calibration, weights)
    examples = usual_examples(graph, calibration, weights)
    means = mean_inputs(graph, examples)
    for op in graph.operators:
        if isinstance(op, Weighted):
            tame_dead_weights(op, seen[op.inputs[0]].live, seen[op.output].live)

    fixed = {op.output: op.fixed_output for op in graph.operators if op.fixed_output}
    if input_quantization:
        fixed |= dict.fromkeys(graph.inputs, input_quantization)
    families, inputs = _families(graph, seen), dict(zip(graph.inputs, calibration, strict=True))
    free = [family for family in families if fixed.keys().isdisjoint(family)]
    for family in families:
        chosen = _choose(family, seen, inputs) if family in free else _given(family, seen, fixed)
        for tensor in family:
            tensor.quantization = chosen
    coarsen(graph, free)

    for tensor in graph.tensors:
        if tensor.data is not None:
            tensor.data = tensor.int8.quantize(tensor.data)
    fit_weights(graph, examples, means)
    return graph


def _families(graph: Graph, seen: Mapping[Tensor, Observation]) -> list[list[Tensor]]:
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
            if _union([*members, op.output], seen) == _union(members, seen):
                join(op.inputs[0], op.output)
    return list({id(members): members for members in family.values()}.values())


def _choose(
    family: Sequence[Tensor], seen: Mapping[Tensor, Observation], inputs: Mapping[Tensor, Array]
) -> Quantization:
    whole = cover(_union(family, seen))
    constant = all(tensor.data is not None for tensor in family)
    if constant or any(lies_on_steps(inputs[t], whole) for t in family if t in inputs):
        return whole
    return cover(best_range([seen[tensor] for tensor in family]))


def _given(
    family: Sequence[Tensor],
    seen: Mapping[Tensor, Observation],
    fixed: Mapping[Tensor, Quantization],
) -> Quantization:
    span = _union(family, seen)
    given = [tensor for tensor in family if tensor in fixed]
    chosen = fixed[given[0]]
    low, high = chosen.dequantize(np.array([INT8_MIN - 1, INT8_MAX + 1]))
    if span[0] < low or span[1] > high or any(fixed[tensor] != chosen for tensor in given):
        raise InputError(
            f"{given[0].name} has a fixed int8 range, but meets wider values in a minimum or "
            "maximum. Write that layer with sums and ReLU."
        )
    return chosen


def _union(tensors: Sequence[Tensor], seen: Mapping[Tensor, Observation]) -> Range:
    return union([seen[tensor].range for tensor in tensors])
