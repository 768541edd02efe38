"""The CPUs, and the kernels that each has for a group of operators."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from axle_export.compiler import depthwise, generic, helium, portable
from axle_export.compiler.dsp import depthwise as dsp_depthwise
from axle_export.compiler.dsp import direct, winograd
from axle_export.compiler.filters import Filters, is_depthwise
from axle_export.compiler.fusion import Group
from axle_export.compiler.kernel import Kernel
from axle_export.compiler.loops import lower_loop
from axle_export.graph import Operator, Tensor
from axle_export.operators.convolution import Convolution, Weighted

Lowering = Callable[[str, Filters], Iterator[Kernel]]
"""It yields nothing for a layer outside its limits."""


Tiers = Sequence[Sequence[Lowering]]
"""Sets of rivals. The first set that can take a layer gets it."""


class Cpu(NamedTuple):
    convolutions: Tiers
    depthwise: Tiers
    lanes: int = 1
    cost_unit: str = "Cortex-M4 cycles"


DSP, PORTABLE = [direct.lower_convolution, winograd.lower_convolution], [generic.lower_convolution]
ONE_LANE, FOUR_LANES = ([partial(depthwise.lower_convolution, lanes=n)] for n in (1, 4))
BACKENDS = {
    "cortex-m4": Cpu([DSP, PORTABLE], [[dsp_depthwise.lower_convolution], ONE_LANE]),
    "cortex-m55": Cpu([[helium.lower_convolution], DSP, PORTABLE], [FOUR_LANES], 4, "instructions"),
    "generic": Cpu([PORTABLE], [ONE_LANE]),
}


def lower(
    name: str, group: Group, producers: Mapping[Tensor, Operator], cpu: Cpu, routine_bytes: int
) -> list[Kernel]:
    """The kernels to choose among."""
    op = group[-1]
    if isinstance(op, Weighted) and (isinstance(op, Convolution) or is_depthwise(op)):
        filters = Filters.of(op, routine_bytes)
        for rivals in cpu.convolutions if isinstance(op, Convolution) else cpu.depthwise:
            if kernels := [kernel for lowering in rivals for kernel in lowering(name, filters)]:
                return kernels
    if only := portable.KERNELS.get(type(op)):
        return [only(name, op)]
    return [lower_loop(name, group, producers, cpu.lanes, routine_bytes)]
