"""What a column's header says: its name, its unit, and the quantity that it measures."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

from axle_core.table import UNREADABLE, plain_name

STANDARD_GRAVITY = 9.80665

# Each unit in g, seconds, km/h and hertz, by its spelling without punctuation.
ACCELERATION_UNITS = {
    **dict.fromkeys(["g", "gn", "gs"], 1.0),
    **dict.fromkeys(["ms2", "mss", "mps2", "msec2", "meters2"], 1 / STANDARD_GRAVITY),
    "mg": 1e-3,
    "μg": 1e-6,
    "mms2": 1e-3 / STANDARD_GRAVITY,
    "cms2": 1e-2 / STANDARD_GRAVITY,
    "ins2": 0.0254 / STANDARD_GRAVITY,
    "fts2": 0.3048 / STANDARD_GRAVITY,
}
TIME_UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "μs", "usec", "micros", "microseconds"], 1e-6),
    "ns": 1e-9,
}
SPEED_UNITS = {"kmh": 1.0, "kph": 1.0, "kmph": 1.0, "ms": 3.6, "mps": 3.6, "mph": 1.609344}
RATE_UNITS = {"hz": 1.0, "khz": 1e3, "sps": 1.0, "ss": 1.0, "sampless": 1.0, "kss": 1e3}
DENSITY_UNITS = {"g2hz", "ms22hz", "m2s3"}
OTHER_UNITS = {"m", "mm", "km", "mv", "mvg", "volt", "volts", "counts", "lsb", "degc", "rpm", "db"}
SUFFIX_UNITS = {
    *(*ACCELERATION_UNITS, *TIME_UNITS, *SPEED_UNITS, *RATE_UNITS, *DENSITY_UNITS, *OTHER_UNITS)
} - {"ss", "gs", "gn"}
# `acc_v` is more likely vertical than in volts, so these count only where a unit is expected.
KNOWN_UNITS = SUFFIX_UNITS | {"v", "gs", "gn", "n", "kn", "newtons", "pa", "bar", "c", "k", "deg"}

TIME_NAMES = {
    "t",
    "time",
    "times",
    "timestamp",
    "time_stamp",
    "datetime",
    "date_time",
    "elapsed",
    "tout",
}
SPEED_NAMES = {"v", "speed", "velocity"}
OTHER_SPEEDS = {"limit", "max", "target", "set", "wind", "air"}
OTHER_SENSORS = {"mag", "magnetic", "gyro", "temp", "temperature", "battery"}
SPECTRUM_NAMES = {"freq", "frequency"}
BOOKKEEPING_NAMES = {
    *("", "index", "sample", "id", "no", "nr", "count", "counter", "date", "label", "comment"),
    *("position", "distance", "lat", "latitude", "lon", "longitude", "rpm", "record"),
}

LETTERED = re.compile(r"(.+)[_ ]([A-Z])")
BRACKETED = re.compile(r"(.*?)\s*[\[(]((?:[^\[\]()]|\([^()]*\))*)[\])]", re.DOTALL)


def plain_unit(text: str) -> str:
    """`m/s²`, `m/s^2` and `M S-2` all become `ms2`, and `m/s` is kept apart from `ms`."""
    # Outside UTF-8 these are the only letters that a unit can have lost.
    text = text.replace(f"/s{UNREADABLE}", "/s2").replace(UNREADABLE, "μ")
    unit = plain_name(text).replace("_", "")
    return "mps" if unit == "ms" and "/" in text else unit


@dataclass(frozen=True)
class Column:
    header: str
    name: str
    unit: str | None
    group: str = ""
    """The sheet, group or structure, which tells columns of one name apart."""

    @classmethod
    def parse(cls, header: str, unit: str = "", group: str = "") -> Self:
        """Read `az [m/s2]`, `az (g)` or `az_ms2`. `unit` is one that the file states apart."""
        name, own = _split_unit(header)
        stated = plain_unit(unit)
        if stated in ("", "none") or stated == own:
            return cls(header, name, own, group)
        if own in ACCELERATION_UNITS and stated in ACCELERATION_UNITS:
            agree = ACCELERATION_UNITS[own] == ACCELERATION_UNITS[stated]
            return cls(header, name, own if agree else None, group)
        name = name if own in TIME_UNITS or own in SPEED_UNITS else header
        return cls(f"{name} [{unit.strip('[]() ')}]", name, stated, group)

    def answers_to(self, name: str) -> bool:
        own = (self.header, self.name, f"{self.group}/{self.header}", f"{self.group}/{self.name}")
        return plain_name(name) in map(plain_name, own)

    @property
    def is_time(self) -> bool:
        if self.unit in TIME_UNITS:
            return not self.is_speed
        return plain_name(self.name) in TIME_NAMES and self.unit not in KNOWN_UNITS

    @property
    def is_speed(self) -> bool:
        """Metres a second alone could be a vibration's, or milliseconds."""
        name = plain_name(self.name)
        named = name in SPEED_NAMES or "speed" in name
        if self.unit in ("ms", "mps", None):
            return named
        return self.unit in SPEED_UNITS

    @property
    def is_train_speed(self) -> bool:
        other = OTHER_SPEEDS & set(plain_name(self.name).split("_"))
        return self.is_speed and self.unit in SPEED_UNITS and not other

    @property
    def seconds_per_unit(self) -> float | None:
        return TIME_UNITS.get(self.unit or "")

    @property
    def is_frequency(self) -> bool:
        name = plain_name(self.name)
        hertz = (self.unit or name) in ("hz", "khz") and not re.search("rate|fs|sampl", name)
        return hertz or name in SPECTRUM_NAMES

    @property
    def is_density(self) -> bool:
        return self.unit in DENSITY_UNITS

    @property
    def is_acceleration(self) -> bool:
        return self.unit in ACCELERATION_UNITS and not self._is_other_sensor

    @property
    def is_signal(self) -> bool:
        """Its header gives it no other job than to hold a sensor's values."""
        bookkeeping = plain_name(self.name) in BOOKKEEPING_NAMES
        return not (self.is_time or self.is_speed or bookkeeping or self._is_other_sensor)

    @property
    def _is_other_sensor(self) -> bool:
        """A magnetometer's G is the gauss."""
        return plain_name(self.name).split("_")[0] in OTHER_SENSORS


def without_false_units(columns: list[Column]) -> list[Column]:
    """Beside `axle_H`, the `G` of `axle_G` is a letter and no unit."""
    lettered = [LETTERED.fullmatch(column.header) for column in columns]
    stems = Counter(stem for stem, _ in {found.groups() for found in lettered if found})
    return [
        replace(column, name=column.header, unit=None) if found and stems[found[1]] > 1 else column
        for column, found in zip(columns, lettered, strict=True)
    ]


def _split_unit(header: str) -> tuple[str, str | None]:
    if bracketed := BRACKETED.fullmatch(header):
        return bracketed[1], plain_unit(bracketed[2]) or None
    for gap in re.finditer(r"(?:\s+in)?[_\s]+", header):
        if (unit := plain_unit(header[gap.end() :])) in SUFFIX_UNITS:
            return header[: gap.start()].rstrip(","), unit
    whole = plain_unit(header)
    return header, whole if whole in TIME_UNITS and len(whole) > 2 else None
