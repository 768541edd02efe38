"""A verdict for every wheel in recordings, data sets or a fleet's archive."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from itertools import chain, groupby
from pathlib import Path

from axle_core.actions import Action, Limits, action_for
from axle_core.cluster import map_on_dask
from axle_core.dataset import Entry, find_manifest, find_recordings, is_recording, read_manifest
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.model import SHIPPED, ModelCard
from axle_core.outputs import holds_no_recordings, output_folder, reading
from axle_core.placement import side_of
from axle_core.progress import progress
from axle_core.rows import RowReader
from axle_core.subjects import (
    Placed,
    Subject,
    group_entries,
    read_channels,
    subjects_of,
    vertical_channels,
)
from axle_core.verdict import UNKNOWN, Finding, judge
from axle_export.scoring import FEWEST_FRAMES, Int8Model, score
from axle_host.diagnosis.result import Diagnosis

SLOWEST_LOGGER_HZ = 1000  # that the simulator has
RATE_MARGIN = 0.9
FILES_PER_TASK = 8
REPORT = "fleet report"


class _NothingReadError(Exception):
    """It leaves an earlier report in place."""


def diagnose(
    paths: Sequence[Path],
    model: Path | None = None,
    hints: Hints | None = None,
    limits: Limits | None = None,
    out: Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> list[Diagnosis]:
    """Judge each wheel with `model`, a model folder or a bundle, in int8.

    Left out, it is the shipped flat model, and the shipped radius model too for each axle that has
    its four channels. A file that cannot be read gives one `unknown`, and the rest go on.
    `out` is a folder for a table and an HTML report, unless nothing could be read.
    """
    report = output_folder(out, REPORT) if out else nullcontext()
    with suppress(_NothingReadError), report as folder, reading(model, *paths):
        diagnoses = _diagnose(
            paths, model, hints or Hints(), limits or Limits(), workers, scheduler
        )
        if all(diagnosis.is_error for diagnosis in diagnoses):
            raise _NothingReadError
        if folder:
            from axle_host.diagnosis.fleet import write_fleet_report  # loads matplotlib

            write_fleet_report(diagnoses, folder)
    return diagnoses


def _diagnose(
    paths: Sequence[Path],
    model: Path | None,
    hints: Hints,
    limits: Limits,
    workers: int | None,
    scheduler: str | None,
) -> list[Diagnosis]:
    found = [pair for path in paths for pair in _find(path)]
    main = Int8Model.open(model or SHIPPED["flat"])
    models = [main] if model else [main, Int8Model.open(SHIPPED["radius"])]
    signal = models[-1].card.signal
    jobs = [
        (folder, list(groups))
        for folder, entries in found
        for _, groups in groupby(group_entries(entries, signal), lambda group: group[0].file)
    ]
    size = max(1, min(FILES_PER_TASK, len(jobs) // FILES_PER_TASK))
    tasks = [jobs[start : start + size] for start in range(0, len(jobs), size)]
    run = partial(_diagnose_groups, models, hints, limits, len(tasks) == 1)
    if not tasks:
        raise InputError("The manifest has no vertical channel. Mend its column `axis`.")
    results = progress(map_on_dask(run, tasks, workers, scheduler), "Diagnosing", len(tasks))
    return [diagnosis for result in results for diagnosis in result]


def _find(path: Path) -> list[tuple[Path, list[Entry]]]:
    """Each data set or folder of recordings at or under `path`, with its entries."""
    if not path.is_dir():
        return [find_recordings(path)]
    if not (found := list(_walk(path))):
        raise InputError(f"{path} holds no recording. Give another folder.")
    return found


def _walk(folder: Path) -> Iterator[tuple[Path, list[Entry]]]:
    if holds_no_recordings(folder):
        return
    if find_manifest(folder):
        yield folder, read_manifest(folder, must_exist=False)
        return
    children = sorted(folder.iterdir())
    if entries := [Entry(file=child.name) for child in children if is_recording(child)]:
        yield folder, entries
    for child in children:
        if child.is_dir() and not child.is_symlink() and not child.name.startswith("."):
            yield from _walk(child)


def _diagnose_groups(
    models: list[Int8Model],
    hints: Hints,
    limits: Limits,
    alone: bool,
    jobs: list[tuple[Path, list[list[Entry]]]],
) -> list[Diagnosis]:
    """A task that is `alone` shows its own progress."""
    diagnoses: list[Diagnosis] = []
    waiting: list[tuple[Int8Model, Subject]] = []

    def judge_those_waiting() -> None:
        for model, cases in groupby(waiting, lambda case: case[0]):
            diagnoses.extend(_judge(model, [subject for _, subject in cases], limits, alone))
        waiting.clear()

    for case in _read(models, hints, jobs):
        if isinstance(case, Diagnosis):
            judge_those_waiting()
            diagnoses.append(case)
        else:
            waiting.append(case)
            if sum(subject.windows for _, subject in waiting) >= FEWEST_FRAMES:
                judge_those_waiting()
    judge_those_waiting()
    return diagnoses


def _read(
    models: list[Int8Model], hints: Hints, jobs: list[tuple[Path, list[list[Entry]]]]
) -> Iterator[tuple[Int8Model, Subject] | Diagnosis]:
    """A file is read once for all models. Those after the first pass over what is not for them."""
    readers = ((RowReader(folder, chain(*groups), hints), groups) for folder, groups in jobs)
    for reader, group in ((reader, group) for reader, groups in readers for group in groups):
        placed: list[Placed] = []
        for entry in group:
            try:
                placed += read_channels(reader, entry)
            except (InputError, OSError) as error:
                yield _unreadable(reader.folder, entry, models[0].card, error)
        # Nobody asked for the later models, so bare columns are not taken for an axle's.
        has_sides = any(side_of(entry.side or channel) for (_, channel), entry in placed)
        for model in models[: None if has_sides else 1] if placed else ():
            signal = model.card.signal
            try:
                channels = vertical_channels(placed, hints) if signal.channels == 1 else placed
                yield from ((model, subject) for subject in subjects_of(channels, signal))
            except InputError as error:
                if model is models[0]:
                    yield _unreadable(reader.folder, group[0], model.card, error)


def _judge(
    model: Int8Model, subjects: list[Subject], limits: Limits, alone: bool
) -> Iterator[Diagnosis]:
    card, title = model.card, f"Windows of {subjects[-1].name}" if alone else None
    cases = [(subject, _unfit(card, subject)) for subject in subjects]
    fit = [subject for subject, unfit in cases if not unfit]
    scores = iter(score(card, model.network(), fit, title) if fit else ())
    for subject, unfit in cases:
        finding = unfit or judge(card, next(scores))
        action = action_for(card.task, finding, limits)
        yield Diagnosis(
            subject.path, subject.name, card.task, finding, action, subject.entry, subject.defects
        )


def _unfit(card: ModelCard, subject: Subject) -> Finding | None:
    lowest_hz = RATE_MARGIN * (card.signal.rate_hz if card.task == "classes" else SLOWEST_LOGGER_HZ)
    if subject.rate_hz < lowest_hz:
        reason = f"it is sampled at {subject.rate_hz:g} Hz, and the model needs {lowest_hz:g}"
    elif subject.stretches:
        return None
    elif subject.defects:
        reason = f"no window is free of defects: {'; '.join(subject.defects)}"
    else:
        reason = f"it lasts {subject.seconds:.3g} s, and a window {card.signal.window_s:.3g} s"
    return Finding(UNKNOWN, reason)


def _unreadable(folder: Path, entry: Entry, card: ModelCard, error: Exception) -> Diagnosis:
    finding = Finding(UNKNOWN, str(error))
    return Diagnosis(folder / entry.file, None, card.task, finding, Action.CHECK, entry)
