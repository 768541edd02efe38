"""Each stage's result twice: as lines for a person, and as fields for a program.

The modules import stages only for their types, or every command would load every stage.
"""

from dataclasses import dataclass
from typing import Any

Rows = list[tuple[str, str]]

LABEL_WIDTH, NAME_WIDTH = 12, 36


@dataclass(frozen=True)
class Report:
    title: str
    rows: Rows
    fields: dict[str, Any]

    def __str__(self) -> str:
        return "\n".join(
            [self.title, *(f"  {key:{LABEL_WIDTH}} {text}" for key, text in self.rows)]
        )


def printable(text: str) -> str:
    """Text from a file or a node, made harmless to a terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def layer_title(name: str) -> str:
    """Without its start, which converters fill with the path of every layer before."""
    return printable(name)[-NAME_WIDTH:]
