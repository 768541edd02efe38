"""The quantiser on small float graphs: what its methods gain, and degenerate values."""

import numpy as np
import pytest

from axle_core.budget import Budget
from axle_core.errors import InputError
from axle_export.accuracy import float_error
from axle_export.compiler.emit import compile_graph
from axle_export.graph import Activation, Graph, Quantization, Tensor
from axle_export.operators import elementwise
from axle_export.operators.convolution import Axis, Convolution
from axle_export.operators.mean import Mean
from axle_export.quantize import quantize
from axle_export.tflite.reader import parse_tflite
from axle_export.tflite.writer import write_tflite
from support.tools import run_tflm

LENGTH, WIDTH = 16, 4


class Network:
    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.input, self.operators = Tensor("input", (1, 1, LENGTH, WIDTH)), []

    def add(self, kind, *inputs, **settings):
        shape = np.broadcast_shapes(*(tensor.shape for tensor in inputs))
        output = Tensor(f"t{len(self.operators)}", (1, 1, 1, WIDTH) if kind is Mean else shape)
        self.operators.append(kind(list(inputs), output, **settings))
        return output

    def convolution(self, x, activation=Activation.NONE):
        return self.add(
            Convolution,
            x,
            height=Axis(1),
            width=Axis(x.rows, 3).padded_same(),
            weights=self.rng.normal(0, 0.3, (WIDTH, 1, 3, WIDTH)).astype(np.float32),
            bias=self.rng.normal(0, 0.1, WIDTH).astype(np.float32),
            activation=activation,
        )

    def graph(self):
        return Graph([self.input], [self.operators[-1].output], self.operators)


def constant(value):
    return Tensor("constant", (1, 1, 1, 1), data=np.full((1, 1, 1, 1), value, np.float32))


def noise(frames, seed=0):
    return np.random.default_rng(seed).normal(size=(frames, 1, LENGTH, WIDTH)).astype(np.float32)


def two_layers():
    network = Network()
    network.convolution(network.convolution(network.input, Activation.RELU))
    return network.graph()


def gated_block():
    network = Network()
    first = network.convolution(network.input, Activation.RELU)
    second = network.convolution(first)
    gate = network.convolution(network.add(Mean, network.add(elementwise.Abs, second)))
    gated = network.add(elementwise.Multiply, second, network.add(elementwise.Logistic, gate))
    network.add(elementwise.Add, network.input, gated)
    return network.graph()


def run(graph, frames):
    (steps,) = graph.run([graph.inputs[0].int8.quantize(frames)])
    return graph.outputs[0].int8.dequantize(steps)


def error(exact, graph, frames):
    """The mean error, as a share of the float output's mean magnitude."""
    (expected,) = exact.run([frames])
    return np.abs(run(graph, frames) - expected).mean() / (np.abs(expected).mean() or 1)


def judge(exact, graph, frames):
    found = graph.run([graph.inputs[0].int8.quantize(frames)])
    return float_error(graph, found, exact.run([frames]), logits=False)


def quantize_for_tflm(exact, calibration):
    """The int8 graph as read back from its file, once TFLM has given the same results."""
    tflite = write_tflite(quantize(exact, [calibration]))
    graph = parse_tflite(tflite, "degenerate")
    steps = graph.inputs[0].int8.quantize(calibration[:4]).reshape(4, -1)
    steps[0], steps[1] = -128, 127
    expected = graph.run([steps])[0].reshape(4, -1)
    np.testing.assert_array_equal(run_tflm(tflite, graph, steps), expected)
    return graph


def assert_sane(exact, gain=1):
    graph = quantize_for_tflm(exact, gain * noise(32))
    for op in graph.operators:
        if isinstance(op, Convolution):
            assert op.weights.min() >= -127 and np.abs(op.bias).max() < 2**30
            assert all(-22 <= multiplier.shift <= -1 for multiplier in op.multipliers())
    assert error(exact, graph, gain * noise(32, seed=1)) < 0.03
    return graph


EVERY = slice(None)
# Which convolution, then its attribute, the place and the value.
DEGENERATE = {
    "a layer of zeros": [(0, "weights", EVERY, 0), (0, "bias", EVERY, 0)],
    "a constant layer": [(1, "weights", EVERY, 0)],
    "nothing but zeros": [(n, part, EVERY, 0) for n in (0, 1) for part in ("weights", "bias")],
    "a channel of zeros": [(0, "weights", 1, 0), (0, "bias", 1, 0)],
    "subnormal weights": [(0, "weights", 1, 1e-42), (1, "weights", 2, -1e-30)],
    "a huge weight on a dead input": [(0, "bias", 2, -99), (1, "weights", (0, 0, 1, 2), 1e9)],
    "a dead channel with huge weights": [(0, "weights", 3, 1e8), (0, "bias", 3, -1e11)],
    "a dead layer": [(0, "bias", EVERY, -99)],
    "a huge negative bias": [(0, "bias", 0, -1e30)],
    "tiny biases": [(0, "bias", EVERY, 1e-30), (1, "bias", EVERY, -1e-40)],
    "a bias far above its weights": [(0, "weights", 0, 1e-12), (0, "bias", 0, 1)],
}


@pytest.mark.parametrize("make", [two_layers, gated_block])
@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_weights_and_biases(name, make):
    exact = make()
    for layer, attribute, place, value in DEGENERATE[name]:
        getattr(exact.operators[layer], attribute)[place] = value
    assert_sane(exact)


@pytest.mark.parametrize(("attribute", "value"), [("weights", 1e6), ("bias", 1e9)])
def test_one_huge_value_is_followed_or_else_misses_the_budget(attribute, value):
    plain, gated = two_layers(), gated_block()
    for exact in (plain, gated):
        getattr(exact.operators[1], attribute).flat[0] = value
    assert_sane(plain)
    # The gate shuts the huge channel, and the others have drowned on its scale.
    assert not Budget().allows(judge(gated, quantize_for_tflm(gated, noise(32)), noise(32)))


@pytest.mark.parametrize("make", [two_layers, gated_block])
@pytest.mark.parametrize("gain", [1e-8, 1e-4, 1e4, 1e10])
def test_tiny_and_huge_ranges(gain, make):
    exact = make()
    for op in exact.operators[:2]:
        op.bias *= gain
    assert_sane(exact, gain)


@pytest.mark.parametrize("gain", [1e-30, 1e30])
def test_ranges_beyond_any_scale_give_a_valid_file_that_misses_the_budget(gain):
    exact, frames = two_layers(), gain * noise(32)
    for op in exact.operators:
        op.bias *= 0
    assert not Budget().allows(judge(exact, quantize_for_tflm(exact, frames), frames))


def test_values_that_overflow_are_refused():
    frames = noise(8)
    frames[3, 0, 0, 0] = np.inf
    with np.errstate(invalid="ignore"), pytest.raises(InputError, match="input is not finite"):
        quantize(two_layers(), [frames])


@pytest.mark.parametrize("remainder", [0, 1e-6, 1e-3])
def test_a_sum_that_nearly_cancels_does_no_harm_beside_a_real_signal(remainder):
    network = Network()
    first, second = network.convolution(network.input), network.convolution(network.input)
    one, other = network.operators
    other.weights, other.bias = one.weights * (1 + remainder), one.bias
    network.add(elementwise.Add, network.add(elementwise.Subtract, first, second), network.input)
    graph = assert_sane(network.graph())
    assert "model.c" in compile_graph(graph, "cortex-m4", "model", b"").files


def test_a_product_of_tensors_that_never_overlap():
    network = Network()
    negated = network.add(elementwise.Multiply, network.input, constant(-1))
    halves = [network.add(elementwise.Relu, x) for x in (network.input, negated)]
    network.convolution(network.add(elementwise.Multiply, *halves))
    assert_sane(network.graph())


@pytest.mark.parametrize("gain", [0, 1e-20, 1e4])
def test_a_sigmoid_of_nothing_or_of_far_too_much(gain):
    network = Network()
    network.add(elementwise.Logistic, network.convolution(network.input))
    network.operators[0].weights *= gain
    network.operators[0].bias *= gain
    assert_sane(network.graph())


def test_a_soft_threshold_is_exact_on_one_scale():
    network = Network()
    x = network.convolution(network.input)
    threshold = network.add(Mean, network.add(elementwise.Abs, x))
    negated = network.add(elementwise.Multiply, threshold, constant(-1))
    clamped = network.add(
        elementwise.Maximum, network.add(elementwise.Minimum, x, threshold), negated
    )
    network.add(elementwise.Subtract, x, clamped)
    graph = quantize(network.graph(), [noise(32)])

    (values,) = graph.trace([graph.inputs[0].int8.quantize(noise(8, seed=1))])
    x, threshold, result = (
        values[op.output].astype(int) - op.output.int8.zero_point
        for op in (graph.operators[index] for index in (0, 2, -1))
    )
    assert result.any()
    np.testing.assert_array_equal(result, x - x.clip(-threshold, threshold))


@pytest.mark.parametrize(
    ("kind", "operands", "visible"),
    [(elementwise.Logistic, [], 12.5), (elementwise.Relu, [], 20), (elementwise.Maximum, [0], 20)],
)
def test_steps_are_spent_only_on_what_the_next_operator_sees(kind, operands, visible):
    network = Network()
    network.add(kind, network.convolution(network.input), *map(constant, operands))
    network.operators[0].bias[:2] = -200, 8
    graph = quantize(network.graph(), [noise(32)])
    assert 255 * graph.operators[0].output.int8.scale < 1.001 * visible


def test_the_bias_takes_back_what_rounded_weights_shift():
    network = Network()
    network.add(Mean, network.convolution(network.input))
    weights = network.operators[0].weights
    weights[:], weights[:, 0, 1, 0] = 0.0039, 1  # all but one round to zero
    frames = noise(64) / 20 + np.float32([0, 1, 1, 1])
    graph = quantize(network.graph(), [frames])
    assert np.count_nonzero(graph.operators[0].weights) == WIDTH
    assert error(network.graph(), graph, frames) < 0.02


def test_frames_a_little_louder_than_any_in_calibration_are_not_clipped():
    exact = two_layers()
    frames = noise(16) * np.geomspace(0.3, 1, 16, dtype=np.float32)[:, None, None, None]
    graph, louder = quantize(exact, [frames]), 1.15 * frames
    assert np.abs(run(graph, louder) - exact.run([louder])[0]).max() < 0.06


def test_one_outlier_in_many_frames_costs_the_others_little_and_counts_as_one_frame():
    exact, frames = two_layers(), noise(200)
    frames[7] *= 1000
    graph = quantize(exact, [frames])
    assert error(exact, graph, noise(32, seed=1)) < 0.1
    judged = judge(exact, graph, frames)
    assert Budget().allows(judged) and judged.worst > 0.9


def test_loud_frames_that_are_common_are_kept():
    exact, frames = two_layers(), noise(200)
    frames[::10] *= 5
    assert error(exact, quantize(exact, [frames]), frames[::10]) < 0.03


def test_inputs_that_had_eight_bits_stay_exact():
    pixels = (noise(32) * 30 + 100).round().clip(0, 255)
    pixels[0, 0, 0, 0] = 255
    assert quantize(two_layers(), [pixels]).inputs[0].int8 == Quantization(1, -128)


def test_the_float_graph_is_left_alone_and_gives_the_same_file_again():
    exact, frames = gated_block(), noise(32)
    exact.operators[0].bias[2] = -99
    exact.operators[1].weights[0, 0, 1, 2] = 50
    first, second = (write_tflite(quantize(exact, [frames])) for _ in range(2))
    assert first == second
    assert exact.operators[1].weights.max() == 50
    assert not any(tensor.quantization for tensor in exact.tensors)
