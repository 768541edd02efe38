"""Labelled wheels from a data set, and their split by run."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from axle_core.arrays import Array
from axle_core.dataset import MANIFEST, Entry, read_manifest
from axle_core.errors import InputError
from axle_core.front_end import Signal
from axle_core.progress import progress
from axle_core.recording import Hints
from axle_core.spool import parts

CLASSES = ["healthy", "flat"]
LABELS = {"healthy": 0, "normal": 0, "radius": 0, "flat": 1}
HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class Wheel:
    """One vertical channel of one recording."""

    stretches: list[Array]
    """In sensor counts. A window lies within one of them."""
    label: int
    source: str
    ties: tuple[str, ...]
    """Wheels that share any of these belong to one run."""


def load_wheels(folder: Path, signal: Signal, hints: Hints) -> list[Wheel]:
    entries = [entry for entry in read_manifest(folder) if entry.is_vertical]
    labels = [_label(folder, entry) for entry in entries]
    wheels = []
    label_of: dict[str, int] = {}
    for entry, label in progress(zip(entries, labels, strict=True), "Reading", len(entries)):
        recording = entry.read(folder, hints)
        for channel in recording.channels:
            if not (stretches := recording.counts(channel, signal)):
                continue
            samples = _fingerprint(stretches)
            if label_of.setdefault(samples, label) != label:
                raise InputError(
                    f"{recording.path}: {channel!r} is listed as both healthy and flat. "
                    "Mend the label, or name each row's column under `channel`."
                )
            ties = [f"file {recording.path.resolve()}", samples]
            ties += [f"run {entry.run.casefold()}"] if entry.run else []
            wheels.append(Wheel(stretches, label, entry.source or "unstated", tuple(ties)))
    if not wheels:
        raise InputError(f"{folder} has no vertical channel with a sound window. Add recordings.")
    return wheels


def group_runs(wheels: list[Wheel]) -> list[list[Wheel]]:
    """Wheels of one run, one file or the same samples. A split between them would leak."""
    first_with: dict[str, int] = {}
    links = [
        (index, first_with.setdefault(tie, index))
        for index, wheel in enumerate(wheels)
        for tie in wheel.ties
    ]
    graph = coo_array((np.ones(len(links)), np.transpose(links)), shape=(len(wheels),) * 2)
    runs = defaultdict(list)
    for wheel, run in zip(wheels, connected_components(graph, directed=False)[1], strict=True):
        runs[run].append(wheel)
    return list(runs.values())


def split_runs(
    runs: list[list[Wheel]], rng: Generator
) -> tuple[list[list[Wheel]], list[list[Wheel]]]:
    """Training runs and held-out runs, each with both classes."""
    alike = defaultdict(list)
    for index in rng.permutation(len(runs)):
        alike[frozenset(wheel.label for wheel in runs[index])].append(runs[index])
    training, held_out = [], []
    for group in alike.values():
        count = max(1, round(len(group) * HELD_OUT_SHARE)) if len(group) > 1 else 0
        held_out += group[:count]
        training += group[count:]
    for label, name in enumerate(CLASSES):
        if not any(wheel.label == label for run in held_out for wheel in run):
            raise InputError(
                f"There are too few runs with a {name} wheel to train on some and test on others. "
                "Add runs; `axlenode simulate` makes them."
            )
    return training, held_out


def _fingerprint(stretches: list[Array]) -> str:
    digest = hashlib.sha256()
    for counts in stretches:
        for part in parts(counts):
            digest.update(counts[part].data)
    return digest.hexdigest()


def _label(folder: Path, entry: Entry) -> int:
    row = f"{folder / MANIFEST}, {entry.file}"
    sizes = (entry.flat_depth_mm, entry.flat_length_mm)
    claims = {int(size > 0) for size in sizes if size is not None}
    if entry.label is not None:
        if entry.label.casefold() not in LABELS:
            raise InputError(
                f"{row}: the label {entry.label!r} is not known. Use healthy, flat or radius."
            )
        claims.add(LABELS[entry.label.casefold()])
    if not claims:
        raise InputError(f"{row} has no label. Fill in label, flat_depth_mm or flat_length_mm.")
    if len(claims) > 1:
        raise InputError(f"{row}: the label and the flat's size disagree. Mend one of them.")
    return claims.pop()
