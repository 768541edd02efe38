"""From what a path says of a case to the manifest's cells for one of its channels."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from axle_core.errors import InputError
from axle_core.importing.pattern import Match
from axle_core.table import plain_name

SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}
AXES = {
    **dict.fromkeys(["z", "vertical", "vert"], "vertical"),
    **dict.fromkeys(["y", "lateral", "lat"], "lateral"),
    **dict.fromkeys(["x", "longitudinal"], "longitudinal"),
}
AXIS_WORD = re.compile(r"(?:a|acc|accel|acceleration)?([xyz])(?:acc|accel|axis)?|(\w+)")
HEALTHY_WORDS = {"healthy", "normal", "ok", "good", "0"}
FLAT_SIZES = ("flat_depth_mm", "flat_length_mm")


class Place(NamedTuple):
    axle: str | None
    side: str | None


def axis_of(name: str) -> str | None:
    """`az`, `acc_y` and `Left lateral` say their axis."""
    words = (AXIS_WORD.fullmatch(word) for word in re.findall(r"[^\W\d_]+", name.casefold()))
    axes = {AXES.get(word[1] or word[2]) for word in words if word} - {None}
    return axes.pop() if len(axes) == 1 else None


def label_cells(
    file: Path, match: Match, channel: str, label: str | None, radius: float | None
) -> dict[str, Any]:
    """`label` and the nominal `radius` are for what the path does not say."""
    fields, here = match.fields, _place(match, channel)
    faulty = _wheel(fields["faulty_wheel"]) if "faulty_wheel" in fields else None
    faulty_axle = faulty.axle if faulty else _axle(fields.get("faulty_axle"))
    axle_is_faulty = faulty_axle in (None, here.axle)
    wheel_is_faulty = axle_is_faulty and faulty in (None, here)

    flats = {
        name: size * wheel_is_faulty
        for name in FLAT_SIZES
        if (size := match.number(name)) is not None
    }
    difference = _radius_difference(file, match, radius)
    difference = None if difference is None else difference * axle_is_faulty
    named = fields.get("label", label)
    if named is not None:
        named = "healthy" if plain_name(named) in HEALTHY_WORDS else named
        applies = axle_is_faulty if plain_name(named) == "radius" else wheel_is_faulty
        named = named if applies else "healthy"
    if flats or difference is not None:
        by_size = "flat" if any(flats.values()) else "radius" if difference else "healthy"
        if named == "healthy" != by_size:
            raise InputError(
                f"{file} is named healthy, and has a fault's size. Mend the --pattern."
            )
        named = (
            by_size
            if by_size != "healthy" or named is None or plain_name(named) in ("flat", "radius")
            else named
        )
    return {**here._asdict(), **flats, "radius_difference_mm": difference, "label": named}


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
    words = [match.fields.get("side", "").casefold(), *plain_name(channel).split("_")]
    side = next((SIDES[word] for word in words if word in SIDES), None)
    return Place(_axle(match.fields.get("axle")), side)


def _axle(text: str | None) -> str | None:
    return text and str(int(text))


def _wheel(text: str) -> Place:
    """`2L` is the left wheel of axle 2, and so is plain `3`: wheels are numbered axle by axle."""
    number, letters = int(re.sub(r"\D", "", text)), re.sub(r"[\W\d_]", "", text).casefold()
    if letters:
        return Place(str(number), SIDES[letters])
    return Place(str((number + 1) // 2), "left" if number % 2 else "right")
