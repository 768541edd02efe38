"""A recording: acceleration channels in g at a known rate. Units and rates are never guessed."""

import math
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from axle_core.arrays import Array
from axle_core.columns import (
    ACCELERATION_UNITS,
    KNOWN_UNITS,
    SPEED_UNITS,
    TIME_UNITS,
    Column,
    plain_unit,
)
from axle_core.errors import InputError
from axle_core.front_end import Signal
from axle_core.readers import READERS

MAX_FILE_BYTES = 2 << 30
MIN_RATE_HZ, MAX_RATE_HZ = 200, 1_000_000
RATE_TOLERANCE = 0.01


@dataclass(frozen=True)
class Hints:
    """What the user knows and the file does not say."""

    rate_hz: float | None = None
    unit: str | None = None
    channel: str | None = None
    speed_kmh: float | None = None
    wheel_radius_m: float | None = None


@dataclass(frozen=True)
class Recording:
    path: Path
    rate_hz: float
    channels: dict[str, Array]
    """Acceleration in g, by the column's name without its unit."""
    speed_kmh: float | None
    wheel_radius_m: float | None

    def counts(self, channel: str, signal: Signal) -> Array:
        """A channel as the model's sensor would have delivered it, without gravity or offset."""
        samples = self.channels[channel]
        samples = samples - samples.mean()
        ratio = Fraction(signal.rate_hz / self.rate_hz).limit_denominator(1000)
        if ratio != 1:
            from scipy.signal import resample_poly  # takes most of a second to import

            samples = resample_poly(samples, ratio.numerator, ratio.denominator)
        if len(samples) < signal.window:
            raise InputError(
                f"{self.path} lasts {len(samples) / signal.rate_hz:.3g} s, less than one window. "
                f"Give at least {signal.window / signal.rate_hz:.3g} s."
            )
        return signal.to_counts(samples)


def read_recording(path: Path, hints: Hints | None = None) -> Recording:
    """Read a CSV, TSV or `.npy` file. A hint that contradicts the file is refused."""
    hints = hints or Hints()
    if path.suffix.lower() not in READERS:
        raise InputError(f"{path} is not a recording. Give a file in {', '.join(READERS)}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES >> 30} GiB. Split it.")
    columns = READERS[path.suffix.lower()](path)
    if any(column.is_frequency for column in columns):
        raise InputError(f"{path} is a spectrum. Give the acceleration over time.")
    chosen = _acceleration_columns(path, columns, hints.channel)
    for column in chosen:
        if not column.is_acceleration and (np.diff(columns[column].astype(float)) > 0).all():
            raise InputError(
                f"{path}: column {column.header!r} only rises, like a time. "
                "Name the acceleration's column with --channel."
            )
    names_differ = len({column.name for column in chosen}) == len(chosen)
    channels = {
        column.name if names_differ else column.header: (
            _complete(path, column, columns[column]) * _g_per_unit(path, column, hints.unit)
        )
        for column in chosen
    }
    speed = _speed_kmh(columns)
    return Recording(
        path,
        _rate_hz(path, columns, hints.rate_hz),
        channels,
        hints.speed_kmh if speed is None else speed,
        hints.wheel_radius_m,
    )


def _acceleration_columns(
    path: Path, columns: dict[Column, Array], wanted: str | None
) -> list[Column]:
    headers = ", ".join(repr(column.header) for column in columns)
    if wanted is not None:
        chosen = [column for column in columns if column.answers_to(wanted)]
        if len(chosen) != 1:
            raise InputError(f"{path} has no single column {wanted!r}. Choose among {headers}.")
        return chosen
    chosen = [column for column in columns if column.is_acceleration] or [
        column
        for column, values in columns.items()
        if column.may_be_acceleration and np.isfinite(values).any()
    ]
    if not chosen:
        raise InputError(
            f"{path} has no acceleration in g or m/s2 among {headers}. "
            "Name the column with --channel and its unit with --unit."
        )
    return chosen


def _complete(path: Path, column: Column, values: Array) -> Array:
    missing = np.flatnonzero(~np.isfinite(values))
    if missing.size:
        raise InputError(
            f"{path}: {column.header!r} has no number in data row {missing[0] + 1} "
            f"({missing.size} such rows). Mend them, or split the file there."
        )
    return values.astype(np.float64)


def _g_per_unit(path: Path, column: Column, hint: str | None) -> float:
    stated = ACCELERATION_UNITS.get(column.unit or "")
    given = ACCELERATION_UNITS.get(plain_unit(hint or ""))
    if hint and not given:
        raise InputError(f"{path}: the unit {hint!r} is not known. Use g or m/s2.")
    if not stated and column.unit in (*KNOWN_UNITS, "v"):
        raise InputError(f"{path}: {column.header!r} is no acceleration. Convert it to g or m/s2.")
    if stated and given and stated != given:
        raise InputError(f"{path}: {column.header!r} is not in {hint}. Leave the unit out.")
    if factor := stated or given:
        return factor
    raise InputError(f"{path} does not say the unit of {column.header!r}. Give --unit g or m/s2.")


def _rate_hz(path: Path, columns: dict[Column, Array], hint: float | None) -> float:
    rate = hint
    clocks = [column for column in columns if column.is_time and np.isfinite(columns[column]).any()]
    clocks.sort(key=lambda column: column.unit is None)
    if clocks:
        step = _even_step(path, _complete(path, clocks[0], columns[clocks[0]]))
        if seconds := TIME_UNITS.get(clocks[0].unit or ""):
            rate = float(f"{1 / (step * seconds):.6g}")
            if hint is not None and not math.isclose(hint, rate, rel_tol=RATE_TOLERANCE):
                raise InputError(
                    f"{path}: its time column gives {rate:g} Hz, not {hint:g}. Leave the rate out."
                )
    if rate is None:
        raise InputError(f"{path} has no time column with a unit, such as time_s. Give --rate HZ.")
    if not MIN_RATE_HZ <= rate <= MAX_RATE_HZ:
        raise InputError(
            f"{path} is sampled at {rate:g} Hz. "
            f"Give raw acceleration at {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz."
        )
    return rate


def _even_step(path: Path, times: Array) -> float:
    if len(times) < 2:
        raise InputError(f"{path} has only one sample. Give a longer recording.")
    steps = np.diff(times)
    usual = np.median(steps)
    uneven = np.flatnonzero((steps <= 0) | (np.abs(steps - usual) > 0.6 * usual))
    if uneven.size:
        row = uneven[0] + 1
        raise InputError(
            f"{path}: time goes from {times[row - 1]:.12g} to {times[row]:.12g} in data row "
            f"{row + 1}. Split the file at the gap, or save the times with more digits."
        )
    drift = np.abs(times - np.linspace(times[0], times[-1], len(times)))
    if drift.max() > usual + RATE_TOLERANCE * (times[-1] - times[0]):
        raise InputError(
            f"{path}: the rate changes near data row {drift.argmax() + 1}. Split the file there."
        )
    return float(steps.mean())


def _speed_kmh(columns: dict[Column, Array]) -> float | None:
    for column, values in columns.items():
        if column.is_speed and column.unit in SPEED_UNITS and np.isfinite(values).any():
            return float(np.nanmean(values)) * SPEED_UNITS[column.unit]
    return None
