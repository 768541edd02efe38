"""What a node's clock says of each stage, apart from the time on the line."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from axle_core.arrays import Array
from axle_firmware.protocol import LAYER, Clock, Identity, Result

SCREENING, FRONT_END, MODEL, WHOLE = "screening", "front end", "model", "whole frame"
# An emulator only counts. This allows for loads, branches and flash wait states on a Cortex-M.
CYCLES_PER_INSTRUCTION = 2
SOURCES = {
    Clock.EMULATED: "counted by the emulator",
    Clock.HOST: "on this computer",
    Clock.CYCLES: "on the board",
}


class Spread(NamedTuple):
    median: int
    percentile_99: int
    worst: int


@dataclass
class Timing:
    node: Identity
    _ticks: dict[str | int, list[int]] = field(default_factory=lambda: defaultdict(list))

    @property
    def clock(self) -> Clock:
        return Clock(self.node.clock)

    @property
    def unit(self) -> str:
        return "instructions" if self.clock is Clock.EMULATED else "us"

    @property
    def layers(self) -> list[int]:
        """Their tensors' numbers, in the order in which they ran."""
        return [stage for stage in self._ticks if isinstance(stage, int)]

    def add(self, result: Result) -> None:
        stages = (result.screening_ticks, result.front_end_ticks, result.model_ticks)
        for stage, ticks in zip(
            (SCREENING, FRONT_END, MODEL, WHOLE), (*stages, sum(stages)), strict=True
        ):
            self._ticks[stage].append(ticks)
        for tensor, _, ticks in LAYER.iter_unpack(result.data[self.node.output_bytes :]):
            self._ticks[tensor].append(ticks)

    def values(self, stage: str | int) -> Array:
        """For each frame, in `unit`."""
        per_second = 1e9 if self.clock is Clock.EMULATED else 1e6
        values: Array = np.array(self._ticks[stage]) * (per_second / self.node.ticks_per_second)
        return values

    def spread(self, stage: str | int) -> Spread:
        return Spread(*map(round, np.quantile(self.values(stage), [0.5, 0.99, 1], method="higher")))

    def load(self, window_s: float) -> float:
        """The share of a window that the slowest frame takes. For an emulator it is an estimate."""
        worst = self.spread(WHOLE).worst
        if self.clock is Clock.EMULATED:
            return worst * CYCLES_PER_INSTRUCTION / self.node.ticks_per_second / window_s
        return worst / 1e6 / window_s
