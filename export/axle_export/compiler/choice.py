"""Choose among each layer's kernels: as fast as can be, in less flash than an interpreter needs."""

from collections.abc import Sequence

from axle_export.compiler.kernel import Kernel
from axle_export.graph import Graph
from axle_export.operators.convolution import Weighted
from axle_export.operators.elementwise import Add, Multiply, Saturating
from axle_export.operators.mean import Mean
from axle_export.operators.pooling import Pool
from axle_export.operators.softmax import Softmax

# TFLM with CMSIS-NN takes more than this beside the model's file, less our own shared C.
INTERPRETER_BYTES, BYTES_PER_LARGE_KERNEL, MOST_KERNELS = 20_500, 5_800, 7
LARGE_KERNELS = (Weighted, Add, Multiply, Saturating, Mean, Pool, Softmax)
LEAST_GAIN = 0.03  # a smaller one is within the error of the estimates


def flash_allowance(graph: Graph, tflite_bytes: int) -> int:
    kinds = {op.kind for op in graph.operators if isinstance(op, LARGE_KERNELS)}
    return tflite_bytes + INTERPRETER_BYTES + BYTES_PER_LARGE_KERNEL * min(len(kinds), MOST_KERNELS)


def choose(offers: Sequence[Sequence[Kernel]], allowance: int) -> list[Kernel]:
    """From the smallest kernels, buy speed where it is cheapest while the allowance lasts."""
    chosen = [min(kernels, key=lambda kernel: kernel.flash_bytes) for kernels in offers]

    def price(upgrade: tuple[int, Kernel]) -> float:
        old, new = chosen[upgrade[0]], upgrade[1]
        return (new.flash_bytes - old.flash_bytes) / (old.cost - new.cost)

    def is_faster(place: int, kernel: Kernel) -> bool:
        return kernel.cost < chosen[place].cost * (1 - LEAST_GAIN)

    upgrades = [(n, k) for n, kernels in enumerate(offers) for k in kernels if is_faster(n, k)]
    for place, kernel in sorted(upgrades, key=price):
        trial = [*chosen[:place], kernel, *chosen[place + 1 :]]
        if is_faster(place, kernel) and sum(flash_shares(trial)) <= allowance:
            chosen = trial
    return chosen


def flash_shares(kernels: Sequence[Kernel]) -> list[int]:
    """A routine that several kernels share counts for the first."""
    seen, shares = set(), []
    for kernel in kernels:
        again = sum(routine.code_bytes for routine in set(kernel.routines) if routine in seen)
        shares.append(kernel.flash_bytes - again)
        seen.update(kernel.routines)
    return shares
