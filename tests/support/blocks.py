"""Blocks of real networks with random shapes and scales, for the kernels that only those reach."""

import numpy as np

from axle_export.graph import Activation, Quantization
from axle_export.operators import elementwise
from axle_export.operators.convolution import Axis, DepthwiseConvolution
from axle_export.operators.mean import Mean


def threshold_tail(maker, y, t, negated=True):
    """relu(y - t) - relu(-t - y) and a residual sum, as TensorFlow's converter writes them."""

    def scale(of):
        return of.int8.scale * maker.rng.uniform(0.4, 1.5)

    def rectified(inputs):
        output = maker.add(elementwise.Subtract, inputs, y.shape, scale(y))
        maker.operators[-1].activation = maker.pick(*[Activation.RELU] * 4, Activation.RELU6)
        return output

    minus_one = maker.tensor((1, 1, 1, 1), 1)
    minus_one.quantization = Quantization(float(np.float32(1 / 255)), 127 if negated else -128)
    minus_one.data = np.full(minus_one.shape, -128 if negated else -90, np.int8)
    other = maker.add(elementwise.Multiply, [t, minus_one], t.shape, 1)
    other.quantization = Quantization(t.int8.scale, 127 if negated else -128)
    maker.operators[-1].activation = Activation.NONE
    arms = [rectified([y, t]), rectified([other, y])]
    shrunk = maker.add(elementwise.Subtract, maker.pick(arms, arms[::-1]), y.shape, scale(y))
    if maker.rng.random() < 0.2:
        return shrunk
    return maker.add(elementwise.Add, [maker.input(y.shape, scale(y)), shrunk], y.shape, scale(y))


def random_block(maker):
    """Returns its outputs."""
    height, length = maker.pick(1, 1, 1, 3), int(maker.rng.integers(13, 70))
    x = maker.input((1, height, length, int(maker.rng.integers(1, 30))))
    width = Axis(length, maker.pick(2, 3, 3, 4, 5, 7, 9, 16), maker.pick(1, 1, 1, 2, 3, 4))
    axes = Axis(height, maker.pick(1, height)).padded_same(), width.padded_same()
    y = maker.convolution(x, axes=axes, channels=int(maker.rng.integers(1, 54)))
    magnitudes = maker.add(elementwise.Abs, [y], y.shape, y.int8.scale * 0.55)
    t = maker.add(Mean, [magnitudes], (1, 1, 1, y.channels), y.int8.scale * 0.3)
    t.quantization = Quantization(t.int8.scale, maker.pick(-128, -128, -128, -100))
    return [y, threshold_tail(maker, y, t)]


def random_mobile_block(maker):
    """A MobileNet's pair of layers, in which some channels are never read. Returns its output."""
    x = maker.input((1, *maker.pick((1, 41), (6, 7), (9, 4)), int(maker.rng.integers(1, 9))))
    x = maker.convolution(x, channels=int(maker.rng.integers(2, 30)))
    axes = [maker.axis(length) for length in x.shape[1:3]]
    weights = maker.rng.integers(-127, 128, (x.channels, axes[0].kernel, axes[1].kernel, 1))
    x = maker.convolution(x, DepthwiseConvolution, axes, x.channels, weights)
    output = maker.convolution(x, axes=[Axis(length) for length in x.shape[1:3]])
    maker.operators[-1].weights[..., maker.rng.random(x.channels) < maker.pick(0, 0.7)] = 0
    return output
