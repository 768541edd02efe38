"""The CPUs, and which kernel each uses for a group of operators."""

from collections.abc import Callable

from axle_export.compiler import generic, portable
from axle_export.compiler.dsp import convolution as dsp
from axle_export.compiler.fusion import Group
from axle_export.compiler.kernel import Kernel
from axle_export.compiler.loops import lower_loop
from axle_export.operators.convolution import Convolution

# Each CPU's tuned convolutions, best first. One returns None for a layer outside its limits.
BACKENDS: dict[str, list[Callable[[str, Convolution], Kernel | None]]] = {
    "cortex-m4": [dsp.lower_convolution],
    "cortex-m55": [dsp.lower_convolution],
    "generic": [],
}


def lower(name: str, group: Group, cpu: str) -> Kernel:
    if own := portable.KERNELS.get(type(group[-1])):
        return own(name, group[-1])
    if not isinstance(op := group[-1], Convolution):
        return lower_loop(name, group)
    tuned = (kernel for attempt in BACKENDS[cpu] if (kernel := attempt(name, op)))
    return next(tuned, None) or generic.lower_convolution(name, op)
