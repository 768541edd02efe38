"""From a model's answers for each window to one verdict: the reference for `verdict.c`."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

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
SPOILT_SHARE = 0.25  # of a recording; with more, a wheel is not cleared
RECENT_S = 8
EVIDENCE_STEPS = 1024  # to a unit of log-odds, so that sums are exact here and on the node
SCARCE = ((8, 0.5), (30, 0.1))  # so few seconds, and so small a share, clear no wheel


class Loss(NamedTuple):
    """What a recording's defects kept from the model."""

    share: float = 0.0
    at_end_s: float = 0.0
    cause: str = ""


NO_LOSS = Loss()


@dataclass(frozen=True)
class WindowScores:
    starts_s: Array
    logits: Array
    sizes_mm: Array | None
    doubts: Array
    """A `Doubt` for each window."""
    loss: Loss = NO_LOSS

    @cached_property
    def evidence(self) -> Array:
        """The log-odds of a fault."""
        odds: Array = self.logits[:, 1] - self.logits[:, 0]
        return _in_steps(odds).clip(-WINDOW_EVIDENCE, WINDOW_EVIDENCE)

    @cached_property
    def judged(self) -> Array:
        """The indices of the windows that count. A clear impact in noise is no less an impact."""
        clear = (self.doubts == Doubt.ONLY_NOISE) & (self.evidence > WINDOW_EVIDENCE / 2)
        return np.flatnonzero(np.isin(self.doubts, [Doubt.NONE, Doubt.IMPACTS]) | clear)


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
    relative = _in_steps(logits - logits[:, :1]).clip(
        -WINDOW_EVIDENCE, None if card.task == "classes" else WINDOW_EVIDENCE
    )
    briefness = math.sqrt(min(1, len(logits) * card.signal.window_s / FULL_EVIDENCE_S))
    mean = relative.mean(axis=0) * min(card.sharpness, max(1, card.sharpness * briefness))
    powers = np.exp(mean - mean.max())
    probabilities: Array = powers / powers.sum()
    return probabilities


def telling_windows(card: ModelCard, scores: WindowScores) -> Array:
    """The indices of those that stand for the recording. All, if none can be judged."""
    used = scores.judged if len(scores.judged) else np.arange(len(scores.logits))
    part, weight = _strongest_part(scores.evidence[used])
    return used[part] if card.task != "classes" and weight >= _enough(len(used)) else used


def fault_size_mm(card: ModelCard, sizes_mm: Array) -> float:
    """From the telling windows' sizes. A fault that has just grown is not averaged away."""
    recent = sizes_mm[-math.ceil(RECENT_S / card.signal.window_s) :]
    return max(0.0, float(sizes_mm.mean()), float(recent.mean()))


def judge(card: ModelCard, scores: WindowScores) -> Finding:
    judged_s = len(scores.judged) * card.signal.window_s
    share = len(scores.judged) / len(scores.doubts)
    scarce = any(judged_s < seconds and share <= most for seconds, most in SCARCE)
    chosen = telling_windows(card, scores)
    if card.task == "classes":
        finding = _likeliest_class(card, scores.logits[chosen])
    else:
        finding = _fault_or_none(card, scores, chosen)
    if scarce and (judged_s < FULL_EVIDENCE_S or finding.verdict in (HEALTHY, UNKNOWN)):
        return Finding(UNKNOWN, _commonest_doubt(np.delete(scores.doubts, scores.judged)))
    if finding.verdict == HEALTHY and (reason := _reason_not_to_clear(card, scores)):
        return Finding(UNKNOWN, reason)
    return finding


def _fault_or_none(card: ModelCard, scores: WindowScores, chosen: Array) -> Finding:
    probability = float(run_probabilities(card, scores.logits[chosen])[1])
    if HEALTHY_BELOW <= probability < card.alarm_from:
        return Finding(UNKNOWN, f"the evidence is mixed ({probability:.0%} for a fault)")
    faulty = probability >= card.alarm_from
    onset_s = float(scores.starts_s[chosen[0]]) if faulty else None
    verdict = card.classes[1] if faulty else HEALTHY
    if card.sizing is None or scores.sizes_mm is None:
        return Finding(verdict, None, probability, onset_s=onset_s)
    size, (low, high) = fault_size_mm(card, scores.sizes_mm[chosen]), card.sizing.interval
    return Finding(verdict, None, probability, size, (size * low, size * high), onset_s)


def _reason_not_to_clear(card: ModelCard, scores: WindowScores) -> str | None:
    """A fault may lie in what was not judged. It may be the very thing that spoilt the signal."""
    too_loud = np.mean(scores.doubts == Doubt.TOO_LOUD)
    if too_loud > SPOILT_SHARE:
        return Doubt.TOO_LOUD.reason
    if scores.loss.share + too_loud > SPOILT_SHARE or scores.loss.at_end_s >= FULL_EVIDENCE_S:
        return f"too much of it, or its end, is unsound: {scores.loss.cause}"
    if card.task == "classes":
        return None
    used = scores.judged
    part, weight = _strongest_part(scores.evidence[used])
    if weight >= (FRESH_EVIDENCE if part.stop == len(used) else _enough(len(used)) / 2):
        at_s = scores.starts_s[used[part.start]]
        return f"it looks faulty from {at_s:.1f} s, but too briefly to be sure"
    part, weight = _strongest_part(scores.evidence)
    if weight >= _enough(len(scores.evidence)):
        doubts = scores.doubts[np.setdiff1d(np.arange(part.start, part.stop), used)]
        at_s = scores.starts_s[part.start]
        return f"it looks faulty from {at_s:.1f} s, but {_commonest_doubt(doubts)}"
    if np.mean(scores.doubts[used] == Doubt.IMPACTS) >= THROUGHOUT:
        return Doubt.IMPACTS.reason
    return None


def _in_steps(log_odds: Array) -> Array:
    rounded: Array = (log_odds * EVIDENCE_STEPS).round().astype(float) / EVIDENCE_STEPS
    return rounded


def _enough(windows: int) -> float:
    return PART_EVIDENCE * math.log2(max(windows, 8))


def _commonest_doubt(doubts: Array) -> str:
    return Doubt(int(np.bincount(doubts).argmax())).reason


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
