"""Place every tensor in one arena. Buffers that are never alive together share bytes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from axle_export.compiler.kernel import Kernel
from axle_export.graph import Graph, Tensor

ALIGNMENT = 4
ARENA_ALIGNMENT = 16
OVERREACH = 15  # a vector may be read this far past a tensor


@dataclass(eq=False)
class _Buffer:
    size: int
    first: int
    last: int
    offset: int = 0


@dataclass(frozen=True)
class Plan:
    arena_bytes: int
    offsets: dict[Tensor | Kernel, int]
    """Of each tensor, and of each kernel's scratch."""
    live_bytes: list[int]
    """While each kernel runs."""


def plan_memory(graph: Graph, kernels: Sequence[Kernel], views: Mapping[Tensor, Tensor]) -> Plan:
    """`views` gives, for each reshaped tensor, the one whose bytes it shares."""
    last_use = {views.get(t, t): step for step, kernel in enumerate(kernels) for t in kernel.inputs}
    last_use |= {views.get(tensor, tensor): len(kernels) for tensor in graph.outputs}
    buffers: dict[Tensor | Kernel, _Buffer] = {
        tensor: _Buffer(tensor.size, -1, last_use.get(tensor, -1)) for tensor in graph.inputs
    }
    for step, kernel in enumerate(kernels):
        read = [buffers[views.get(t, t)] for t in kernel.inputs if t.data is None]
        spent = (
            b for b in read if kernel.in_place and (b.last, b.size) == (step, kernel.output.size)
        )
        buffer = buffers[kernel.output] = next(spent, _Buffer(kernel.output.size, step, step))
        buffer.last = last_use[kernel.output]
        if kernel.scratch_bytes:
            buffers[kernel] = _Buffer(kernel.scratch_bytes, step, step)
    end = _place(list(dict.fromkeys(buffers.values())))
    offsets = {owner: buffer.offset for owner, buffer in buffers.items()}
    offsets |= {view: offsets[tensor] for view, tensor in views.items()}
    changes = [0] * (len(kernels) + 3)
    for buffer in set(buffers.values()):
        changes[buffer.first + 1] += buffer.size
        changes[buffer.last + 2] -= buffer.size
    live = list(accumulate(changes))[1:-2]
    return Plan(_round_up(end + OVERREACH, ARENA_ALIGNMENT), offsets, live)


def _place(buffers: list[_Buffer]) -> int:
    """Largest first, each in the lowest gap that it fits. Returns the highest end."""
    placed: list[_Buffer] = []
    for buffer in sorted(buffers, key=lambda buffer: -buffer.size):
        rivals = (b for b in placed if b.first <= buffer.last and buffer.first <= b.last)
        for rival in sorted(rivals, key=lambda rival: rival.offset):
            if buffer.offset + buffer.size <= rival.offset:
                break
            buffer.offset = max(buffer.offset, _round_up(rival.offset + rival.size, ALIGNMENT))
        placed.append(buffer)
    return max(buffer.offset + buffer.size for buffer in placed)


def _round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple
