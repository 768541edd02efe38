"""Which wheel a recording is of, and when it was made."""

import re

from axle_core.table import plain_name
from axle_host.diagnosis.result import Diagnosis

# Four bare digits after a date are as likely a wagon's number as a time, and stay in the name.
DATE = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_./]?(0[1-9]|1[0-2])[-_./]?([0-3]\d)"
    r"(?:(?:T|[_ -]?(?!\d{4}(?!\d)))([01]\d|2[0-3])[-_.:]?([0-5]\d)(?:[-_.:]?[0-5]\d)?)?(?!\d)"
)
LONE_DIGIT = re.compile(r"(?<!\d)(\d)(?!\d)")
DAY_FIRST = re.compile(r"^(\d\d)\.(\d\d)\.(\d{4})")  # with slashes, the month may come first


def wheel_of(diagnosis: Diagnosis) -> str:
    """Recordings are of one wheel if a manifest says so, or their paths differ only in a date."""
    if name := _note(diagnosis, "wheel"):
        return name if diagnosis.entry.channel else f"{name}, {diagnosis.channel}"
    path = DATE.sub("", diagnosis.file.with_suffix("").as_posix())
    name = "/".join(filter(None, (part.strip("-_. ") for part in path.split("/"))))
    return ", ".join(filter(None, [name, diagnosis.channel]))


def date_of(diagnosis: Diagnosis) -> str:
    """Year first, so that it sorts. Empty if there is none, or it is ambiguous."""
    text = diagnosis.file.as_posix()
    if cell := _note(diagnosis, "date"):
        text = DAY_FIRST.sub(r"\3-\2-\1", LONE_DIGIT.sub(r"0\1", cell))
    if not (dates := DATE.findall(text)):
        return ""
    year, month, day, hour, minute = dates[-1]
    return f"{year}-{month}-{day}" + (f" {hour}:{minute}" if hour else "")


def unread_date(diagnosis: Diagnosis) -> str | None:
    return None if date_of(diagnosis) else _note(diagnosis, "date")


def _note(diagnosis: Diagnosis, column: str) -> str | None:
    return next((v for key, v in diagnosis.entry.notes.items() if plain_name(key) == column), None)
