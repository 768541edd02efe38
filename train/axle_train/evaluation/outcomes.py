"""A model's answers beside the truth, and the figures that follow from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import rankdata

from axle_core.arrays import Array
from axle_core.model import HEALTHY, ModelCard, Scores
from axle_core.verdict import fault_size_mm, judge, run_probabilities, telling_windows
from axle_export.scoring import Network, score
from axle_train.examples import Example

FALSE_ALARMS = 0.01


@dataclass(frozen=True)
class Outcomes:
    """One value for each wheel or wheelset. A run's answer is from its telling windows."""

    labels: Array
    true_sizes_mm: Array
    speeds_kmh: Array
    probabilities: Array
    """[examples, classes]."""
    sizes_mm: Array
    verdicts: Array
    """As `diagnose` gives them."""
    windows: Array
    windows_right: Array
    knows_health: Array
    """False throughout if no class is the healthy one, so that none is a fault either."""

    @classmethod
    def of(cls, card: ModelCard, network: Network, examples: Sequence[Example]) -> Self:
        rows, subjects = [], [example.subject for example in examples]
        for example, scores in zip(
            examples, score(card, network, subjects, "Scoring"), strict=True
        ):
            chosen, sizes_mm = telling_windows(card, scores), scores.sizes_mm
            rows.append(
                (
                    example.label,
                    example.size_mm,
                    example.speed_kmh,
                    run_probabilities(card, scores.logits[chosen]),
                    math.nan if sizes_mm is None else fault_size_mm(card, sizes_mm[chosen]),
                    judge(card, scores).verdict,
                    len(scores.logits),
                    np.sum(scores.logits.argmax(axis=1) == example.label),
                    card.classes[0] == HEALTHY,
                )
            )
        return cls(*map(np.array, zip(*rows, strict=True)))

    def where(self, chosen: Array) -> Self:
        return type(self)(*(values[chosen] for values in vars(self).values()))

    @property
    def faulty(self) -> Array:
        faulty: Array = self.knows_health & (self.labels > 0)
        return faulty

    @property
    def healthy(self) -> Array:
        healthy: Array = self.knows_health & (self.labels == 0)
        return healthy

    @property
    def fault_probabilities(self) -> Array:
        probabilities: Array = self.probabilities[:, 1:].sum(axis=1)
        return probabilities

    @property
    def predictions(self) -> Array:
        predictions: Array = self.probabilities.argmax(axis=1)
        return predictions

    @property
    def sized(self) -> Self:
        """The faults whose size is known and estimated."""
        return self.where(self.faulty & np.isfinite(self.true_sizes_mm + self.sizes_mm))

    def scores(self) -> Scores:
        alarms, sized = self.predictions > 0, self.sized
        return Scores(
            window_accuracy=round(self.windows_right.sum() / self.windows.sum(), 4),
            run_accuracy=round(np.mean(self.predictions == self.labels), 4),
            run_recall=_mean(alarms[self.faulty]),
            run_false_alarms=_mean(alarms[self.healthy]),
            size_error_mm=_mean(np.abs(sized.sizes_mm - sized.true_sizes_mm)),
        )

    def figures(self) -> dict[str, float | None]:
        """None where the data cannot give a figure."""
        faults, healthy = (self.fault_probabilities[side] for side in (self.faulty, self.healthy))
        figures: dict[str, float | None] = self.scores().model_dump()
        if len(faults) and len(healthy):
            ranks = rankdata(np.r_[faults, healthy])[: len(faults)]
            threshold = np.quantile(healthy, 1 - FALSE_ALARMS, method="higher")
            figures["auc"] = (ranks.mean() - (len(faults) + 1) / 2) / len(healthy)
            figures["recall_at_1_percent"] = np.mean(faults > threshold)
        expected_mm = self.fault_probabilities * self.sizes_mm
        figures["size_r2"] = r_squared(self.true_sizes_mm, expected_mm)
        figures["size_r2_of_faults"] = r_squared(self.sized.true_sizes_mm, self.sized.sizes_mm)
        return figures


def r_squared(true: Array, estimated: Array) -> float | None:
    known = np.isfinite(true + estimated)
    if known.sum() < 2 or not np.ptp(true[known]):
        return None
    return float(1 - np.mean((true - estimated)[known] ** 2) / true[known].var())


def _mean(values: Array) -> float | None:
    return round(float(values.mean()), 4) if len(values) else None
