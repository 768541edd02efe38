"""The CPUs, and the kernels that each has for a group of operators."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from axle_export.compiler import generic, helium, portable
from axle_export.compiler.dsp import direct, winograd
from axle_export.compiler.filters import Filters
from axle_export.compiler.fusion import Group
from axle_export.compiler.kernel import Kernel
from axle_export.compiler.loops import lower_loop
from axle_export.graph import Operator, Tensor
from axle_export.operators.convolution import Convolution

Lowering = Callable[[str, Filters], Iterator[Kernel]]
"""It yields nothing for a layer outside its limits."""


class Cpu(NamedTuple):
    convolutions: Sequence[Sequence[Lowering]]
    """Sets of rivals. The first set that can take a layer gets it."""
    lanes: int = 1
    cost_unit: str = "Cortex-M4 cycles"


DSP, PORTABLE = [direct.lower_convolution, winograd.lower_convolution], [generic.lower_convolution]
BACKENDS = {
    "cortex-m4": Cpu([DSP, PORTABLE]),
    "cortex-m55": Cpu([[helium.lower_convolution], DSP, PORTABLE], 4, "instructions"),
    "generic": Cpu([PORTABLE]),
}


def lower(name: str, group: Group, producers: Mapping[Tensor, Operator], cpu: Cpu) -> list[Kernel]:
    """The kernels to choose among."""
    if only := portable.KERNELS.get(type(op := group[-1])):
        return [only(name, op)]
    if not isinstance(op, Convolution):
        return [lower_loop(name, group, producers, cpu.lanes)]
    filters = Filters.of(op)
    offers = (
        [kernel for lowering in rivals for kernel in lowering(name, filters)]
        for rivals in cpu.convolutions
    )
    return next(filter(None, offers))
