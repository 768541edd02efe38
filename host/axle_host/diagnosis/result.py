"""What `diagnose` says of one wheel or axle in one recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from axle_core.actions import Action, upper_bound_mm
from axle_core.dataset import Entry
from axle_core.verdict import Finding


@dataclass(frozen=True)
class Diagnosis:
    file: Path
    channel: str | None
    """None if the file could not be read."""
    task: str
    finding: Finding
    action: Action
    entry: Entry
    defects: Sequence[str] = ()

    @property
    def is_error(self) -> bool:
        return self.channel is None

    def fields(self) -> dict[str, Any]:
        """As `diagnose --json` prints it."""
        finding = self.finding
        low, high = finding.size_interval_mm or (None, None)
        figures = {
            "probability": finding.probability,
            "size_mm": finding.size_mm,
            "size_low_mm": low,
            "size_high_mm": high,
            "bound_mm": upper_bound_mm(self.task, finding),
            "onset_s": finding.onset_s,
        }
        return {
            "file": str(self.file),
            "channel": self.channel,
            "task": self.task,
            "verdict": finding.verdict,
            **{
                key: value and round(value, 5 if key == "probability" else 2)
                for key, value in figures.items()
            },
            "action": self.action.value,
            "reason": finding.reason,
            "defects": "; ".join(self.defects) or None,
        }
