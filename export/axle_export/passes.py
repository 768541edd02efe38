"""Small rewrites of a graph, in place. None changes what it computes."""

from axle_core.arrays import Array
from axle_export.graph import INT8_MIN, Activated, Activation, Graph, Operator, Tensor
from axle_export.operators.activations import Clamp, Lookup, Requantize
from axle_export.operators.convolution import Axis, Dense, Weighted
from axle_export.operators.elementwise import Add, Multiply, Relu
from axle_export.operators.layout import Pad
from axle_export.operators.pooling import MaxPool


def drop_unused(graph: Graph) -> None:
    needed, kept = set(graph.outputs), []
    for op in reversed(graph.operators):
        if op.output in needed:
            needed.update(op.inputs)
            kept.append(op)
    graph.operators = kept[::-1]


def fold_padding(graph: Graph) -> None:
    """Let convolutions and max pools do the padding that precedes them."""
    pads = {op.output: op for op in graph.operators if isinstance(op, Pad)}
    for op in graph.operators:
        if not isinstance(op, Weighted | MaxPool) or isinstance(op, Dense):
            continue
        while (pad := pads.get(op.inputs[0])) and _pads_alike(pad, op):
            op.inputs = [pad.inputs[0]]
            op.height = _absorb(op.height, *pad.amounts[1].tolist())
            op.width = _absorb(op.width, *pad.amounts[2].tolist())
    drop_unused(graph)


def fold_channel_constants(graph: Graph) -> None:
    """Merge a batch norm, or the like, into the weights before it. For float graphs."""
    readers = graph.readers()
    folded = set()
    for op in graph.operators:
        while isinstance(op, Weighted) and op.output not in graph.outputs:
            after, *others = readers[op.output]
            if others or (data := _channel_constant(after, op.output)) is None:
                break
            if isinstance(after, Add):
                op.bias = op.bias + after.sign * data.ravel()
            else:
                op.weights, op.bias = op.weights * data.reshape(-1, 1, 1, 1), op.bias * data.ravel()
            op.output = after.output
            folded.add(after)
    graph.operators = [op for op in graph.operators if op not in folded]


def fuse_activations(graph: Graph) -> None:
    """Merge each clamp into the operator before it. For float graphs: in int8, both would round."""
    readers = graph.readers()
    fused = set()
    for op in graph.operators:
        after = readers[op.output]
        if not isinstance(op, Activated) or len(after) != 1 or op.output in graph.outputs:
            continue
        if activation := _as_activation(after[0]):
            op.activation, op.output = activation, after[0].output
            fused.add(after[0])
    graph.operators = [op for op in graph.operators if op not in fused]


def release_fixed_ranges(graph: Graph) -> None:
    """Give a sigmoid's result, or the like, a free scale where it must share one with others."""
    fixed: set[Tensor] = set()
    operators: list[Operator] = []
    for op in graph.operators:
        for position, tensor in enumerate(op.inputs):
            if op.keeps_scale and len(op.inputs) > 1 and tensor in fixed:
                op.inputs[position] = Tensor(f"{tensor.name}/rescaled", tensor.shape)
                operators.append(Requantize([tensor], op.inputs[position]))
        if op.fixed_output or (op.keeps_scale and op.inputs[0] in fixed):
            fixed.add(op.output)
        operators.append(op)
    graph.operators = operators


def _channel_constant(op: Operator, source: Tensor) -> Array | None:
    """What `op` adds to each channel of `source`, takes from it, or multiplies it by."""
    if isinstance(op, Add | Multiply) and op.output.shape == source.shape:
        return op.inputs[1].data if op.inputs[1].rows == 1 else None
    return None


def _as_activation(op: Operator) -> Activation | None:
    if isinstance(op, Lookup) and isinstance(clamp := op.function, Clamp):
        return next((a for a in Activation if a.value == (clamp.low, clamp.high)), None)
    return Activation.RELU if isinstance(op, Relu) else None


def _pads_alike(pad: Pad, op: Weighted | MaxPool) -> bool:
    """Whether `pad` adds just what the operator's own padding would."""
    steps = pad.output.quantization
    if pad.inputs[0].quantization != steps or pad.amounts[[0, 3]].any():
        return False
    if isinstance(op, MaxPool):
        return steps is not None and pad.fill == INT8_MIN
    return pad.fill == (steps.zero_point if steps else 0)


def _absorb(axis: Axis, before: int, after: int) -> Axis:
    return axis._replace(
        length=axis.length - before - after, before=axis.before + before, after=axis.after + after
    )
