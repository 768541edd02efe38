"""What the data and the options settle before training: the input, the start, the known range."""

from pathlib import Path

import numpy as np

from axle_core.arrays import Array
from axle_core.dataset import Entry
from axle_core.errors import InputError
from axle_core.front_end import Signal
from axle_core.hints import Hints
from axle_core.model import SHIPPED, Known, Model
from axle_core.rows import RowReader
from axle_train.examples import Example
from axle_train.tasks import Task

LOUDNESS_MARGIN = 2
WAVELET_LEVELS = 3
SCRATCH = "scratch"


def choose_signal(
    usual: Signal,
    task: Task,
    data: Path,
    entries: list[Entry],
    hints: Hints,
    wavelet: bool | None,
    vertical_only: bool,
) -> Signal:
    fields, reader = usual.model_dump(), RowReader(data, entries, hints)
    if wavelet is not None:
        fields["front_end"]["levels"] = WAVELET_LEVELS if wavelet else 0
    if task.name == "radius":
        lateral = any(not entry.is_vertical for entry in entries) or (
            not entries[0].channel and len(reader.read(entries[0]).channels) >= 4
        )
        fields["channels"] = 4 if lateral and not vertical_only else 2
    if task.name == "classes":  # the lowest rate, or its band betrays a class
        rates = (entry.rate_hz or reader.read(entry).rate_hz for entry in entries)
        fields["rate_hz"] = int(np.clip(round(min(rates)), 200, 100_000))
    return Signal.model_validate(fields)


def choose_origin(
    start: Path | str | None, task: Task, signal: Signal, architecture: str, size: str
) -> Model | None:
    folder = SHIPPED.get(task.name) if start is None else None if start == SCRATCH else Path(start)
    if folder is None:
        return None
    origin = Model.open(folder)
    card = origin.card
    ours = (task.classes, signal, architecture, size)
    if (card.classes, card.signal, card.training.architecture, card.training.size) == ours:
        return origin
    if start is not None:
        raise InputError(
            f"{folder} has other classes, input or network than this training. "
            "Give another --start."
        )
    return None


def known_range(training: list[Example], task: Task, signal: Signal, origin: Model | None) -> Known:
    """What the model began with stays known."""
    stretches = [stretch for example in training for stretch in example.subject.stretches]
    batches = (frames for stretch in stretches for frames in stretch.frames(signal))
    levels = np.concatenate([signal.windows(b).std(axis=2, dtype=np.float32) for b in batches])
    loudest_g = LOUDNESS_MARGIN * float(levels.max()) / signal.counts_per_g
    quietest_g = float(levels.min()) / LOUDNESS_MARGIN / signal.counts_per_g
    speeds: Array = np.concatenate([stretch.speeds_kmh for stretch in stretches])
    if origin:
        loudest_g = max(loudest_g, origin.card.known.loudest_g)
        quietest_g = min(quietest_g, origin.card.known.quietest_g)
        speeds = np.r_[speeds, origin.card.known.speeds_kmh]
    speeds = speeds[np.isfinite(speeds)]
    span = (speeds.min().round(), speeds.max().round()) if len(speeds) else Known().speeds_kmh
    return Known(
        quietest_g=float(f"{quietest_g:.3g}") if task.name == "classes" else 0,
        loudest_g=float(f"{max(loudest_g, 1e-6):.3g}"),
        speeds_kmh=span,
    )
