"""What a model judges: a wheel by its vertical channel, or a wheelset by two or four channels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from axle_core.dataset import Entry
from axle_core.errors import InputError
from axle_core.front_end import Signal
from axle_core.hints import Hints
from axle_core.placement import axis_of, side_of
from axle_core.progress import log
from axle_core.rows import RowReader
from axle_core.stretches import Source, Stretch, common_stretches
from axle_core.verdict import Loss

Placed = tuple[Source, Entry]

WHEELSET_PLACES = {
    2: [("left", "vertical"), ("right", "vertical")],
    4: [("left", "vertical"), ("left", "lateral"), ("right", "vertical"), ("right", "lateral")],
}


@dataclass(frozen=True)
class Subject:
    path: Path
    """Of its first channel."""
    name: str
    entry: Entry
    stretches: list[Stretch]
    rate_hz: float
    """As recorded."""
    seconds: float
    """The recording's length, with what is unsound."""
    defects: list[str]

    @property
    def windows(self) -> int:
        return sum(len(stretch.speeds_kmh) for stretch in self.stretches)

    def loss(self, signal: Signal) -> Loss:
        sound_s = sum(map(len, self.stretches)) / signal.rate_hz
        at_end_s = self.stretches[-1].remaining_s if self.stretches else self.seconds
        return Loss(1 - sound_s / self.seconds, at_end_s, "; ".join(self.defects))

    def warn_of_what_is_left_out(self, signal: Signal) -> None:
        if self.defects:
            lost, _, cause = self.loss(signal)
            log.warning(
                "%s, %s: %.0f%% is used; %s.", self.path, self.name, 100 * (1 - lost), cause
            )
        elif not self.stretches:
            log.warning("%s lasts %.3g s, less than one window.", self.path, self.seconds)


def group_entries(entries: list[Entry], signal: Signal) -> list[list[Entry]]:
    """The rows that must be read together: each vertical one alone, or those of an axle."""
    if signal.channels == 1:
        return [[entry] for entry in entries if entry.is_vertical]
    axles = defaultdict(list)
    for entry in entries:
        run = (entry.run, Path(entry.file).parent) if entry.run and entry.side else entry.file
        axles[run, entry.axle].append(entry)
    return list(axles.values())


def read_subjects(reader: RowReader, group: list[Entry], signal: Signal) -> list[Subject]:
    return subjects_of([p for entry in group for p in read_channels(reader, entry)], signal)


def read_channels(reader: RowReader, entry: Entry) -> list[Placed]:
    recording = reader.read(entry)
    return [((recording, channel), entry) for channel in recording.channels]


def vertical_channels(placed: list[Placed], hints: Hints) -> list[Placed]:
    """Those that neither the manifest nor their names call horizontal, or that were asked for."""
    rows = [(source, entry) for source, entry in placed if entry.is_vertical]
    named = [(source, entry) for source, entry in rows if axis_of(source[1]) in (None, "vertical")]
    asked = [(source, entry) for source, entry in rows if entry.axis or entry.hints(hints).channel]
    if rows and not named and not asked:
        (recording, channel), _ = rows[0]
        raise InputError(
            f"{recording.path} has no vertical channel. If {channel!r} is one, "
            "name it with --channel."
        )
    return named or asked


def subjects_of(placed: list[Placed], signal: Signal) -> list[Subject]:
    if signal.channels == 1:
        return [_subject([source], source[1], entry, signal) for source, entry in placed]
    sources = places_of(placed, signal)
    entry = placed[0][1]
    return [_subject(sources, f"axle {entry.axle or ''}".strip(), entry, signal)]


def places_of(placed: list[Placed], signal: Signal) -> list[Source]:
    """A wheelset's channels, in the model's order."""
    wanted = WHEELSET_PLACES[signal.channels]
    names = [channel for (_, channel), _ in placed]
    places: Sequence[tuple[str | None, str]] = [
        (side_of(entry.side or channel), axis_of(entry.axis or channel) or "vertical")
        for (_, channel), entry in placed
    ]
    if names == [str(n) for n in range(len(names))] and not any(side for side, _ in places):
        places = WHEELSET_PLACES.get(
            len(names), places
        )  # bare columns are in the simulator's order
    for side, axis in wanted:
        if (count := places.count((side, axis))) != 1:
            raise InputError(
                f"{placed[0][0][0].path}: its axle has {count} {side} {axis} channels, and the "
                "model needs one. Name the columns like left_z and right_y, "
                "or fill in axle, side and axis in a manifest."
            )
    return [placed[places.index(place)][0] for place in wanted]


def _subject(sources: list[Source], name: str, entry: Entry, signal: Signal) -> Subject:
    recording, channel = sources[0]
    defects = dict.fromkeys(line for r, channel in sources for line in r.describe_defects(channel))
    return Subject(
        path=recording.path,
        name=name,
        entry=entry,
        stretches=common_stretches(sources, signal),
        rate_hz=recording.rate_hz,
        seconds=len(recording.channels[channel]) / recording.rate_hz,
        defects=list(defects),
    )
