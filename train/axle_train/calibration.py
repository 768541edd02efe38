"""What the held-out runs say of a network's confidence, and of its sizes' scatter."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from axle_core.model import CAUTIOUS_ALARM
from axle_train.evaluation.outcomes import Outcomes

SHARPNESS_RANGE = (0.2, 3.0)
DOUBT_IN_RUNS = 5  # with few runs, it keeps the sharpness near 1
FALSE_ALARMS = 0.02
FEWEST_SIZES = 20
WIDE_INTERVAL = (0.5, 2.0)  # where there are too few sizes to measure one


def fit_sharpness(outcomes: Outcomes) -> float:
    """Temperature scaling. It moves no probability across a half."""
    logits = np.log(outcomes.probabilities.clip(1e-12))
    rows = np.arange(len(logits))

    def surprise(sharpness: float) -> float:
        likelihood = log_softmax(sharpness * logits, axis=1)[rows, outcomes.labels].sum()
        return float(DOUBT_IN_RUNS * np.log(sharpness) ** 2 - likelihood)

    return round(float(minimize_scalar(surprise, bounds=SHARPNESS_RANGE).x), 3)


def alarm_probability(outcomes: Outcomes, sharpness: float) -> float:
    """The lowest from a half up that few healthy runs reach."""
    healthy = outcomes.where(outcomes.healthy).probabilities
    if len(healthy) * FALSE_ALARMS < 1 or healthy.shape[1] > 2:
        return CAUTIOUS_ALARM
    faults = softmax(sharpness * np.log(healthy.clip(1e-12)), axis=1)[:, 1]
    return round(float(np.quantile(faults, 1 - FALSE_ALARMS).clip(0.5, 0.99)), 3)


def size_interval(outcomes: Outcomes) -> tuple[float, float]:
    """The factors between which the true size lay in nine cases of ten."""
    sized = outcomes.sized
    if len(sized.labels) < FEWEST_SIZES:
        return WIDE_INTERVAL
    low, high = np.quantile(sized.true_sizes_mm / sized.sizes_mm.clip(1e-3), [0.05, 0.95])
    return round(min(float(low), 1), 3), round(max(float(high), 1), 3)
