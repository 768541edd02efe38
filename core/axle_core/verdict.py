"""From a model's answers for each window to one verdict on a wheel."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from axle_core.arrays import Array
from axle_core.model import HEALTHY, ModelCard
from axle_core.screening import Doubt

UNKNOWN = "unknown"
HEALTHY_BELOW = 0.3  # between this probability and the model's alarm, the answer is unknown
FULL_EVIDENCE_S = 4  # a run of this length is what the probabilities are calibrated on
WINDOW_EVIDENCE = 6  # in log-odds: no one window, such as at a turnout, may say more
# A part of a recording stands for the whole once its evidence passes this, for each doubling of
# the recording's length: the longer the track, the worse its worst look-alike.
PART_EVIDENCE = 10
THROUGHOUT = 0.8  # of the windows
FRESH_EVIDENCE = 9  # in the last windows, too little for a verdict but too much to clear a wheel


@dataclass(frozen=True)
class WindowScores:
    starts_s: Array
    logits: Array
    sizes_mm: Array | None
    doubts: Array
    """A `Doubt` for each window."""


@dataclass(frozen=True)
class Finding:
    verdict: str
    reason: str | None = None
    """Why the verdict is unknown."""
    probability: float | None = None
    """Of a fault, where faulty and healthy wheels are equally common."""
    size_mm: float | None = None
    """Supposing the fault is there."""
    size_interval_mm: tuple[float, float] | None = None
    onset_s: float | None = None


def run_probabilities(card: ModelCard, logits: Array) -> Array:
    """Each class's, from the logits of one or more windows."""
    relative = (logits - logits[:, :1]).clip(
        -WINDOW_EVIDENCE, None if card.task == "classes" else WINDOW_EVIDENCE
    )
    briefness = math.sqrt(min(1, len(logits) * card.signal.window_s / FULL_EVIDENCE_S))
    mean = relative.mean(axis=0) * min(card.sharpness, max(1, card.sharpness * briefness))
    powers = np.exp(mean - mean.max())
    probabilities: Array = powers / powers.sum()
    return probabilities


def judge(card: ModelCard, scores: WindowScores) -> Finding:
    evidence = (scores.logits[:, 1] - scores.logits[:, 0]).clip(-WINDOW_EVIDENCE, WINDOW_EVIDENCE)
    # A clear impact in noise is no less an impact.
    clear = (scores.doubts == Doubt.ONLY_NOISE) & (evidence > WINDOW_EVIDENCE / 2)
    used = np.flatnonzero(np.isin(scores.doubts, [Doubt.NONE, Doubt.IMPACTS]) | clear)
    judged_s = len(used) * card.signal.window_s
    if judged_s < 2 * FULL_EVIDENCE_S and 2 * len(used) <= len(evidence):
        ((doubt, _),) = Counter(np.delete(scores.doubts, used)).most_common(1)
        return Finding(UNKNOWN, Doubt(doubt).reason)
    if card.task == "classes":
        return _likeliest_class(card, scores.logits[used])

    part, weight = _strongest_part(evidence[used])
    enough = PART_EVIDENCE * math.log2(max(len(used), 8))
    chosen = used[part] if weight >= enough else used
    probability = float(run_probabilities(card, scores.logits[chosen])[1])
    if HEALTHY_BELOW <= probability < card.alarm_from:
        return Finding(UNKNOWN, f"the evidence is mixed ({probability:.0%} for a fault)")
    if probability < HEALTHY_BELOW and weight >= (
        FRESH_EVIDENCE if part.stop == len(used) else enough / 2
    ):
        at_s = scores.starts_s[used[part.start]]
        return Finding(UNKNOWN, f"it looks faulty from {at_s:.1f} s, but too briefly to be sure")

    faulty = probability >= card.alarm_from
    if not faulty and np.mean(scores.doubts[used] == Doubt.IMPACTS) >= THROUGHOUT:
        return Finding(UNKNOWN, Doubt.IMPACTS.reason)
    onset_s = float(scores.starts_s[chosen[0]]) if faulty else None
    verdict = card.classes[1] if faulty else HEALTHY
    if card.sizing is None or scores.sizes_mm is None:
        return Finding(verdict, None, probability, onset_s=onset_s)
    size = max(0.0, float(scores.sizes_mm[chosen].mean()))
    low, high = card.sizing.interval
    return Finding(verdict, None, probability, size, (size * low, size * high), onset_s)


def _likeliest_class(card: ModelCard, logits: Array) -> Finding:
    probabilities = run_probabilities(card, logits)
    best = int(probabilities.argmax())
    if probabilities[best] < card.alarm_from:
        return Finding(
            UNKNOWN, f"the evidence is mixed ({probabilities[best]:.0%} for {card.classes[best]})"
        )
    of_fault = 1 - probabilities[0] if card.classes[0] == HEALTHY else probabilities[best]
    return Finding(card.classes[best], None, float(of_fault))


def _strongest_part(evidence: Array) -> tuple[slice, float]:
    """The consecutive windows with the largest sum."""
    sums = np.r_[0, np.cumsum(evidence)]
    stop = int((sums - np.minimum.accumulate(sums)).argmax())
    start = int(sums[: stop + 1].argmin())
    return slice(start, stop), float(sums[stop] - sums[start])
