"""Leave out the channels that nothing reads. Training often leaves many, with weights of zero."""

from dataclasses import replace

import numpy as np

from axle_core.arrays import Array
from axle_export.compiler.filters import is_depthwise
from axle_export.graph import Graph, Operator, Tensor
from axle_export.operators.convolution import Convolution, Weighted

MULTIPLE = 4  # of channels, which the kernels like best


def kept_channels(graph: Graph) -> dict[Tensor, Array]:
    """The indices, for each tensor that the C stores only a part of."""
    needed = {tensor: np.full(tensor.channels, tensor in graph.outputs) for tensor in graph.tensors}
    for op in reversed(graph.operators):
        for tensor in op.inputs:
            needed[tensor] |= _read_by(op, needed[op.output])
    kept: dict[Tensor, Array] = {}
    for op in graph.operators:
        if isinstance(op, Convolution):
            count = max(1, -(-needed[op.output].sum() // MULTIPLE)) * MULTIPLE
            if count < op.output.channels:
                kept[op.output] = np.sort(np.argsort(~needed[op.output], kind="stable")[:count])
        elif op.inputs[0] in kept:
            kept[op.output] = kept[op.inputs[0]]
    return kept


def pruned(graph: Graph) -> Graph:
    """A graph with the same inputs, outputs and results."""
    kept = kept_channels(graph)
    narrow = {t: replace(t, shape=(*t.shape[:-1], len(places))) for t, places in kept.items()}

    def narrowed(op: Operator) -> Operator:
        source = op.inputs[0]
        if not isinstance(op, Weighted) or kept.keys().isdisjoint([source, op.output]):
            return op
        assert op.weight_scales is not None
        outputs = kept.get(op.output, slice(None))
        inputs = kept.get(source, slice(None)) if isinstance(op, Convolution) else slice(None)
        return replace(
            op,
            inputs=[narrow.get(source, source)],
            output=narrow.get(op.output, op.output),
            weights=op.weights[outputs][..., inputs],
            bias=op.bias[outputs],
            weight_scales=np.broadcast_to(op.weight_scales, op.bias.shape)[outputs],
        )

    return replace(graph, operators=list(map(narrowed, graph.operators)))


def _read_by(op: Operator, needed_outputs: Array) -> Array | bool:
    if isinstance(op, Convolution) and op.input_channels == op.inputs[0].channels:
        return np.asarray(op.weights[needed_outputs].any(axis=(0, 1, 2)))
    return needed_outputs if is_depthwise(op) else True
