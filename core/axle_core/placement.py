"""Where a sensor is on its wheelset, as far as a name says."""

import re

SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}
AXES = {
    **dict.fromkeys(["z", "vertical", "vert"], "vertical"),
    **dict.fromkeys(["y", "lateral", "lat"], "lateral"),
    **dict.fromkeys(["x", "longitudinal", "long"], "longitudinal"),
}
AXIS_LETTER = re.compile(r"(?:a|acc|accel|acceleration)?([xyz])(?:acc|accel|axis)?")


def axis_of(name: str) -> str | None:
    """`az`, `acc_y` and `LatAcc` say their axis."""
    letters = (found[1] for word in _words(name) if (found := AXIS_LETTER.fullmatch(word)))
    return _only({AXES.get(word) for word in (*_words(name), *letters)})


def side_of(name: str) -> str | None:
    return _only({SIDES.get(word) for word in _words(name)})


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+", spaced.casefold())


def _only(found: set[str | None]) -> str | None:
    found.discard(None)
    return found.pop() if len(found) == 1 else None
