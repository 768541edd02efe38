"""Numbers as people write them: decimal commas, thousands marks, typographic minus signs."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from axle_core.errors import InputError

NUMBER = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?")
GROUPED = {
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
SPACE_BETWEEN_THOUSANDS = re.compile(r"(?<=\d)[ '\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))")


@dataclass(frozen=True)
class Numerals:
    """One file's way of writing numbers."""

    thousands: str | None = None
    """None until the file shows which mark is its decimal one; either is then read as that."""

    @classmethod
    def of(cls, path: Path, cells: Iterable[str], comma_is_decimal: bool = False) -> Self:
        """`comma_is_decimal` settles a file whose only marks are commas before three digits."""
        decimals: dict[str, str] = {}
        doubtful = None
        for cell in map(tidy, dict.fromkeys(cells)):
            marks = [mark for mark in GROUPED if mark in cell]
            if any(GROUPED[mark].fullmatch(cell) for mark in marks):
                if len(marks) == 2:
                    decimals.setdefault(max(marks, key=cell.rindex), cell)
                elif marks == [","]:
                    doubtful = cell
            elif marks and NUMBER.fullmatch(cell):
                decimals.setdefault(marks[0], cell)
        if len(decimals) == 2:
            raise InputError(
                f"{path} has both decimal points and decimal commas, as in {decimals['.']} and "
                f"{decimals[',']}. Save it with one of them."
            )
        if doubtful and not decimals and not comma_is_decimal:
            raise InputError(
                f"{path}: the comma in {doubtful} may mark decimals or thousands. "
                "Save it with decimal points and no thousands marks."
            )
        return cls({".": ",", ",": "."}[next(iter(decimals))] if decimals else None)

    @property
    def decimal(self) -> str:
        return "," if self.thousands == "." else "."

    def parse(self, cell: str) -> float:
        """NaN if the cell holds no number."""
        cell = tidy(cell)
        if self.thousands and GROUPED[self.thousands].fullmatch(cell):
            cell = cell.replace(self.thousands, "")
        return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else math.nan


def tidy(cell: str) -> str:
    """With ASCII digits and signs, and no spaces between thousands."""
    cell = unicodedata.normalize("NFKC", cell).strip().replace("\N{MINUS SIGN}", "-")
    return SPACE_BETWEEN_THOUSANDS.sub("", cell)
