"""Quantise the weights layer by layer, so that each layer sees the errors of those before it."""

from collections.abc import Mapping, Sequence

import numpy as np

from axle_core.arrays import Array
from axle_core.errors import InputError
from axle_export.graph import Graph, Operator, Tensor, UnsupportedError
from axle_export.operators.convolution import Weighted
from axle_export.quantizing.weights import quantize_weights

MAX_FRAMES = 256
MAX_VALUES = 1 << 22  # of one tensor, over all frames


def usual_examples(graph: Graph, calibration: Sequence[Array], weights: Array) -> list[Array]:
    """An even sample of the frames that are no outliers, small enough to hold in memory."""
    usual = np.flatnonzero(weights == weights.max())
    limit = np.clip(MAX_VALUES // max(tensor.size for tensor in graph.tensors), 1, MAX_FRAMES)
    return [frames[usual[:: -(-len(usual) // limit)]] for frames in calibration]


def mean_inputs(graph: Graph, examples: Sequence[Array]) -> dict[Operator, Array]:
    """Each convolution's input in the float `graph`, averaged over the frames."""
    convolutions = (op for op in graph.operators if isinstance(op, Weighted))
    means: dict[Operator, Array] = {op: np.zeros(op.inputs[0].shape) for op in convolutions}
    for values in graph.trace(examples):
        for op, mean in means.items():
            mean += values[op.inputs[0]].sum(axis=0, dtype=float) / len(examples[0])
    return means


def fit_weights(graph: Graph, examples: Sequence[Array], means: Mapping[Operator, Array]) -> None:
    """Finish a graph whose tensors are int8 already."""
    steps = {t: t.int8.quantize(frames) for t, frames in zip(graph.inputs, examples, strict=True)}
    readers = graph.readers()
    for op in graph.operators:
        if isinstance(op, Weighted):
            quantize_weights(op, means[op], steps[op.inputs[0]].mean(axis=0))
        steps[op.output] = _run(op, steps)
        for tensor in op.inputs:
            if readers[tensor][-1] is op:
                steps.pop(tensor, None)


def _run(op: Operator, steps: Mapping[Tensor, Array]) -> Array:
    try:
        op.check_int8()
    except UnsupportedError as error:
        raise InputError(f"{op.output.name} cannot be int8: {error}. Retrain.") from error
    sources = [tensor for tensor in dict.fromkeys(op.inputs) if tensor.data is None]
    return Graph(sources, [op.output], [op]).run([steps[tensor] for tensor in sources])[0]
