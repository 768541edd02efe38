"""National Instruments' TDMS. Channels of one group, length and step were sampled together."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from nptdms import TdmsFile
from nptdms.reader import TdmsReader

from axle_core.columns import RATE_UNITS, TIME_UNITS, Column, plain_unit
from axle_core.hints import Hints
from axle_core.readers.base import Table, vector_tables

START_TIME, START_OFFSET = "wf_start_time", "wf_start_offset"
STAMP_S = 2e-6  # some writers round a start to microseconds


class _Starts(TdmsReader):  # type: ignore[misc]
    """Notes each segment that states a channel's start. `TdmsFile` keeps only the last."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.starts: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
        self._rows: dict[str, int] = {}

    def _update_object_properties(self, properties: Any, *more: Any) -> None:
        super()._update_object_properties(properties, *more)
        for name, pairs in (properties or {}).items():
            if any(key in (START_TIME, START_OFFSET) for key, _ in pairs):
                now = self.object_metadata[name].properties
                start = {key: now[key] for key in (START_TIME, START_OFFSET) if key in now}
                self.starts[name][self._rows.get(name, 0)] = start
        self._rows = {name: known.num_values for name, known in self.object_metadata.items()}


def tables(path: Path, stack: ExitStack) -> list[Table]:
    file = stack.enter_context(TdmsFile.open(path))
    stack.callback((segments := _Starts(path)).close)
    segments.read_metadata()
    together = defaultdict(list)
    for group in file.groups():
        for channel in group.channels():
            if len(channel) and channel.dtype.kind in "iufM" and not _is_spectrum(channel):
                stated = _stated(channel).over(_stated(group)).over(_stated(file))
                stated = Hints(rate_hz=_rate_hz(channel)).over(stated)
                together[group.name, len(channel), stated].append(channel)
    spectra = [
        Table.of_vectors([Column.parse("frequency")], [channel], Hints())
        for group in file.groups()
        for channel in filter(_is_spectrum, group.channels())
    ]
    waveforms = vector_tables(
        [({_column(c): c for c in channels}, stated) for (*_, stated), channels in together.items()]
    )
    is_cut = file.file_status.incomplete_final_segment
    return spectra + [
        replace(
            table,
            jumps=[jump for c in channels for jump in _jumps(c, segments.starts[c.path])],
            is_cut=is_cut,
        )
        for table, channels in zip(waveforms, together.values(), strict=True)
    ]


def _jumps(channel: Any, starts: dict[int, dict[str, Any]]) -> list[tuple[int, float]]:
    """Many writers repeat the first start in every segment, which says nothing."""
    if not (rate_hz := _rate_hz(channel)):
        return []
    unit_s = TIME_UNITS[_axis_unit(channel)]
    changes: list[tuple[int, int, float]] = []  # whole seconds apart, for a double's precision
    for row, start in starts.items():
        time = start.get(START_TIME)
        seconds = getattr(time, "seconds", 0)
        rest = getattr(time, "second_fractions", 0) / 2**64 + start.get(START_OFFSET, 0) * unit_s
        if not changes or changes[-1][1:] != (seconds, rest):
            changes.append((row, seconds, rest))
    lateness = (
        (row, (seconds - seconds_0) + (rest - rest_0) - (row - row_0) / rate_hz)
        for (row_0, seconds_0, rest_0), (row, seconds, rest) in pairwise(changes)
    )
    return [(row, late) for row, late in lateness if abs(late) > 0.5 / rate_hz + STAMP_S]


def _column(channel: Any) -> Column:
    unit = channel.properties.get("unit_string") or channel.properties.get("NI_UnitDescription", "")
    return Column.parse(
        channel.name, "s" if channel.dtype.kind == "M" else unit, channel.group_name
    )


def _stated(owner: Any) -> Hints:
    return Hints.stated_in(f"{key}: {value}" for key, value in owner.properties.items())


def _axis_unit(channel: Any) -> str:
    return plain_unit(channel.properties.get("wf_xunit_string") or "s")


def _is_spectrum(channel: Any) -> bool:
    return _axis_unit(channel) in RATE_UNITS


def _rate_hz(channel: Any) -> float | None:
    """A waveform with no timing has a step of 1."""
    step = channel.properties.get("wf_increment", 1)
    seconds = TIME_UNITS.get(_axis_unit(channel))
    return 1 / (step * seconds) if seconds and step not in (0, 1) else None
