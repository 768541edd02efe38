"""From a file's tables to channels in g, each with its timeline. The file is read once."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from axle_core.arrays import Array
from axle_core.columns import SPEED_UNITS
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.progress import progress
from axle_core.readers.base import Table
from axle_core.recording.clock import Clock, read_clock
from axle_core.recording.defects import Defect, Defects, Finds
from axle_core.recording.selection import g_per_unit, seconds_per_unit, speed_place, time_place
from axle_core.spool import Spool, parts

MIN_RATE_HZ, MAX_RATE_HZ = 20, 1_000_000
RATE_TOLERANCE = 0.01
HEADER_TOLERANCE = 0.1  # a header gives the nominal rate, and a sensor's clock may be well off it
OVERFLOW = 1e12  # instruments write 9.9e37 and the like for a value out of range
NO_READING, SMALL_UNIT_G = -9999, 0.05  # loggers' code, but an ordinary value in counts or mg
PROGRESS_FROM_ROWS = 4_000_000


class NoWaveformError(InputError):
    """A table is sampled too slowly to hold one."""


@dataclass(frozen=True)
class Timeline:
    """What the channels that were sampled together share."""

    rate_hz: float
    defects: Defects
    times: Array | None
    seconds_per_unit: float
    speeds_kmh: Array | None
    """At each sample, and NaN where it is not known."""

    def seconds(self, sample: int) -> float:
        """Since the first sample, by the file's clock where it has one."""
        if self.times is not None:
            elapsed = self.times[min(sample, len(self.times) - 1)] - self.times[0]
            if math.isfinite(elapsed):
                return float(elapsed * self.seconds_per_unit)
        return sample / self.rate_hz

    def speeds_over(self, part: slice) -> Array | None:
        """The speed at each sample, filled in between readings. None unless the train moves."""
        if self.speeds_kmh is None:
            return None
        speeds = np.abs(self.speeds_kmh[part])
        known = np.flatnonzero(np.isfinite(speeds))
        if not speeds[known].any():
            return None
        filled: Array = np.interp(np.arange(len(speeds)), known, speeds[known])
        return filled


def load_table(
    path: Path, table: Table, channels: dict[str, int], hints: Hints, others: list[Table]
) -> tuple[dict[str, Array], Timeline]:
    """`others` are the file's other tables, one of which may hold the speed."""
    clock_place, clock_unit = time_place(table), seconds_per_unit(table)
    try:
        scales = _scales(path, table, channels, hints, has_rate=clock_unit is not None)
    except InputError:  # nobody should be asked for the unit of what is no waveform
        if clock_place is not None and clock_unit:
            for (first_times,) in islice(table.read([clock_place]), 1):
                if clock := read_clock(first_times.astype(float)):
                    _check_rate(path, clock.rate_hz(clock_unit))
        elif table.stated.rate_hz:
            _check_rate(path, table.stated.rate_hz)
        raise
    times, speeds, values = _spool(path, table, scales)
    clock = None if times is None else read_clock(times)
    if times is not None and clock is None and not (table.stated.rate_hz or hints.rate_hz):
        raise InputError(f"{path}: its time column does not advance. Mend it, or give --rate HZ.")
    rate = _rate_hz(path, clock, clock_unit, table.stated, hints)
    if clock is None:
        times = None
    unit = 1 / (rate * clock.step) if clock else 1
    unit = clock_unit if clock_unit and math.isclose(clock_unit, unit, rel_tol=0.1) else unit
    if speeds is None:
        speeds = _borrow_speeds(path, others, values[0], times, unit, rate)
    defects = _stated_defects(table, len(values[0]), clock.defects if clock else {})
    timeline = Timeline(rate, defects, times, unit, speeds)
    return dict(zip(channels, values, strict=True)), timeline


def _stated_defects(table: Table, length: int, found: Defects) -> Defects:
    finds = Finds()
    for defect, rows in {
        Defect.GAP: [row for row, seconds in table.jumps if seconds > 0],
        Defect.BACKWARDS: [row for row, seconds in table.jumps if seconds < 0],
        Defect.CUT: [length] * table.is_cut,
    }.items():
        finds.add(defect, np.minimum(rows, length), np.minimum(rows, length))
    for defect, spans in found.items():
        finds.add(defect, *spans.T)
    return finds.finish()


def _scales(
    path: Path, table: Table, channels: dict[str, int], hints: Hints, has_rate: bool
) -> dict[int, float]:
    """Each channel's g per unit. One message asks for all that the file leaves open."""
    found = {
        p: g_per_unit(path, table.columns[p], table.stated, hints.unit) for p in channels.values()
    }
    unsaid = {}
    if not (has_rate or table.stated.rate_hz or hints.rate_hz):
        unsaid["--rate HZ"] = "its rate (by a time column with a unit, such as time_s)"
    if unitless := [table.columns[place].header for place, scale in found.items() if not scale]:
        unsaid["--unit g or m/s2"] = f"the unit of {unitless[0]!r}"
    if unsaid:
        raise InputError(
            f"{path} does not say {' or '.join(unsaid.values())}. Give {' and '.join(unsaid)}."
        )
    return {place: scale for place, scale in found.items() if scale}


def read_blocks(path: Path, table: Table, places: list[int]) -> Iterable[list[Array]]:
    blocks = table.read(places)
    if table.rows <= PROGRESS_FROM_ROWS:
        return blocks
    return progress(blocks, f"Reading {path.name}", table.rows, lambda block: len(block[0]))


def _spool(
    path: Path, table: Table, scales: dict[int, float]
) -> tuple[Array | None, Array | None, list[Array]]:
    """The times, the speeds in km/h, and the columns in `scales`."""
    clock, speed = time_place(table), speed_place(table)
    factors = {} if clock is None else {clock: 1.0}
    if speed is not None:
        factors[speed] = SPEED_UNITS[table.columns[speed].unit or ""]
    factors |= scales
    places = list(factors)
    spools = {place: Spool() for place in places}
    rows = length = 0
    for block in read_blocks(path, table, places):
        known = np.zeros(len(block[0]), bool)
        for place, values in zip(places, block, strict=True):
            # Doubles for a time; for the rest, single precision only if that is all it had.
            values = values.astype(
                float if place == clock else np.promote_types(values.dtype, "f4")
            )
            if place != clock:
                values[np.abs(values) > OVERFLOW] = np.nan
                if factors[place] > SMALL_UNIT_G:
                    values[values == NO_READING] = np.nan
                values *= factors[place]
            known |= np.isfinite(values)
            spools[place].append(values)
        if known.any():  # rows with nothing in them, after the last that has, are a footer
            length = rows + len(known) - int(known[::-1].argmax())
        rows += len(known)
    arrays: dict[int | None, Array] = {p: spool.finish()[:length] for p, spool in spools.items()}
    return arrays.get(clock), arrays.get(speed), [arrays[place] for place in scales]


def _rate_hz(
    path: Path, clock: Clock | None, unit: float | None, stated: Hints, hints: Hints
) -> float:
    own = clock.rate_hz(unit) if clock and unit else stated.rate_hz
    if own and stated.rate_hz and not math.isclose(own, stated.rate_hz, rel_tol=HEADER_TOLERANCE):
        if not hints.rate_hz:
            raise InputError(
                f"{path}: its time column gives {own:g} Hz, and its header {stated.rate_hz:g}. "
                "Give the right one with --rate."
            )
        own = min(own, stated.rate_hz, key=lambda rate: abs(rate - (hints.rate_hz or 0)))
    if own and hints.rate_hz and not math.isclose(own, hints.rate_hz, rel_tol=RATE_TOLERANCE):
        _check_rate(path, own)
        source = "time column" if clock and unit else "header"
        raise InputError(
            f"{path}: its {source} gives {own:g} Hz, not {hints.rate_hz:g}. Leave the rate out."
        )
    rate = float(f"{own or hints.rate_hz:.6g}")
    _check_rate(path, rate)
    return rate


def _check_rate(path: Path, rate: float) -> None:
    if rate < MIN_RATE_HZ:
        raise NoWaveformError(
            f"{path} is sampled at {rate:g} Hz: it is a log of levels or activity, and no "
            "waveform. Give the raw acceleration, best at 2000 Hz or more."
        )
    if not rate <= MAX_RATE_HZ:
        raise InputError(
            f"{path} is sampled at {rate:g} Hz, and the limit is {MAX_RATE_HZ:,}. "
            "Check the unit of its time."
        )


def _borrow_speeds(
    path: Path, others: list[Table], like: Array, times: Array | None, unit: float, rate: float
) -> Array | None:
    """The speed at each sample, from a table with a clock of its own, as a vehicle bus has."""
    for table in (table for table in others if speed_place(table) is not None):
        own_unit = seconds_per_unit(table)
        own_times, speeds, _ = _spool(path, table, {})
        assert speeds is not None
        if own_times is not None and own_unit:
            seconds = own_times * own_unit
        elif table.stated.rate_hz:
            seconds = np.arange(len(speeds)) / table.stated.rate_hz
        else:
            continue
        known = np.isfinite(seconds + speeds)
        if known.any():
            seconds, speeds, spool = seconds[known], speeds[known], Spool()
            for part in parts(like if times is None else times):
                at = (
                    np.arange(part.start, part.stop) / rate if times is None else times[part] * unit
                )
                spool.append(np.interp(at, seconds, speeds, np.nan, np.nan).astype(np.float32))
            return spool.finish()
    return None
