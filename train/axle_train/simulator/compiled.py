"""How the simulator's loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Free of the GIL, so that threads scale. Sums keep their order, so that all lanes agree."""
    jit = numba.njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
    return cast(Function, jit(function))
