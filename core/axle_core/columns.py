"""What a column's header says: its name, its unit, and the quantity that it measures."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Self

from axle_core.table import plain_name

STANDARD_GRAVITY = 9.80665

# Each unit in g, seconds and km/h, by its spelling without punctuation.
ACCELERATION_UNITS = {
    "g": 1.0,
    "mg": 1e-3,
    "ms2": 1 / STANDARD_GRAVITY,
    "mms2": 1e-3 / STANDARD_GRAVITY,
    "mss": 1 / STANDARD_GRAVITY,
    "mps2": 1 / STANDARD_GRAVITY,
}
TIME_UNITS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9}
SPEED_UNITS = {"kmh": 1.0, "kph": 1.0, "ms": 3.6, "mps": 3.6, "mph": 1.609344}
OTHER_UNITS = {"m", "mm", "km", "hz", "mv", "mvg", "volt", "counts", "lsb", "degc"}
KNOWN_UNITS = {*ACCELERATION_UNITS, *TIME_UNITS, *SPEED_UNITS, *OTHER_UNITS}

TIME_NAMES = {"t", "time", "timestamp"}
SPEED_NAMES = {"v", "speed", "velocity"}
BOOKKEEPING_NAMES = {"", "index", "sample", "position", "distance", "label"}
SPECTRUM_NAMES = {"freq", "frequency"}

BRACKETED = re.compile(r"(.*?)\s*[\[(]([^\[\]()]*)[\])]")


def plain_unit(text: str) -> str:
    """`m/s²`, `m/s^2` and `M S-2` all become `ms2`."""
    return plain_name(unicodedata.normalize("NFKC", text)).replace("_", "")


@dataclass(frozen=True)
class Column:
    header: str
    name: str
    unit: str | None

    @classmethod
    def parse(cls, header: str) -> Self:
        """Read `az [m/s2]`, `az (g)` or `az_ms2`."""
        if bracketed := BRACKETED.fullmatch(header):
            return cls(header, bracketed[1], plain_unit(bracketed[2]) or None)
        for gap in re.finditer(r"[_\s]+", header):
            if (unit := plain_unit(header[gap.end() :])) in KNOWN_UNITS:
                return cls(header, header[: gap.start()], unit)
        return cls(header, header, None)

    def answers_to(self, name: str) -> bool:
        return plain_name(name) in (plain_name(self.header), plain_name(self.name))

    @property
    def is_time(self) -> bool:
        named = plain_name(self.name) in TIME_NAMES and self.unit in (None, *TIME_UNITS)
        return named or self.unit == "s"

    @property
    def is_speed(self) -> bool:
        return plain_name(self.name) in SPEED_NAMES

    @property
    def is_frequency(self) -> bool:
        return plain_name(self.name) in SPECTRUM_NAMES

    @property
    def is_acceleration(self) -> bool:
        return self.unit in ACCELERATION_UNITS

    @property
    def may_be_acceleration(self) -> bool:
        """Nothing in the header says what this column is."""
        spoken_for = TIME_NAMES | SPEED_NAMES | BOOKKEEPING_NAMES
        return self.unit is None and plain_name(self.name) not in spoken_for
