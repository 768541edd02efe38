"""Labelled wheels or wheelsets from a data set, and their split by run."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from axle_core.arrays import load_array
from axle_core.dataset import Entry
from axle_core.errors import InputError
from axle_core.front_end import Signal
from axle_core.hints import Hints
from axle_core.model import TRAINED_ON
from axle_core.progress import progress
from axle_core.rows import RowReader
from axle_core.spool import parts
from axle_core.subjects import Subject, group_entries, read_subjects
from axle_train.tasks import Task

HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class Example:
    subject: Subject
    label: int
    size_mm: float
    """NaN if the manifest does not give it."""
    fingerprint: int
    """Of its samples."""
    ties: tuple[str, ...]
    """Examples that share any of these belong to one run."""

    @property
    def speed_kmh(self) -> float:
        speeds = np.concatenate([stretch.speeds_kmh for stretch in self.subject.stretches])
        return float(np.nanmean(speeds)) if np.isfinite(speeds).any() else math.nan


class Split(NamedTuple):
    training: list[Example]
    held_out: list[Example]
    training_runs: int
    held_out_runs: int


def load_examples(
    folder: Path, entries: list[Entry], task: Task, signal: Signal, hints: Hints
) -> list[Example]:
    groups = group_entries(entries, signal)
    labels = [task.label(folder, group) for group in groups]
    examples, reader = [], RowReader(folder, entries, hints)
    label_of: dict[int, int] = {}
    for group, label in progress(zip(groups, labels, strict=True), "Reading", len(groups)):
        for subject in read_subjects(reader, group, signal):
            subject.warn_of_what_is_left_out(signal)
            if not subject.stretches:
                continue
            samples = _fingerprint(subject)
            if label_of.setdefault(samples, label) != label:
                raise InputError(
                    f"{subject.path}: {subject.name!r} is listed as both "
                    f"{task.classes[label_of[samples]]} and {task.classes[label]}. "
                    "Mend the label, or name each row's column under `channel`."
                )
            ties = [str(samples), *(f"file {(folder / entry.file).resolve()}" for entry in group)]
            ties += [f"run {entry.run.casefold()}" for entry in group if entry.run]
            size = task.size_mm(subject.entry, subject.stretches[0].wheel_radius_m)
            examples.append(Example(subject, label, size, samples, tuple(ties)))
    if not examples:
        raise InputError(
            f"{folder} has no channel with a sound window of {signal.window_s:.3g} s. "
            "Add recordings."
        )
    return examples


def group_runs(examples: list[Example]) -> list[list[Example]]:
    """Examples of one run, one file or the same samples. A split between them would leak."""
    first_with: dict[str, int] = {}
    links = [
        (index, first_with.setdefault(tie, index))
        for index, example in enumerate(examples)
        for tie in example.ties
    ]
    graph = coo_array((np.ones(len(links)), np.transpose(links)), shape=(len(examples),) * 2)
    runs = defaultdict(list)
    for example, run in zip(examples, connected_components(graph, directed=False)[1], strict=True):
        runs[run].append(example)
    return list(runs.values())


def trained_on(folder: Path) -> set[int]:
    """The fingerprints of what a model has learnt from, if its folder says."""
    record = folder / TRAINED_ON
    return set(load_array(record).tolist()) if record.exists() else set()


def was_seen(run: list[Example], seen: Container[int]) -> bool:
    return any(example.fingerprint in seen for example in run)


def split_runs(
    runs: list[list[Example]], classes: list[str], rng: Generator, seen: Container[int] = ()
) -> Split:
    """Training has every class, and the held-out runs two or more. None of those was `seen`."""
    alike, training, held_out = defaultdict(list), [], []
    for run in (runs[index] for index in rng.permutation(len(runs))):
        if was_seen(run, seen):
            training.append(run)
        else:
            alike[frozenset(example.label for example in run)].append(run)
    for group in alike.values():
        count = max(1, round(len(group) * HELD_OUT_SHARE)) if len(group) > 1 else 0
        held_out += group[:count]
        training += group[count:]
    split = Split([*chain(*training)], [*chain(*held_out)], len(training), len(held_out))
    trained, tested = ({e.label for e in side} for side in (split.training, split.held_out))
    for label, name in enumerate(classes):
        if label not in trained or (label not in tested and len(tested) < 2):
            raise InputError(
                f"There are too few runs with a {name} wheel to train on some and test on others. "
                "Add runs; `axlenode simulate` makes them."
            )
    return split


def _fingerprint(subject: Subject) -> int:
    digest = hashlib.sha256()
    for counts in (counts for stretch in subject.stretches for counts in stretch.counts):
        for part in parts(counts):
            digest.update(counts[part].data)
    return int.from_bytes(digest.digest()[:8])
