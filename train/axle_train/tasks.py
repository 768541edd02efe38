"""What a model is to tell apart, and how a manifest's row gives the answer."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from axle_core.dataset import MANIFEST, Entry
from axle_core.errors import InputError
from axle_core.flats import flat_length
from axle_core.model import HEALTHY, TaskName
from axle_core.verdict import UNKNOWN

WHEEL_LABELS = {HEALTHY, "flat", "radius"}
UNEQUAL_FROM_MM = 0.5
USUAL_RADIUS_M = 0.46
MAX_CLASSES = 64
SIZE_UNITS_MM = {"flat": 30.0, "radius": 5.0}  # of a network's size output, so that it is near 1


@dataclass(frozen=True)
class Task:
    name: TaskName
    classes: list[str]

    @classmethod
    def of(cls, name: str, folder: Path, entries: list[Entry]) -> Self:
        """Labels other than the wheel faults make the flat task one of those classes."""
        if name not in ("flat", "radius"):
            raise InputError(f"There is no task {name!r}. Choose flat or radius.")
        labels = {label for entry in entries if (label := entry.class_name)}
        if UNKNOWN in labels:
            raise InputError(
                f"{folder / MANIFEST} has rows labelled {UNKNOWN}, which is no class to learn. "
                "Label them, or remove them."
            )
        if name == "radius":
            return cls("radius", [HEALTHY, "radius"])
        if labels <= WHEEL_LABELS:
            return cls("flat", [HEALTHY, "flat"])
        if "flat" in labels and len(labels & WHEEL_LABELS) > 1:  # then the rest are slips
            odd = min(labels - WHEEL_LABELS)
            if sum(entry.class_name == odd for entry in entries) < 2:
                raise InputError(
                    f"{folder / MANIFEST}: the label {odd!r} is not known, and only one row has "
                    "it. Use healthy, flat or radius, or add rows of that class."
                )
        if not 2 <= len(labels) <= MAX_CLASSES:
            raise InputError(
                f"{folder / MANIFEST} has {len(labels)} kinds of label. Give 2 to {MAX_CLASSES}."
            )
        return cls("classes", sorted(labels, key=lambda label: (label != HEALTHY, label)))

    def label(self, folder: Path, group: list[Entry]) -> int:
        """The class of the wheel or wheelset that these rows describe."""
        row = f"{folder / MANIFEST}, {group[0].file}"
        claims = {claim for entry in group for claim in self._claims(row, entry)}
        if not claims:
            sizes = {
                "flat": ", flat_depth_mm or flat_length_mm",
                "radius": " or radius_difference_mm",
            }
            raise InputError(f"{row} has no label. Fill in label{sizes.get(self.name, '')}.")
        if len(claims) > 1:
            raise InputError(f"{row}: the label and the fault's size disagree. Mend one of them.")
        return claims.pop()

    def size_mm(self, entry: Entry, wheel_radius_m: float | None) -> float:
        """A flat's size is the chord of a new flat of its depth."""
        if self.name == "radius" and entry.radius_difference_mm is not None:
            return entry.radius_difference_mm
        if self.name == "flat" and entry.flat_length_mm is not None:
            return entry.flat_length_mm
        if self.name == "flat" and entry.flat_depth_mm is not None:
            return flat_length(entry.flat_depth_mm, 1000 * (wheel_radius_m or USUAL_RADIUS_M))
        return math.nan

    def _claims(self, row: str, entry: Entry) -> set[int]:
        label = entry.class_name
        if label and label not in (self.classes if self.name == "classes" else WHEEL_LABELS):
            raise InputError(
                f"{row}: the label {entry.label!r} is not known. Use {' or '.join(self.classes)}."
            )
        if self.name == "classes":
            return {self.classes.index(label)} if label else set()
        if self.name == "flat":
            sizes = (entry.flat_depth_mm, entry.flat_length_mm)
            by_size = {int(size > 0) for size in sizes if size is not None}
            return by_size | ({int(label == "flat")} if label else set())
        if label in (HEALTHY, "radius"):  # it may draw the line at another size than we would
            return {int(label == "radius")}
        difference = entry.radius_difference_mm
        return set() if difference is None else {int(difference >= UNEQUAL_FROM_MM)}
