"""From what a path says of a case to the manifest's cells for one of its channels."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from axle_core.dataset import HEALTHY_WORDS
from axle_core.errors import InputError
from axle_core.importing.pattern import Match
from axle_core.placement import side_of
from axle_core.table import plain_name

FLAT_SIZES = ("flat_depth_mm", "flat_length_mm")


class Place(NamedTuple):
    axle: str | None
    side: str | None


def label_cells(
    file: Path, match: Match, channel: str, label: str | None, radius: float | None
) -> dict[str, Any]:
    """`label` and the nominal `radius` are for what the path does not say."""
    here, faulty = _place(match, channel), faulty_place(match)
    if here.axle == "0" and match.fields.get("wheel", "").isdigit():
        raise InputError(f"{file} is wheel 0, and wheels count from 1. Rename the files.")
    axle_is_faulty = faulty.axle in (None, here.axle)
    wheel_is_faulty = axle_is_faulty and faulty.side in (None, here.side)

    flats = {name: size for name in FLAT_SIZES if (size := match.number(name)) is not None}
    difference = _radius_difference(file, match, radius)
    sized = bool(flats) or difference is not None
    named = match.fields.get("label", None if sized else label)
    if named and plain_name(named) in {*HEALTHY_WORDS, "0"}:
        if any(flats.values()) or difference:
            raise InputError(
                f"{file} is named healthy, and has a fault's size. Mend the --pattern."
            )
        named = "healthy"

    cells: dict[str, Any] = {name: size * wheel_is_faulty for name, size in flats.items()}
    if any(cells.values()):
        named = "flat"
    elif difference and axle_is_faulty:
        named = "radius"
    elif sized or not (axle_is_faulty if plain_name(named or "") == "radius" else wheel_is_faulty):
        named = "healthy"
    if difference is not None:
        cells["radius_difference_mm"] = difference * axle_is_faulty
    return {**here._asdict(), **cells, "label": named}


def faulty_place(match: Match) -> Place:
    """Where the case's fault is, as far as the path says."""
    if "faulty_wheel" in match.fields:
        return _wheel(match.fields["faulty_wheel"])
    return Place(_axle(match.fields.get("faulty_axle")), None)


def _radius_difference(file: Path, match: Match, nominal: float | None) -> float | None:
    if (faulty := match.number("faulty_radius_m")) is None:
        return match.number("radius_difference_mm")
    if nominal is None or abs(nominal - faulty) > 0.1 * nominal:
        raise InputError(
            f"{file} names a faulty wheel's radius, {faulty:g} m. "
            "Give that of the other wheels, in metres, with --radius."
        )
    return round(abs(nominal - faulty) * 1000, 6)


def _place(match: Match, channel: str) -> Place:
    if "wheel" in match.fields:
        return _wheel(match.fields["wheel"])
    return Place(_axle(match.fields.get("axle")), side_of(match.fields.get("side", channel)))


def _axle(text: str | None) -> str | None:
    return text and str(int(text))


def _wheel(text: str) -> Place:
    """`2L` is the left wheel of axle 2, and so is plain `3`: wheels are numbered axle by axle."""
    number, letters = int(re.sub(r"\D", "", text)), re.sub(r"[\W\d_]", "", text).casefold()
    if letters:
        return Place(str(number), side_of(letters))
    return Place(str((number + 1) // 2), "left" if number % 2 else "right")
