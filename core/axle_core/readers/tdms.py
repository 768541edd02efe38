"""National Instruments' TDMS. Channels of one group, length and step were sampled together."""

from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from nptdms import TdmsFile

from axle_core.columns import RATE_UNITS, TIME_UNITS, Column, plain_unit
from axle_core.hints import Hints
from axle_core.readers.base import Table, vector_tables


def tables(path: Path, stack: ExitStack) -> list[Table]:
    file = stack.enter_context(TdmsFile.open(path))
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
    return spectra + vector_tables(
        [({_column(c): c for c in channels}, stated) for (*_, stated), channels in together.items()]
    )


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
