"""One data set from folders of recordings, labelled by their names, and from other data sets."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from pathlib import Path, PurePosixPath

from pydantic import ValidationError

from axle_core.dataset import (
    MANIFEST,
    Entry,
    find_manifest,
    is_recording,
    read_manifest,
    write_manifest,
)
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.importing.labels import faulty_place, label_cells
from axle_core.importing.pattern import Match, Pattern
from axle_core.outputs import DATA_SET, file_sha256, holds_no_recordings, output_folder, reading
from axle_core.placement import axis_of
from axle_core.progress import progress
from axle_core.recording import read_recording
from axle_core.scratch import is_scratch
from axle_core.stored import first_problem

KIND = f"{DATA_SET} of recordings"  # which no simulation may replace
TRUTH = ("class_name", "flat_depth_mm", "flat_length_mm", "radius_difference_mm")


@dataclass
class Imported:
    entries: list[Entry] = field(default_factory=list)
    unmatched: list[Path] = field(default_factory=list)
    """Recordings that fit no pattern."""
    defects: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Request:
    patterns: list[Pattern]
    label: str | None
    source: str | None
    lateral: str | None
    hints: Hints


def import_recordings(
    paths: Sequence[Path],
    out: Path,
    patterns: Sequence[str] = (),
    label: str | None = None,
    source: str | None = None,
    lateral: str | None = None,
    hints: Hints | None = None,
) -> Imported:
    """Copy recordings, folders of them and data sets into the data set `out`.

    A recording is labelled by the first of `patterns` that its path fits. `label` is for
    those of which a pattern says no label or size, and for all if there is no pattern.
    `lateral` names the lateral column, as `hints.channel` does the vertical one.
    """
    request = _Request([*map(Pattern.parse, patterns)], label, source, lateral, hints or Hints())
    if lateral and not request.hints.channel:
        raise InputError("With --lateral, name the vertical column too, with --channel.")
    paths = list(dict.fromkeys(path.resolve() for path in paths))
    out, result, taken = out.resolve(), Imported(), {MANIFEST}
    for path in paths:
        extended = path == out and find_manifest(out)
        if not extended and (out.is_relative_to(path) or path.is_relative_to(out)):
            raise InputError(
                f"{out} and {path} overlap. Choose an --out apart from what is imported."
            )
    held, sha256 = {}, cache(file_sha256)  # a file has a row for each channel
    if out in paths:
        held = {(sha256(out / row.file), row.channel): row for row in read_manifest(out)}
        taken |= {path.name.casefold() for path in out.iterdir()}
    copies: dict[Path, PurePosixPath] = {}
    with output_folder(out, KIND) as folder, reading(*paths):
        for path in paths:
            root = path if path.is_dir() else path.parent
            name = PurePosixPath("" if path == out else _unused(path.name.lstrip("."), taken))
            is_data_set = path.is_dir() and find_manifest(path)
            for entry in (
                read_manifest(path) if is_data_set else _read_files(path, root, request, result)
            ):
                file = root / entry.file
                if path != out and held and (earlier := held.get((sha256(file), entry.channel))):
                    _check_same_truth(out, earlier, file, entry)
                    continue
                inside = PurePosixPath(entry.file)
                if inside.is_absolute() or ".." in inside.parts:
                    inside = PurePosixPath(_unused(inside.name, taken))
                copy = copies.setdefault(file.resolve(), name / inside if path.is_dir() else name)
                changes = {"file": str(copy), "source": entry.source or root.name}
                result.entries.append(entry.model_copy(update=changes))
        for original, copy in progress(copies.items(), "Copying", len(copies)):
            if re.search("[\ud800-\udfff]", str(copy)):
                raise InputError(f"{original} has a name that is not UTF-8. Rename it.")
            (folder / copy).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, folder / copy)
        write_manifest(folder, result.entries)
        _check_nothing_is_lost(out, folder)
    return result


def _check_nothing_is_lost(earlier: Path, fresh: Path) -> None:
    """An earlier import may hold the last copy of a recording."""
    if held := _recordings_under(earlier):
        kept = {file_sha256(file) for file in fresh.rglob("*") if file.is_file()}
        if lost := next((file for file in held if file_sha256(file) not in kept), None):
            raise InputError(
                f"{lost} would be lost. To add to {earlier}, name it among the paths to import; "
                "or choose another --out."
            )


def _recordings_under(folder: Path) -> list[Path]:
    is_ours = cache(holds_no_recordings)
    files = (file for file in folder.rglob("*") if not (is_scratch(file) or is_ours(file.parent)))
    return sorted(filter(is_recording, files))


def _check_same_truth(out: Path, earlier: Entry, file: Path, row: Entry) -> None:
    if any(getattr(earlier, name) != getattr(row, name) for name in TRUTH):
        raise InputError(
            f"{out} has {file} already, as {earlier.file}, with another label or size. "
            f"To change that, edit its {MANIFEST}."
        )


def _unused(name: str, taken: set[str]) -> str:
    names = (f"{number}_{name}" if number > 1 else name for number in count(1))
    free = next(name for name in names if name and name.casefold() not in taken)
    taken.add(free.casefold())
    return free


def _read_files(path: Path, root: Path, request: _Request, result: Imported) -> list[Entry]:
    files = _recordings_under(path) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no recording and no {MANIFEST}. Give another folder.")
    if not request.patterns and not request.label:
        raise InputError(
            f"{path} has no {MANIFEST}. Say how its names give the labels, as in "
            "--pattern 'flat{flat_depth_mm}_v{speed_kmh}', or give one --label for all."
        )
    entries, faults = [], {}
    for file in progress(files, f"Reading {path.name}", len(files)):
        name = PurePosixPath(root.name, *file.relative_to(root).parts)
        matches = (match for pattern in request.patterns if (match := pattern.match(name)))
        match = next(matches, None if request.patterns else Match({}, str(name)))
        if match is None:
            result.unmatched.append(file)
        else:
            entries += _read_file(file, root, match, request, result)
            faults[match.run] = faulty_place(match)
    places = {(e.run, e.axle, side) for e in entries for side in (e.side, None)}
    for run, (axle, side) in faults.items():
        if axle not in (None, "0") and (run, axle, side) not in places:
            raise InputError(
                f"{run} names a faulty wheel that none of its files is of (axle {axle}). "
                "Add that file, or mend the --pattern."
            )
    if not entries:
        raise InputError(
            f"No recording in {path} fits the pattern. One is {files[0].relative_to(root)}."
        )
    return entries


def _read_file(
    file: Path, root: Path, match: Match, request: _Request, result: Imported
) -> list[Entry]:
    named = Hints(
        rate_hz=match.number("rate_hz"),
        speed_kmh=match.number("speed_kmh"),
        wheel_radius_m=match.number("wheel_radius_m"),
    ).over(request.hints)
    readings = {"vertical" if request.lateral else None: named}
    readings |= {"lateral": replace(named, channel=request.lateral)} if request.lateral else {}
    entries = []
    for axis, hints in readings.items():
        recording = read_recording(file, hints)
        axes = {c: axis or axis_of(match.fields.get("axis", c)) for c in recording.channels}
        # Beside a vertical channel, one with no axis is something else, such as a magnitude.
        for channel in [c for c in axes if axes[c] or "vertical" not in axes.values()]:
            result.defects += [
                f"{file}, {channel}: {d}" for d in recording.describe_defects(channel)
            ]
            try:
                entry = Entry(
                    file=file.relative_to(root).as_posix(),
                    run=match.run,
                    channel=hints.channel or channel,
                    axis=axes[channel],
                    rate_hz=recording.rate_hz,
                    unit=hints.unit,
                    speed_kmh=recording.speed_kmh and round(recording.speed_kmh, 2),
                    wheel_radius_m=recording.wheel_radius_m,
                    source=request.source,
                    **label_cells(file, match, channel, request.label, recording.wheel_radius_m),
                )
            except ValidationError as error:
                raise InputError(f"{file}: {first_problem(error)}. Mend the name.") from error
            entries.append(entry)
    return entries
