"""The folded finish, against TFLM's two roundings on every sum that an input can give."""

import numpy as np
import pytest

from axle_export.compiler.filters import Filters
from axle_export.compiler.folding import fold
from axle_export.fixed_point import rescale
from axle_export.graph import Activation
from axle_export.operators.convolution import Dense
from support.graphs import GraphMaker


@pytest.mark.parametrize("gain", [1, 2, 256])
def test_folded_constants_are_right_for_every_sum(gain):
    folds = 0
    for seed in range(20):
        maker = GraphMaker(seed)
        maker.convolution(maker.input((1, 1, 1, maker.pick(1, 9, 30))), Dense, channels=3)
        (op,) = maker.operators
        op.activation = maker.pick(Activation.RELU, Activation.RELU6)
        if (folded := fold(filters := Filters.of(op), gain)) is None:
            continue
        folds += 1
        sums = np.arange(-filters.reach.max(), filters.reach.max() + 1)[:, None]
        sums = sums.clip(-filters.reach, filters.reach)
        start, mantissa, offset = folded.words.T
        assert np.abs(gain * sums + start).max() < 2**31
        high_word = ((gain * sums + start) * mantissa + 2**31 >> 32) + offset
        expected = op.finish_int8(rescale(sums + filters.bias, filters.mantissa, filters.shift))
        np.testing.assert_array_equal((high_word >> folded.shift).clip(*op.limits), expected)
    assert folds >= 10
