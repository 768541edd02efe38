"""The frames that a test bench sends to a node."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from axle_core.arrays import Array, load_frames
from axle_core.bundle import Bundle
from axle_core.dataset import find_recordings
from axle_core.errors import InputError
from axle_core.front_end import Signal
from axle_core.hints import Hints
from axle_core.progress import progress
from axle_core.rows import RowReader
from axle_core.spool import Spool
from axle_core.stretches import COUNTS_IN_MEMORY
from axle_core.subjects import group_entries, read_subjects

EDGES = ("silence", "the lower rail", "the upper rail")


@dataclass(frozen=True)
class Frames:
    values: Array
    origins: list[str]
    starts: list[int]
    """Of each origin's frames."""
    edges: int = 0
    """The last ones are no real signal, and so are not held to the float model."""

    def name(self, index: int) -> str:
        if (edge := index - (len(self.values) - self.edges)) >= 0:
            return f"the frame of {EDGES[edge]}"
        origin = bisect_right(self.starts, index) - 1
        return f"frame {index - self.starts[origin]} of {self.origins[origin]}"


def choose_frames(
    bundle: Bundle, data: Sequence[Path], hints: Hints, replay: Path | None, silence: Array
) -> Frames:
    """All of them, before the node starts: bad input should not show after an hour's work.

    `silence` is a frame of it.
    """
    if replay and data:
        raise InputError("Give either --replay or --data.")
    if replay:
        return Frames(load_frames(replay, silence.dtype.name, silence.size), [str(replay)], [0])
    if data:
        if bundle.signal is None:
            raise InputError(f"{bundle.folder} has no front end for recordings. Leave out --data.")
        return _from_recordings(bundle.signal, data, hints)
    limits = np.iinfo(silence.dtype)
    edges = [silence, np.full_like(silence, limits.min), np.full_like(silence, limits.max)]
    return Frames(np.vstack([bundle.frames(), edges]), ["the bundle's frames"], [0], len(edges))


def _from_recordings(signal: Signal, data: Sequence[Path], hints: Hints) -> Frames:
    groups = [
        (reader, group)
        for folder, entries in map(find_recordings, data)
        for reader in [RowReader(folder, entries, hints)]
        for group in group_entries(entries, signal)
    ]
    origins, starts, spool = [], [], Spool(COUNTS_IN_MEMORY)
    for reader, group in progress(groups, "Reading", len(groups)):
        for subject in read_subjects(reader, group, signal):
            subject.warn_of_what_is_left_out(signal)
            origins.append(f"{subject.path}, channel {subject.name}")
            starts.append(spool.length // signal.frame_values)
            for frames in (batch for s in subject.stretches for batch in s.frames(signal)):
                spool.append(frames.ravel())
    if not spool.length:
        raise InputError(
            f"The data has no window of {signal.window_s:.3g} s without a defect. "
            "Give other --data."
        )
    return Frames(spool.finish().reshape(-1, signal.frame_values), origins, starts)
