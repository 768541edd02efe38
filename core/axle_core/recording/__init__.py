"""A recording: acceleration channels in g at a known rate. Units and rates are never guessed."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from axle_core.arrays import Array
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.readers import open_tables
from axle_core.readers.base import Table
from axle_core.recording.defects import sound_stretches
from axle_core.recording.loading import RATE_TOLERANCE, NoWaveformError, Timeline, load_table
from axle_core.recording.selection import Choice, choose_channels
from axle_core.recording.survey import Survey, survey_channel
from axle_core.spool import parts

__all__ = ["Hints", "Recording", "read_recording"]

MIN_MODEL_RATE_HZ = 200


@dataclass(frozen=True)
class Recording:
    path: Path
    rate_hz: float
    channels: dict[str, Array]
    """Acceleration in g, with NaN for a missing value. A long channel is mapped from the disk."""
    surveys: dict[str, Survey]
    timelines: dict[str, Timeline]
    unread: list[str]
    """Other columns that may be sensors. A `channel` hint can ask for one."""
    speed_kmh: float | None
    """The mean."""
    wheel_radius_m: float | None

    def samples_in(self, seconds: float) -> int:
        """The fewest, and at least one, that last this long."""
        return max(1, math.ceil(round(seconds * self.rate_hz, 6)))

    def stretches(self, channel: str, seconds: float = 0) -> list[slice]:
        """The parts of a channel that have no defect and last at least this long."""
        shortest = self.samples_in(seconds)
        return sound_stretches(
            self.surveys[channel].defects.values(), len(self.channels[channel]), shortest
        )

    def describe_defects(self, channel: str) -> list[str]:
        lines = []
        for defect, spans in self.surveys[channel].defects.items():
            start, stop = spans[0]
            # A break in time lies after the last sound sample.
            at = self.timelines[channel].seconds(start - (start == stop))
            spoilt = np.diff(spans).sum()
            size = f" ({spoilt:,} sample{'s' * int(spoilt > 1)})" if spoilt else ""
            where = "at" if len(spans) == 1 else f"in {len(spans):,} places from"
            lines.append(f"{defect} {where} {round(at, 4):g} s{size}")
        return lines


def read_recording(path: Path, hints: Hints | None = None) -> Recording:
    """Read a file in any known format. A rate or unit in `hints` must not contradict it."""
    with open_tables(path) as tables:
        return recording_of(path, tables, hints or Hints())


def recording_of(path: Path, tables: list[Table], hints: Hints) -> Recording:
    choice = choose_channels(path, tables, hints.channel)
    loaded = _load_waveforms(path, choice, hints)
    channels, surveys, timelines, stated = {}, {}, {}, Hints()
    for number, (values, timeline) in loaded.items():
        table = choice.tables[number]
        stated = stated.over(table.stated)
        for name, place in choice.channels[number].items():
            found = survey_channel(values[name], timeline.rate_hz)
            if found.only_rises and not (table.columns[place].is_acceleration or hints.channel):
                raise InputError(
                    f"{path}: column {name!r} only rises, like a time. "
                    "Name the acceleration's column with --channel."
                )
            channels[name], timelines[name] = values[name], timeline
            surveys[name] = replace(found, defects=timeline.defects | found.defects)
    if not any(found.samples for found in surveys.values()):
        raise InputError(
            f"{path} has no number in {', '.join(map(repr, surveys))}. Choose another --channel."
        )
    first = next(iter(timelines.values()))
    for name, timeline in timelines.items():
        if not math.isclose(timeline.rate_hz, first.rate_hz, rel_tol=RATE_TOLERANCE):
            raise InputError(
                f"{path} has channels at {first.rate_hz:g} Hz, and {name!r} at "
                f"{timeline.rate_hz:g} Hz. Choose one with --channel."
            )
    slow = [name for names in choice.channels.values() for name in names if name not in channels]
    known = Hints(speed_kmh=_mean_speed(first.speeds_kmh)).over(stated).over(hints)
    return Recording(
        path=path,
        rate_hz=first.rate_hz,
        channels=channels,
        surveys=surveys,
        timelines=timelines,
        unread=choice.unread + slow,
        speed_kmh=known.speed_kmh,
        wheel_radius_m=known.wheel_radius_m,
    )


def _load_waveforms(
    path: Path, choice: Choice, hints: Hints
) -> dict[int, tuple[dict[str, Array], Timeline]]:
    """By the table's index. Beside a waveform, a vehicle bus's slow accelerations are left out."""
    loaded, refusals = {}, []
    for number, places in choice.channels.items():
        others = choice.tables[:number] + choice.tables[number + 1 :]
        try:
            loaded[number] = load_table(path, choice.tables[number], places, hints, others)
        except NoWaveformError as refusal:
            refusals.append(refusal)
    if not loaded:
        raise refusals[0]
    return {n: pair for n, pair in loaded.items() if pair[1].rate_hz >= MIN_MODEL_RATE_HZ} or loaded


def _mean_speed(speeds: Array | None) -> float | None:
    if speeds is None:
        return None
    total, count = 0.0, 0
    for part in parts(speeds):
        known = np.abs(speeds[part][np.isfinite(speeds[part])])
        total, count = total + known.sum(dtype=float), count + len(known)
    return float(total / count) if count else None
