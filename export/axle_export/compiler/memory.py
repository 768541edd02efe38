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
    chases: "_Buffer | None" = None
    """One that it may overwrite, from at least `lead` bytes behind."""
    lead: int = 0

    @property
    def is_scratch(self) -> bool:
        return self.first == self.last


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
        if kernel.lead is not None and read[0].last == step:
            buffer.chases, buffer.lead = read[0], kernel.lead
        if kernel.scratch_bytes:
            buffers[kernel] = _Buffer(kernel.scratch_bytes, step, step)
    every = list(dict.fromkeys(buffers.values()))
    live = _live_bytes(every, len(kernels))
    # No one order is best: largest first, those of the fullest steps first, or latest first.
    orders = [
        sorted(every, key=lambda b: -b.size),
        sorted(every, key=lambda b: (b.is_scratch, -_fullest(live, b), -b.first)),
        sorted(every, key=lambda b: (b.is_scratch, -b.first)),
    ]
    end = _place(min(orders, key=_place))
    offsets = {owner: buffer.offset for owner, buffer in buffers.items()}
    offsets |= {view: offsets[tensor] for view, tensor in views.items()}
    for buffer in every:
        if (chased := buffer.chases) and buffer.offset < chased.offset:
            live[buffer.first] -= min(
                max(0, buffer.offset + buffer.size - chased.offset), chased.size
            )
    return Plan(_round_up(end + OVERREACH, ARENA_ALIGNMENT), offsets, live)


def _live_bytes(buffers: list[_Buffer], steps: int) -> list[int]:
    changes = [0] * (steps + 3)
    for buffer in buffers:
        changes[buffer.first + 1] += buffer.size
        changes[buffer.last + 2] -= buffer.size
    return list(accumulate(changes))[1:-2]


def _fullest(live: list[int], buffer: _Buffer) -> int:
    return max(live[max(buffer.first, 0) : buffer.last + 1], default=0)


def _place(buffers: list[_Buffer]) -> int:
    """In this order, each as low as it fits. Returns the highest end."""
    for count, buffer in enumerate(buffers):
        rivals = (b for b in buffers[:count] if b.first <= buffer.last and buffer.first <= b.last)
        barred = [(b.offset - _reach(buffer, b), b.offset + _reach(b, buffer)) for b in rivals]
        buffer.offset = 0
        for low, high in sorted(barred):
            if low < buffer.offset < high:
                buffer.offset = _round_up(high, ALIGNMENT)
    return max(buffer.offset + buffer.size for buffer in buffers)


def _reach(lower: _Buffer, higher: _Buffer) -> int:
    """How far above the start of one the other may start."""
    return min(lower.lead, lower.size) if lower.chases is higher else lower.size


def _round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple
