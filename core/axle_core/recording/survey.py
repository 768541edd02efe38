"""A channel's level, and where its values are missing, clipped or stuck."""

import math
from dataclasses import dataclass, field

import numpy as np

from axle_core.arrays import Array
from axle_core.recording.defects import Defect, Defects, Finds, runs_of
from axle_core.spool import parts

# A rail is an extreme value that occurs over this many times as often as the next few values.
PILE_UP, NEIGHBOURS = 3, 3
LEVEL_DECIMALS = 7  # so that a repeating waveform's values are alike, despite their last bits
# A sensor is dead where it repeats itself for longer than chance allows, within these bounds.
DEAD_CHANCE = 1e-4
DEAD_S = (0.02, 0.5)
DEAD_SAMPLES = 16
RISING_SAMPLES = 16


@dataclass(frozen=True)
class Survey:
    samples: int
    """That hold a number."""
    rms_g: float | None
    """About the mean."""
    only_rises: bool
    """Like a time or a counter, and unlike any vibration."""
    defects: Defects


def survey_channel(values: Array, rate_hz: float) -> Survey:
    finds, tally = Finds(), _Tally()
    for part in parts(values):
        known = np.isfinite(block := values[part])
        finds.add_where(Defect.MISSING, ~known, part.start)
        if known.any():
            tally.add(block if known.all() else block[known])
    if tally.count:
        rails = [sign * top.levels[-1] for sign, top in tally.extremes.items() if top.piles_up]
        shortest = _shortest_dead_run(tally, rate_hz)
        for part in parts(values):
            if rails:
                finds.add_where(Defect.CLIPPING, np.isin(_levels(values[part]), rails), part.start)
            ahead = values[part.start : part.stop + shortest]
            starts, stops = runs_of(ahead[1:] == ahead[:-1]).T + part.start
            dead = stops + 1 - starts >= shortest
            finds.add(Defect.DEAD, starts[dead], stops[dead] + 1)
    return Survey(
        samples=tally.count,
        rms_g=math.sqrt(tally.squares / tally.count) if tally.count else None,
        only_rises=tally.rises > max(RISING_SAMPLES, 0.3 * tally.count)
        and tally.falls <= 0.002 * tally.count,
        defects=finds.finish(),
    )


@dataclass
class _Highest:
    """The highest distinct values so far, in rising order, and how often each occurred."""

    levels: Array = field(default_factory=lambda: np.empty(0))
    counts: Array = field(default_factory=lambda: np.empty(0))

    def add(self, values: Array) -> None:
        if len(self.levels) > NEIGHBOURS:
            values = values[values >= self.levels[0]]
        levels, counts = (x[-NEIGHBOURS - 1 :] for x in np.unique(values, return_counts=True))
        levels, which = np.unique(np.r_[self.levels, levels], return_inverse=True)
        self.counts = np.bincount(which, np.r_[self.counts, counts])[-NEIGHBOURS - 1 :]
        self.levels = levels[-NEIGHBOURS - 1 :]

    @property
    def piles_up(self) -> bool:
        return len(self.counts) > 1 and self.counts[-1] > PILE_UP * self.counts[:-1].max()


@dataclass
class _Tally:
    count: int = 0
    mean: float = 0.0
    squares: float = 0.0
    rises: int = 0
    falls: int = 0
    repeats: int = 0
    extremes: dict[int, _Highest] = field(default_factory=lambda: {1: _Highest(), -1: _Highest()})

    def add(self, values: Array) -> None:
        mean, total = float(values.mean(dtype=float)), self.count + len(values)
        self.squares += float(values.var(dtype=float)) * len(values)
        self.squares += (mean - self.mean) ** 2 * self.count * len(values) / total
        self.mean += (mean - self.mean) * len(values) / total
        self.count = total
        self.rises += int(np.count_nonzero(values[1:] > values[:-1]))
        self.falls += int(np.count_nonzero(values[1:] < values[:-1]))
        self.repeats += int(np.count_nonzero(values[1:] == values[:-1]))
        levels = _levels(values)
        for sign, highest in self.extremes.items():
            highest.add(sign * levels)


def _levels(values: Array) -> Array:
    return values.astype(float).round(LEVEL_DECIMALS)


def _shortest_dead_run(tally: _Tally, rate_hz: float) -> int:
    """A coarse or quiet sensor often repeats a value, and then a longer run is no surprise."""
    repeating = (tally.repeats + 1) / (tally.count + 1)
    by_chance = math.log(DEAD_CHANCE / tally.count) / math.log(repeating)
    shortest = max(DEAD_SAMPLES, np.clip(by_chance, *np.multiply(DEAD_S, rate_hz)))
    return max(2, min(int(shortest), tally.count))
