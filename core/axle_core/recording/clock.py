"""A time column's step, and where it breaks.

Real clocks jitter, and many are written with too few digits for every sample to have its own
stamp. So this looks at ticks, the rows at which the stamp changes, and takes a step for a break
only if the clock stays off afterwards: a stamp that is merely late is caught up with.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from axle_core.arrays import Array
from axle_core.recording.defects import Defect, Defects, Finds
from axle_core.spool import parts

MEMORY_TICKS = 8  # on each side of a step, to tell a break from jitter
STEP_TICKS = 64  # the first estimate of the step is the median over spans of this many
RATE_TICKS = 1024
RATE_CHANGE = 0.02
COARSE_ROWS_PER_TICK = 1.01


@dataclass(frozen=True)
class Clock:
    step: float
    """In the column's unit."""
    uncertainty: float
    """Of the step, as a share of it."""
    defects: Defects

    def rate_hz(self, seconds_per_unit: float) -> float:
        """The roundest figure that the stamps allow."""
        rate = 1 / (self.step * seconds_per_unit)
        rounded = [float(f"{rate:.{digits}g}") for digits in range(2, 7)]
        return next((r for r in rounded if abs(r / rate - 1) <= self.uncertainty), rounded[-1])


def read_clock(times: Array) -> Clock | None:
    """None if time does not advance."""
    repeats = sum(np.count_nonzero(np.diff(times[part]) == 0) for part in parts(times))
    rows_per_tick = len(times) / max(len(times) - repeats, 1)
    coarse = rows_per_tick > COARSE_ROWS_PER_TICK
    if (step := _usual_step(times, coarse)) is None:
        return None
    # A coarse clock's ticks fall between samples, which hides up to one sample.
    tolerance = step * (1.5 if coarse else 0.5)
    finds, duration, count, jitter, first, last = Finds(), 0.0, 0, 0.0, len(times), 0
    for part in parts(times):
        finds.add_where(Defect.MISSING_TIME, ~np.isfinite(times[part]), part.start)
    for rows, stamps, new in _ticks(times, coarse):
        shifts = _lasting_shifts(stamps - stamps[0] - (rows - rows[0]) * step, tolerance)[new]
        before, after, steps = rows[:-1][new], rows[1:][new], np.diff(stamps)[new]
        gap, backwards = (shifts > 0) & (steps > 0), (shifts < 0) | (steps < 0)
        sound = ~(gap | backwards)
        changed = _other_rate(steps * sound, (after - before) * sound, step) & sound
        finds.add(Defect.GAP, before[gap] + 1, after[gap])
        finds.add(Defect.BACKWARDS, before[backwards] + 1, after[backwards])
        finds.add(Defect.RATE, before[changed], after[changed] + 1)
        steps, strides = steps[sound & ~changed], (after - before)[sound & ~changed]
        duration, count = duration + steps.sum(), count + strides.sum()
        jitter = max(jitter, np.abs(steps - strides * step).max(initial=0))
        first, last = min(first, before[0]), after[-1]
    for start, stop in ((0, first), (last + 1, len(times))):  # a clock that stands at either end
        if stop - start > 2 * rows_per_tick and np.isfinite(times[[start, stop - 1]]).all():
            finds.add(Defect.BACKWARDS, np.array([start]), np.array([stop]))
    if duration <= 0:
        return Clock(step, 0, finds.finish())
    return Clock(duration / count, jitter / duration, finds.finish())


def _ticks(times: Array, coarse: bool) -> Iterator[tuple[Array, Array, slice]]:
    """The rows and stamps of ticks, and which steps between them are new; the rest is context."""
    rows, stamps, done = np.empty(0, int), np.empty(0), 0
    previous = times[0] if coarse else math.nan  # a coarse clock's first tick began earlier
    for part in parts(times):
        block = times[part]
        ticks = np.flatnonzero(np.isfinite(block) & (np.diff(block, prepend=previous) != 0))
        rows, stamps = np.r_[rows, part.start + ticks], np.r_[stamps, block[ticks]]
        previous = block[-1]
        stop = len(rows) - 1 - (MEMORY_TICKS if part.stop < len(times) else 0)
        if stop > done:
            yield rows, stamps, slice(done, stop)
            forgotten = max(stop - MEMORY_TICKS, 0)
            rows, stamps, done = rows[forgotten:], stamps[forgotten:], stop - forgotten


def _usual_step(times: Array, coarse: bool) -> float | None:
    estimates = [np.empty(0)]
    for rows, stamps, _ in _ticks(times, coarse):
        span = int(np.clip(len(rows) // 8, 1, STEP_TICKS))
        estimates.append(np.diff(stamps[::span]) / np.diff(rows[::span]))
    steps = np.concatenate(estimates)
    step = float(np.quantile(steps, 0.5, method="lower")) if len(steps) else 0
    return step if step > 0 else None


def _lasting_shifts(lateness: Array, tolerance: float) -> Array:
    """For each step, 1 or -1 if it leaves the clock late or early for good, and else 0."""
    jumps = np.diff(lateness)
    shifts = np.zeros(len(jumps), np.int8)
    tolerance = max(tolerance, 2 * np.median(np.abs(jumps[:RATE_TICKS])))
    odd = np.flatnonzero(np.abs(jumps) > tolerance)
    # Jitter only ever delays a stamp, so the earliest of several shows where the clock stands.
    near = np.arange(MEMORY_TICKS)[:, None]
    before = lateness.take(odd - near, mode="clip").min(axis=0)
    after = lateness.take(odd + 1 + near, mode="clip").min(axis=0)
    direction = np.sign(jumps[odd])
    lasts = (after - before) * direction > tolerance
    # The last stamps have no time to catch up, so they are forgiven what others were.
    forgiven = np.abs(jumps[odd[~lasts]]).max(initial=0) + tolerance / 2
    lasts &= (odd < len(jumps) - MEMORY_TICKS) | (np.abs(jumps[odd]) > forgiven)
    shifts[odd] = direction * lasts
    return shifts


def _other_rate(steps: Array, strides: Array, step: float) -> Array:
    """Which steps lie in a group whose mean is not the usual step."""
    size = int(np.clip(len(steps) // 4, 1, RATE_TICKS))
    starts = np.arange(len(steps) // size) * size
    expected = np.add.reduceat(strides, starts) * step
    off = np.abs(np.add.reduceat(steps, starts) - expected) > RATE_CHANGE * expected + 2 * step
    return np.repeat(off, np.diff(starts, append=len(steps)))
