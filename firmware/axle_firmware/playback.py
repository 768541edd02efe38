"""What a virtual node's fake sensors play, over and over."""

import struct
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Self

import numpy as np

from axle_core.arrays import Array
from axle_core.bundle import Bundle
from axle_core.dataset import find_recordings
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.recording.resampling import resample
from axle_core.rows import RowReader
from axle_core.subjects import group_entries, places_of, read_channels, vertical_channels
from axle_firmware.sensing import (
    COUNTS_PER_G,
    COUNTS_PER_STEP,
    SENSOR_HZ,
    can_watch,
    sensors_and_axes,
)

BEATS_PER_SECOND = 100  # the node drains its sensors on each
MARK = 0x59414C50
LONGEST_S = 3600
HEADER = (
    "mark",
    "rate_hz",
    "sensors",
    "samples",
    "rushed_beats",
    "left_ppm",
    "right_ppm",
    "mishap",
    "mishap_from",
    "mishap_beats",
)


class Mishap(IntEnum):
    """What the last sensor suffers."""

    NONE, UNPLUGGED, SILENT, STUCK, OVERRUN, SWAP = range(6)


@dataclass(frozen=True)
class Playback:
    accelerations_g: Array
    """[samples, sensors, lateral and vertical], at the sensors' rate."""
    rush_s: float = 0
    """On `native`, this much passes as fast as it can, and then the sensors' time stands still."""
    clock_errors: tuple[float, float] = (0, 0)
    mishap: Mishap = Mishap.NONE
    mishap_s: tuple[float, float] = (0, 0)
    """From and until."""

    @classmethod
    def of_channels(cls, channels: list[Array], rate_hz: float) -> Self:
        """From a model's channels in g: a wheel's, or a wheelset's two or four."""
        longest = min(*map(len, channels), round(LONGEST_S * rate_hz))
        lanes = [
            np.concatenate([*resample(np.nan_to_num(values[:longest]), rate_hz, SENSOR_HZ)])
            for values in channels
        ]
        vertical, lateral = (lanes[::2], lanes[1::2]) if len(lanes) == 4 else (lanes, lanes)
        return cls(np.array([lateral, vertical], np.float32).T)

    @classmethod
    def of_recording(cls, bundle: Path, recording: Path, hints: Hints | None = None) -> Self:
        """Up to an hour of its first wheel or axle."""
        source, hints = Bundle.open(bundle), hints or Hints()
        if source.signal is None or not can_watch(source):
            raise InputError(f"{bundle} judges no wheel, so it reads no sensor. Leave out --play.")
        folder, entries = find_recordings(recording)
        rows = next(iter(group_entries(entries, source.signal)), [])
        reader = RowReader(folder, rows, hints)
        placed = [pair for entry in rows for pair in read_channels(reader, entry)]
        if sensors_and_axes(source.signal)[0] == 1:
            sources = [channel for channel, _ in vertical_channels(placed, hints)][:1]
        else:
            sources = places_of(placed, source.signal) if placed else []
        if not sources:
            raise InputError(f"{recording} has no vertical channel. Give another.")
        return cls.of_channels([r.channels[name] for r, name in sources], sources[0][0].rate_hz)

    def write(self, path: Path) -> None:
        samples, sensors, _ = self.accelerations_g.shape
        rush, start, stop = (round(s * BEATS_PER_SECOND) for s in (self.rush_s, *self.mishap_s))
        errors = (round(error * 1e6) for error in self.clock_errors)
        header = (
            MARK,
            SENSOR_HZ,
            sensors,
            samples,
            rush,
            *errors,
            self.mishap,
            start,
            stop - start,
        )
        steps = (self.accelerations_g * COUNTS_PER_G / COUNTS_PER_STEP).round().clip(-2048, 2047)
        counts = (steps * COUNTS_PER_STEP).astype("<i2")
        path.write_bytes(struct.pack(f"<{len(HEADER)}i", *header) + counts.tobytes())
