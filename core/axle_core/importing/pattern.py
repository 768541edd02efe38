"""A pattern for paths, such as `flat{flat_depth_mm}_W{faulty_wheel}/wheel{wheel}.tsv`."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

from axle_core.errors import InputError

DECIMAL = r"(?<!\d)\d+(?:[.,p]\d+)?(?!\d)"
SIDE = r"left|right|l|r"
WHEEL = rf"(?<!\d)(?:\d+[-_ ]?(?:{SIDE})|(?:{SIDE})[-_ ]?\d+|\d+)(?!\d)"

NUMBER_FIELDS = (
    "flat_depth_mm",
    "flat_length_mm",
    "radius_difference_mm",
    "faulty_radius_m",
    "wheel_radius_m",
    "speed_kmh",
    "rate_hz",
)
PLACE_FIELDS = {"wheel": WHEEL, "axle": r"\d+", "side": SIDE, "axis": r"vertical|lateral|[xyz]"}
FIELDS = {
    **dict.fromkeys(NUMBER_FIELDS, DECIMAL),
    **PLACE_FIELDS,
    "faulty_wheel": WHEEL,
    "faulty_axle": r"\d+",
    "label": r"[^/.]+?",  # no point, so that a name full of sizes does not pass for a label
    "run": r"[^/]+?",
}
MAX_FREE_PARTS = 6  # each multiplies the ways in which a name can be tried

TOKEN = re.compile(r"\{([^{}]*)\}|(\*\*/)|(\*+)|([^{}*]+|.)")


@dataclass(frozen=True)
class Match:
    fields: dict[str, str]
    run: str
    """The same for all wheels of one run."""

    def number(self, field: str) -> float | None:
        text = self.fields.get(field)
        return None if text is None else float(re.sub("[,pP]", ".", text))


@dataclass(frozen=True)
class Pattern:
    """It matches the end of a path, in any letter case, with or without the file's extension."""

    text: str
    expression: re.Pattern[str]

    @classmethod
    def parse(cls, text: str) -> Self:
        expression, used = "", set()
        for token in TOKEN.finditer(text.replace("\\", "/").removeprefix("./")):
            field, folders, anything, literal = token.groups()
            if field is None:
                expression += (
                    "(?:[^/]+/)*" if folders else "[^/]*?" if anything else re.escape(literal)
                )
            elif field in FIELDS:
                if expression.endswith("*?"):  # or `0_4mm` would be 4 mm
                    expression += r"(?<!\d[-_.,p])"
                expression += f"(?P={field})" if field in used else f"(?P<{field}>{FIELDS[field]})"
                used.add(field)
            else:
                raise InputError(
                    f"The pattern has {{{field}}}. Use * or one of {', '.join(FIELDS)}."
                )
        if expression.count("[^/") > MAX_FREE_PARTS:
            raise InputError(f"The pattern has over {MAX_FREE_PARTS} free parts. Use fewer *.")
        if "faulty_wheel" in used and not ("wheel" in used or used >= {"axle", "side"}):
            raise InputError(
                "With {faulty_wheel}, the pattern needs {wheel}, or {axle} and {side}."
            )
        if "faulty_axle" in used and not used & {"wheel", "axle"}:
            raise InputError("With {faulty_axle}, the pattern needs {wheel} or {axle}.")
        return cls(text, re.compile(rf"(?:^|(?<=/)){expression}\Z", re.IGNORECASE))

    def match(self, path: PurePosixPath) -> Match | None:
        name = str(path.with_suffix(""))
        found = self.expression.search(name) or self.expression.search(str(path))
        if found is None:
            return None
        fields = found.groupdict()
        # A folder is a run, unless a file's own name says more than its place on the vehicle.
        labelled_by_name = any(
            found.start(field) > name.rfind("/") for field in fields.keys() - PLACE_FIELDS.keys()
        )
        folder = self.text.replace("\\", "/").rpartition("/")[0]
        holds_a_class = folder == "{label}" and not fields.keys() & PLACE_FIELDS
        if folder and not labelled_by_name and not holds_a_class:
            name = str(path.parent)
        for start, end in sorted(map(found.span, fields.keys() & PLACE_FIELDS), reverse=True):
            name = name[:start] + "*" * (start < len(name)) + name[end:]
        return Match(fields, fields.get("run", name))
