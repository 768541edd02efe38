"""Group element-wise operators into single loops, so that values between them stay in registers."""

from axle_export.graph import Graph, Operator
from axle_export.operators.elementwise import Elementwise
from axle_export.operators.mean import Mean

MAX_FUSED = 12  # past this the constants no longer fit the registers

Group = list[Operator]


def fuse(graph: Graph) -> list[Group]:
    """Groups in running order. Only the last operator of each has an output that is stored."""
    readers = graph.readers()
    last_of: dict[Operator, Operator] = {}
    groups: dict[Operator, Group] = {}
    for op in reversed(graph.operators):
        ends = {last_of[reader] for reader in readers[op.output]}
        end = ends.pop() if len(ends) == 1 and op.output not in graph.outputs else None
        if end is None or not _can_join(op, end) or len(groups[end]) == MAX_FUSED:
            end = op
        last_of[op] = end
        groups.setdefault(end, []).insert(0, op)
    return list(groups.values())[::-1]


def _can_join(op: Operator, end: Operator) -> bool:
    if not isinstance(op, Elementwise) or not isinstance(end, Elementwise | Mean):
        return False
    looped_over = end.inputs[0] if isinstance(end, Mean) else end.output
    return (op.output.rows, op.output.channels) == (looped_over.rows, looped_over.channels)
