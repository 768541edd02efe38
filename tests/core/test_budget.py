import pytest

from axle_core.budget import Budget, FloatError


@pytest.mark.parametrize(
    ("frames", "mean", "percentile_99", "allowed"),
    [
        (10_000, 0.029, 0.24, True),
        (10_000, 0.031, 0.1, False),
        (10_000, 0.01, 0.26, False),
        (64, 0.031, 0.1, False),
        (16, 0.059, 0.1, True),
        (16, 0.061, 0.1, False),
    ],
)
def test_the_budget_is_as_documented(frames, mean, percentile_99, allowed):
    assert Budget().allows(FloatError(frames, mean, percentile_99, 0.9, None)) is allowed
