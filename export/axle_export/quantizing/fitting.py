"""Quantise a graph's weights layer by layer, on real frames, and measure the result."""

from collections.abc import Sequence

import numpy as np

from axle_core.arrays import Array
from axle_core.errors import InputError
from axle_export.graph import Graph, Operator, Tensor, UnsupportedError
from axle_export.operators.convolution import Convolution
from axle_export.quantizing.weights import quantize_weights

MAX_FRAMES = 256
MAX_VALUES = 1 << 22  # of one tensor, over all frames


class Examples:
    """An even sample of the frames that are no outliers, and what the float graph makes of them."""

    def __init__(self, exact: Graph, calibration: Sequence[Array], weights: Array) -> None:
        usual = np.flatnonzero(weights == weights.max())
        limit = np.clip(MAX_VALUES // max(tensor.size for tensor in exact.tensors), 1, MAX_FRAMES)
        chosen = usual[:: -(-len(usual) // limit)]
        self._inputs = [frames[chosen] for frames in calibration]
        outputs = []
        self._mean_inputs = [np.zeros(op.inputs[0].shape) for op in exact.operators]
        for values in exact.trace(self._inputs):
            for op, mean in zip(exact.operators, self._mean_inputs, strict=True):
                mean += values[op.inputs[0]].sum(axis=0, dtype=float) / len(chosen)
            outputs.append([values[tensor] for tensor in exact.outputs])
        self._outputs = [np.concatenate(parts) for parts in zip(*outputs, strict=True)]

    def fit(self, graph: Graph) -> float:
        """Finish a copy whose activations have scales. Returns its outputs' relative error."""
        for tensor in graph.tensors:
            if tensor.data is not None:
                tensor.data = tensor.int8.quantize(tensor.data)
        pairs = zip(graph.inputs, self._inputs, strict=True)
        steps = {tensor: tensor.int8.quantize(frames) for tensor, frames in pairs}
        readers = graph.readers()
        for op, mean in zip(graph.operators, self._mean_inputs, strict=True):
            if isinstance(op, Convolution):
                quantize_weights(op, mean, steps[op.inputs[0]].mean(axis=0))
            steps[op.output] = _run(op, steps)
            for tensor in op.inputs:
                if readers[tensor][-1] is op and tensor not in graph.outputs:
                    steps.pop(tensor, None)
        return sum(
            _relative_error(tensor.int8.dequantize(steps[tensor]), exact)
            for tensor, exact in zip(graph.outputs, self._outputs, strict=True)
        )


def _run(op: Operator, steps: dict[Tensor, Array]) -> Array:
    try:
        op.check_int8()
    except UnsupportedError as error:
        raise InputError(f"{op.output.name} cannot be int8: {error}. Retrain.") from error
    sources = [tensor for tensor in dict.fromkeys(op.inputs) if tensor.data is None]
    return Graph(sources, [op.output], [op]).run([steps[tensor] for tensor in sources])[0]


def _relative_error(found: Array, exact: Array) -> float:
    noise, power = (np.square(values, dtype=float).sum() for values in (found - exact, exact))
    return float(noise / (power or 1))
