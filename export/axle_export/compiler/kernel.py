"""What a back end makes of a group of operators: one call in the model's `run` function."""

import re
import textwrap
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import jinja2
import numpy as np

from axle_core.arrays import Array
from axle_export.compiler.routine import Routine
from axle_export.graph import Tensor

LINE_LENGTH = 100
MAX_COMMENT = 80


@dataclass(frozen=True)
class Constant:
    """An array in flash."""

    name: str
    values: Array

    @property
    def c_type(self) -> str:
        return f"{self.values.dtype}_t"


@dataclass(eq=False)
class Kernel:
    """It is called as `function(arguments..., inputs..., output[, scratch])`."""

    function: str
    inputs: list[Tensor]
    output: Tensor
    definition: str
    arguments: list[str] = field(default_factory=list)
    constants: list[Constant] = field(default_factory=list)
    scratch_bytes: int = 0
    in_place: bool = False
    """The output may overwrite an input of the same size."""
    lead: int | None = None
    """The output may overwrite the input, if it starts at least this many bytes before it."""
    runtime: list[str] = field(default_factory=list)
    """The hand-written headers that it needs. Those that they include come along."""
    routines: list[Routine] = field(default_factory=list)
    cost: float = 0
    """Estimated cycles on a Cortex-M4, or instructions with Helium."""
    c_bytes: int = 100
    """Estimated, of what its definition compiles to."""

    @cached_property
    def flash_bytes(self) -> int:
        constants = sum(constant.values.nbytes for constant in self.constants)
        return constants + self.c_bytes + sum(routine.code_bytes for routine in set(self.routines))


def comment(text: str) -> str:
    """A name from a user's file, made harmless inside a C comment."""
    safe = re.sub(r"[^A-Za-z0-9_ .,:;/()\[\]+-]", "_", text)
    return safe if len(safe) <= MAX_COMMENT else "..." + safe[3 - MAX_COMMENT :]


def initialiser(values: Array) -> str:
    pattern = "0x{:08x}," if values.dtype == np.uint32 else "{},"
    items = " ".join(map(pattern.format, values.ravel().tolist()))
    return textwrap.indent("\n".join(re.findall(rf"\S.{{0,{LINE_LENGTH - 6}}},", items)), "    ")


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters.update(comment=comment, initialiser=initialiser)


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{template}.j2").render(values)
