"""Seeded random int8 graphs, with awkward shapes and scales. Most feature maps are outputs."""

import numpy as np

from axle_export.graph import Activated, Activation, Graph, Quantization, Tensor
from axle_export.operators import activations, elementwise
from axle_export.operators.convolution import (
    Axis,
    Convolution,
    Dense,
    DepthwiseConvolution,
    GroupedConvolution,
    Weighted,
)
from axle_export.operators.layout import Concatenation, Gather, Pad, Reshape, Transpose, resized
from axle_export.operators.mean import Mean
from axle_export.operators.pooling import AveragePool, MaxPool
from axle_export.operators.softmax import MAX_CHANNELS, Softmax
from axle_export.passes import drop_unused

BINARY = [elementwise.Add, elementwise.Subtract, elementwise.Multiply]
SELECTING = [elementwise.Minimum, elementwise.Maximum]
UNARY = [elementwise.Abs, elementwise.Relu, elementwise.Logistic]
CURVES = [
    elementwise.Tanh,
    activations.Elu,
    activations.HardSwish,
    activations.LeakyRelu,
    activations.Lookup,
    activations.Relu6,
    activations.Requantize,
]
GROUPED = [DepthwiseConvolution, GroupedConvolution]
POOLS = [AveragePool, MaxPool]
MOVES = [Concatenation, Gather, Pad, Transpose]
COMMON = [*[Convolution] * 6, Dense, Mean, Reshape, *BINARY * 2, *SELECTING, *UNARY]
RARER = [*CURVES, *GROUPED, *POOLS, *MOVES, Softmax, activations.ParametricRelu]


class GraphMaker:
    def __init__(self, seed, extreme_scales=False):
        self.misfits = [1] * 12 + [1e-3, 1e-5, 1e5] * extreme_scales
        self.rng = np.random.default_rng(seed)
        self.inputs, self.operators = [], []

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def tensor(self, shape, scale):
        zero_point = self.pick(-128, 0, 127, *self.rng.integers(-60, 60, 7))
        quantization = Quantization(float(np.float32(scale)), int(zero_point))
        return Tensor(f"t{self.rng.integers(10**9)}", tuple(shape), quantization)

    def input(self, shape, scale=None):
        self.inputs.append(self.tensor(shape, scale or 10 ** self.rng.uniform(-2.5, -0.5)))
        return self.inputs[-1]

    def add(self, kind, inputs, shape, scale, **settings):
        if issubclass(kind, Activated):
            settings["activation"] = self.pick(*Activation, Activation.NONE, Activation.NONE)
        output = self.tensor(shape, scale)
        if kind.keeps_scale:
            output.quantization = inputs[0].quantization
        output.quantization = kind.fixed_output or output.quantization
        if kind is activations.LeakyRelu:
            settings["slope"] = float(np.float32(self.pick(0.01, 0.2, 0, -0.5, 1.7)))
        if kind is activations.Lookup:
            settings["function"] = np.sin
        self.operators.append(kind(inputs, output, **settings))
        return output

    def constant(self, shape, scale):
        constant = self.tensor(shape, scale)
        constant.data = self.rng.integers(-128, 128, shape).astype(np.int8)
        return constant

    def axis(self, length, dilations=(1, 1, 1, 2, 3)):
        while True:
            axis = Axis(length, self.pick(1, 1, 2, 3, 3, 3, 5, 8), self.pick(1, 1, 2, 3, 4))
            axis = axis._replace(dilation=self.pick(*dilations))
            padded = axis._replace(before=self.pick(0, 1, 3), after=self.pick(0, 1, 2))
            if (
                axis := self.pick(axis, axis.padded_same(), axis.padded_same(), padded)
            ).outputs > 0:
                return axis

    def convolution(self, x, kind=Convolution, axes=None, channels=None, weights=None):
        if kind is Dense:
            axes = Axis(1), Axis(x.rows)
        height, width = axes or (self.axis(n) if n > 1 else Axis(1) for n in x.shape[1:3])
        channels = channels or self.pick(1, 2, 3, 4, 5, 8, 12, 13, 26)
        groups = x.channels if kind is DepthwiseConvolution else 1
        if kind is GroupedConvolution:
            groups = self.pick(*[n for n in range(2, x.channels + 1) if x.channels % n == 0] or [1])
        if kind in GROUPED and weights is None:
            channels = groups * self.pick(1, 1, 2, 3)
        if weights is None:
            shape = (channels, height.kernel, width.kernel, x.channels // groups)
            weights = self.rng.integers(self.pick(-127, -127, -127, -128), 128, shape)
        scales = 10 ** self.rng.uniform(-2.6, -2, self.pick(1, channels, channels))
        spread = 50 * 70 * np.sqrt(weights[0].size)
        bias = self.rng.normal(0, spread * self.pick(0, 0.5), channels)
        scale = x.int8.scale * scales.mean() * spread / 60 * self.pick(*self.misfits)
        if len(scales) > 1 and self.rng.random() < 0.2:  # a dead channel, as converters write it
            scales[0], bias[0] = scales[0] * 1e-5, 2**28
        shape = (1, height.outputs, width.outputs, channels)
        return self.add(
            kind,
            [x],
            (*x.shape[:-1], channels) if kind is Dense else shape,
            np.clip(scale, 1e-6, 1e3),
            height=height,
            width=width,
            weights=weights.astype(np.int8),
            weight_scales=scales.astype(np.float32),
            bias=bias.astype(np.int32),
        )

    def operand(self, x):
        """Something to combine with `x`: an earlier tensor, a new input or a constant."""
        shape = self.pick(x.shape, x.shape, (1, 1, 1, x.channels), (*x.shape[:3], 1), (1, 1, 1, 1))
        scale = x.int8.scale * self.pick(1, 0.5, *self.rng.uniform(0.1, 3, 3))
        earlier = [
            op.output
            for op in self.operators
            if op.output.shape == shape and 0.01 < op.output.int8.scale / scale < 100
        ]
        if earlier and self.rng.random() < 0.6:
            return self.pick(*earlier)
        if self.rng.random() < 0.5:
            return self.input(shape, scale)
        return self.constant(shape, scale)

    def pool(self, x, kind):
        axes = [self.axis(length, dilations=[1]) for length in x.shape[1:3]]
        if kind is AveragePool:  # TFLite has no other padding for it
            bare = [a._replace(kernel=min(a.kernel, a.length), before=0, after=0) for a in axes]
            axes = self.pick(bare, [axis.padded_same() for axis in axes])
        height, width = axes
        shape = (1, height.outputs, width.outputs, x.channels)
        return self.add(kind, [x], shape, 1, height=height, width=width)

    def move(self, x, kind):
        axis = self.pick(1, 2, 3)
        if kind is Transpose:
            order = (0, *self.rng.permutation([1, 2, 3]).tolist())
            return self.add(kind, [x], [x.shape[axis] for axis in order], 1, order=order)
        if kind is Gather:
            places = np.arange(x.shape[axis])
            padded = np.pad(places, (2, 3), self.pick("reflect", "edge", "wrap"))
            indices = self.pick(padded, places[::-2], self.rng.choice(places, 5))
            shape = resized(x.shape, axis, len(indices))
            return self.add(kind, [x], shape, 1, axis=axis, indices=indices)
        if kind is Pad:
            amounts = self.rng.integers(0, 3, (4, 2)) * [[0], [1], [1], [self.pick(0, 1)]]
            others = self.pick([], [self.constant((1,), 1)])
            shape, settings = (x.shape + amounts.sum(axis=1)).tolist(), {"amounts": amounts}
        else:
            part = resized(x.shape, axis, self.pick(1, 3))
            others = [self.pick(self.input, self.constant)(part, 1), *self.pick([], [x])]
            shape = resized(x.shape, axis, sum(t.shape[axis] for t in (x, *others)))
            settings = {"axis": axis}
        for tensor in others:
            tensor.quantization = x.quantization
        return self.add(kind, [x, *others], shape, 1, **settings)

    def layer(self, x, kind=None):
        kind = kind or self.pick(*COMMON * 2, *RARER)
        if kind is activations.HardSwish and x.int8.scale < 1e-4:  # it would be refused
            kind = activations.Relu6
        if issubclass(kind, Weighted):
            return self.convolution(x, kind)
        if kind in POOLS:
            return self.pool(x, kind)
        if kind in MOVES:
            return self.move(x, kind)
        if kind is Softmax and x.channels <= MAX_CHANNELS:
            return self.add(kind, [x], x.shape, 1, beta=self.pick(1.0, 1.0, 0.5))
        if kind in (Reshape, Softmax):
            return self.add(kind, [x], (1, x.shape[2], x.shape[1], x.channels), 1)
        scale = x.int8.scale * self.pick(1, 2, *self.rng.uniform(0.3, 2, 3))
        if kind is Mean:
            return self.add(kind, [x], (1, 1, 1, x.channels), scale)
        if kind in UNARY + CURVES:
            return self.add(kind, [x], x.shape, scale)
        if kind is activations.ParametricRelu:
            slopes = self.constant(self.pick((1, 1, x.channels), (1,)), 0.004)
            return self.add(kind, [x, slopes], x.shape, scale)
        other = self.operand(x)
        if kind is elementwise.Multiply:
            scale *= other.int8.scale * 60
        else:
            scale *= self.pick(*[1] * 9, 1e-3)
        return self.add(kind, self.pick([x, other], [other, x]), x.shape, np.clip(scale, 1e-6, 1e3))

    def graph(self, outputs):
        graph = Graph(self.inputs, outputs, self.operators)
        drop_unused(graph)
        return graph


def random_graph(seed, branches=6, extreme_scales=True):
    maker, outputs = GraphMaker(seed, extreme_scales), []
    for _ in range(branches):
        sides = maker.pick((1, 37), (1, 16), (1, 5), (1, 2), (1, 70), (9, 1), (5, 7))
        x = maker.input((1, *sides, maker.pick(1, 2, 3, 4, 6, 8, 11, 16, 20, 36)))
        for remaining in reversed(range(maker.rng.integers(2, 8))):
            x = maker.layer(x)
            if not remaining or maker.rng.random() < 0.4:
                outputs.append(x)
    return maker.graph(outputs)
