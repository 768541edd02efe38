"""How numeric loops are compiled: cached, and free of the GIL so that threads scale."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, freedoms: tuple[str, ...] = ("contract",)) -> Function:
    """Sums keep their order, so that all lanes of a vector agree."""
    jit = numba.njit(function, nogil=True, fastmath=set(freedoms), error_model="numpy")
    with suppress(RuntimeError):  # both the installation and the home folder are read-only
        jit.enable_caching()
    return cast(Function, jit)


def compiled_whole(function: Function) -> Function:
    """For floats that hold whole numbers, whose sums are the same in any order."""
    return compiled(function, ("contract", "reassoc"))
