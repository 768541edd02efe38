"""What is known of a recording beside its columns: from the user, or from the file's header."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from axle_core.columns import (
    ACCELERATION_UNITS,
    RATE_UNITS,
    SPEED_UNITS,
    TIME_UNITS,
    Column,
    plain_unit,
)
from axle_core.numerals import NUMBER, tidy
from axle_core.table import plain_name

RATE_KEY = re.compile(r"(sampl(e|ing)|data|scan)(rate|freq|frequency)|rate|fs|sr|odr")
STEP_KEY = re.compile(r"sampl(e|ing)(interval|period|time)|timestep|interval|dt")
SPEED_KEY = re.compile(r"(train|vehicle)?(speed|velocity)|v")
RADIUS_KEY = re.compile(r"(wheel)?radius")
LENGTH_UNITS = {"m": 1.0, "mm": 1e-3}

# `Sample rate (Hz): 2000` or `fs = 2 kHz`, at the start of a line or after another statement
STATEMENT = re.compile(
    rf"(?:^|(?<=[\t,;]))[\s#%*/]*(?P<key>[^\W\d][^\t,;:=\d]*?)[\s:=]+"
    rf"(?P<value>{NUMBER.pattern})(?![\d.:]|[ ,]\d)"
    r"(?:\t(?P=value)\b)*[ \t]*(?P<unit>[^\s,;]*(?![^\t,;]*[:=]))"
)
UNIT_STATEMENT = re.compile(
    r"(?:^|[\t,;])[\s#%*/]*units?[\s:=]+([^\s,;]+)\s*(?:$|[,;]|\t\w+[:=])", re.I
)
PERHAPS_THOUSANDS = re.compile(r"[1-9]\d?[.,]\d{3}")


@dataclass(frozen=True)
class Hints:
    """What the user knows and the file does not say."""

    rate_hz: float | None = None
    unit: str | None = None
    channel: str | None = None
    speed_kmh: float | None = None
    wheel_radius_m: float | None = None

    def over(self, other: Self) -> Self:
        """These, with `other` where they are silent."""
        return replace(other, **{key: v for key, v in asdict(self).items() if v is not None})

    @classmethod
    def stated_in(cls, lines: Iterable[str]) -> Self:
        """What a header's lines say. A figure with no unit, or with two values, says nothing."""
        found: dict[str, set[Any]] = {}
        for line in lines:
            line = re.sub(r"(?<=[a-zA-Z])  +(?=[^\W\d].*[:=])", "\t", tidy(line))
            for statement in STATEMENT.finditer(line):
                before = line[: statement.start()]
                about_something_else = before.strip("\t#% ") and not re.search(r"[:=\d]", before)
                fact = _fact(statement["key"], statement["value"], statement["unit"])
                if fact and not about_something_else:  # as in `GPS, rate: 25 Hz`
                    found.setdefault(fact[0], set()).add(fact[1])
            for unit in map(plain_unit, UNIT_STATEMENT.findall(line)):
                found.setdefault("unit", set()).add(unit if unit in ACCELERATION_UNITS else None)
        return cls(**{key: values.pop() for key, values in found.items() if len(values) == 1})


def _fact(key: str, text: str, unit_text: str) -> tuple[str, float] | None:
    column = Column.parse(key.strip())
    name = plain_name(column.name).replace("_", "")
    unit = column.unit or plain_unit(unit_text)
    value = float(text.replace(",", "."))
    if not 0 < value < 1e12:
        return None
    if RATE_KEY.fullmatch(name):
        hertz = RATE_UNITS.get(unit or "hz")
        perhaps_kilo = PERHAPS_THOUSANDS.fullmatch(text) or (not unit and value < 100)
        if hertz and not (hertz == 1 and perhaps_kilo):
            return "rate_hz", value * hertz
    if STEP_KEY.fullmatch(name) and unit in TIME_UNITS:
        return "rate_hz", 1 / (value * TIME_UNITS[unit])
    if SPEED_KEY.fullmatch(name) and unit in SPEED_UNITS:
        return "speed_kmh", value * SPEED_UNITS[unit]
    if RADIUS_KEY.fullmatch(name) and unit in LENGTH_UNITS:
        return "wheel_radius_m", value * LENGTH_UNITS[unit]
    return None
