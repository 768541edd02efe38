import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from axle_core.model import SHIPPED, Model, Sizing
from axle_core.screening import Doubt
from axle_core.verdict import NO_LOSS, Loss, WindowScores, judge

SIZING = Sizing(unit_mm=30, interval=(0.8, 1.25))
CARD = Model.open(SHIPPED["flat"]).card.model_copy(
    update={"sharpness": 1, "alarm_from": 0.8, "sizing": SIZING}
)


def finding(evidence, doubts=Doubt.NONE, loss=NO_LOSS, sizes=None):
    evidence = np.array(evidence, float)
    logits = np.c_[np.zeros(len(evidence)), evidence]
    sizes = np.where(evidence > 0, 40, 10) if sizes is None else np.array(sizes)
    return judge(
        CARD,
        WindowScores(np.arange(len(evidence)), logits, sizes, np.resize(doubts, len(sizes)), loss),
    )


def test_the_probability_is_that_of_the_mean_log_odds():
    found = finding([1, 2, 3, 2])
    assert (found.verdict, found.onset_s, found.size_interval_mm) == ("flat", 0, (32, 50))
    assert found.probability == pytest.approx(1 / (1 + np.exp(-2)))


def test_mixed_evidence_is_unknown_and_has_no_figures():
    found = finding([1, 0, 1, 0])
    assert (found.verdict, found.probability, found.size_mm) == ("unknown", None, None)


@given(st.integers(20, 30_000), st.integers(40, 500))
def test_a_flat_that_begins_late_is_not_outvoted(healthy, faulty):
    found = finding([-3] * healthy + [5] * faulty)
    assert (found.verdict, found.onset_s, found.size_mm) == ("flat", healthy, 40)


def test_a_turnout_does_not_condemn_a_wheel_but_a_fresh_fault_is_not_cleared():
    assert finding([-3] * 500 + [20] * 3 + [-3] * 500).verdict == "healthy"
    assert "from 1000.0 s" in finding([-3] * 1000 + [20] * 3).reason


@pytest.mark.parametrize("doubt", list(Doubt)[1:])
def test_windows_in_doubt_never_clear_a_wheel_and_do_not_hide_a_flat(doubt):
    assert finding([-5] * 9, doubt).reason == doubt.reason
    assert finding([-1] * 90 + [6] * 20, [doubt] * 90 + [Doubt.NONE] * 20).verdict == "flat"


@pytest.mark.parametrize("loss", [Loss(0.3, 0, "clipping"), Loss(0.01, 5, "clipping")])
def test_much_lost_time_or_a_lost_end_clears_no_wheel_and_hides_no_flat(loss):
    assert "clipping" in finding([-5] * 60, loss=loss).reason
    assert finding([5] * 60, loss=loss).verdict == "flat"


def test_a_wheel_that_knocks_while_its_speed_reads_zero_is_not_cleared():
    doubts = [Doubt.NONE] * 20 + [Doubt.STANDING] * 20
    assert "from 20.0 s, but the train is standing" in finding([-5] * 20 + [6] * 20, doubts).reason
    assert finding([-5] * 40, doubts).verdict == "healthy"


def test_a_few_seconds_before_long_noise_clear_no_wheel():
    assert finding([-5] * 600, [Doubt.NONE] * 9 + [Doubt.ONLY_NOISE] * 591).verdict == "unknown"


def test_a_flat_is_not_forgotten_when_the_train_stops():
    assert finding([6] * 5 + [-5] * 55, [Doubt.NONE] * 5 + [Doubt.STANDING] * 55).verdict == "flat"


def test_a_flat_that_has_grown_has_its_new_size():
    assert finding([5] * 75, sizes=[16] * 60 + [63] * 15).size_mm == 63
