"""A paper's table, with its figures beside ours."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from axle_core.pages import Grid, Section

SPLITS = ("by window", "by run")
TEST_SHARE = 0.2


@dataclass
class Comparison:
    name: str
    title: str
    remark: str
    published: dict[tuple[str, str], str]
    """By row and measure, as the paper prints it."""
    digits: int = 1
    ours: dict[tuple[str, str, str], list[float]] = field(default_factory=lambda: defaultdict(list))
    """By row, measure and split: a figure for each seed."""

    def add(self, row: str, split: str, figures: dict[str, float]) -> None:
        for measure, figure in figures.items():
            self.ours[row, measure, split].append(figure)

    def rows(self) -> list[dict[str, str]]:
        return [
            {"row": row, "measure": measure, "paper": published}
            | {split: self._spread(self.ours[row, measure, split]) for split in SPLITS}
            for (row, measure), published in self.published.items()
        ]

    def section(self) -> Section:
        header = ["", "", "paper", *(f"ours, split {split}" for split in SPLITS)]
        return Section(
            self.title, self.remark, Grid(header, [list(row.values()) for row in self.rows()])
        )

    def _spread(self, figures: list[float]) -> str:
        spread = f" ± {np.std(figures, ddof=1):.{self.digits}f}" if len(figures) > 1 else ""
        return f"{np.mean(figures):.{self.digits}f}{spread}" if figures else ""
