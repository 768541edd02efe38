"""Small rewrites of a graph, in place. None changes what it computes."""

from axle_export.graph import Activation, Graph, Rescaling
from axle_export.operators.convolution import Axis, Convolution, Dense
from axle_export.operators.elementwise import Relu
from axle_export.operators.layout import Pad
from axle_export.operators.mean import Mean


def drop_unused(graph: Graph) -> None:
    needed, kept = set(graph.outputs), []
    for op in reversed(graph.operators):
        if op.output in needed:
            needed.update(op.inputs)
            kept.append(op)
    graph.operators = kept[::-1]


def fold_padding(graph: Graph) -> list[str]:
    """Let convolutions do the padding that precedes them. Returns the problems that remain."""
    pads = {op.output: op for op in graph.operators if isinstance(op, Pad)}
    for op in graph.operators:
        if not isinstance(op, Convolution) or isinstance(op, Dense):
            continue
        while (pad := pads.get(op.inputs[0])) and (
            pad.inputs[0].quantization == pad.output.quantization
        ):
            op.inputs = [pad.inputs[0]]
            op.height = _absorb(op.height, *pad.amounts[1].tolist())
            op.width = _absorb(op.width, *pad.amounts[2].tolist())
    drop_unused(graph)
    return [
        f"{op.output.name}: padding is supported only right before a convolution"
        for op in graph.operators
        if isinstance(op, Pad)
    ]


def fuse_activations(graph: Graph) -> None:
    """Merge each ReLU into the operator before it. For float graphs: in int8, both would round."""
    readers = graph.readers()
    fused = set()
    for op in graph.operators:
        after = readers[op.output]
        takes_activation = isinstance(op, Rescaling) and not isinstance(op, Mean)
        only_relu = len(after) == 1 and isinstance(after[0], Relu)
        if takes_activation and only_relu and op.output not in graph.outputs:
            assert isinstance(op, Rescaling)
            op.activation, op.output = Activation.RELU, after[0].output
            fused.add(after[0])
    graph.operators = [op for op in graph.operators if op not in fused]


def _absorb(axis: Axis, before: int, after: int) -> Axis:
    return axis._replace(
        length=axis.length - before - after, before=axis.before + before, after=axis.after + after
    )
