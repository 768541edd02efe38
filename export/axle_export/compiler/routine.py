"""A routine in generated assembly, and what it costs."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property

CACHE_BYTES = 1000  # flash has wait states behind a 1 KiB cache, which a routine's loops must fit


@dataclass(frozen=True)
class Routine:
    text: str
    cost: int
    """Estimated, for one tile."""
    needs: str = "AXLE_DSP"

    @cached_property
    def label(self) -> str:
        """Layers that get the same code share it."""
        return f"tile_{hashlib.sha256(self.text.encode()).hexdigest()[:8]}"

    @cached_property
    def code_bytes(self) -> int:
        return code_bytes(re.findall(r"^    ([a-z].*)", self.text, re.MULTILINE))


def cycles(code: list[str]) -> int:
    """On a Cortex-M4, where the first of several loads in a row takes one more."""
    loads = "".join("L" if line.startswith("ldr") else " " for line in code)
    return len(code) + len(loads.split())


def code_bytes(code: list[str]) -> int:
    def is_short(line: str) -> bool:
        if access := re.fullmatch(r"(ldr|strb) r[0-7], \[r[0-7], #(\d+)\]", line):
            return int(access[2]) < (128 if access[1] == "ldr" else 32)
        return line.startswith(("adds", "cmp"))

    return sum(2 if is_short(line) else 4 for line in code)
