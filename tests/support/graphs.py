"""Seeded random int8 graphs, with awkward shapes and scales. Most feature maps are outputs."""

import numpy as np

from axle_export.graph import Activation, Graph, Quantization, Rescaling, Tensor
from axle_export.operators import elementwise
from axle_export.operators.convolution import Axis, Convolution, Dense
from axle_export.operators.layout import Reshape
from axle_export.operators.mean import Mean
from axle_export.passes import drop_unused

BINARY = [elementwise.Add, elementwise.Subtract, elementwise.Multiply]
SELECTING = [elementwise.Minimum, elementwise.Maximum]
UNARY = [elementwise.Abs, elementwise.Relu, elementwise.Logistic]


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
        if issubclass(kind, Rescaling) and kind is not Mean:
            settings["activation"] = self.pick(*Activation, Activation.NONE, Activation.NONE)
        output = self.tensor(shape, scale)
        if kind.keeps_scale:
            output.quantization = inputs[0].quantization
        if kind is elementwise.Logistic:
            output.quantization = kind.OUTPUT
        self.operators.append(kind(inputs, output, **settings))
        return output

    def axis(self, length):
        while True:
            axis = Axis(length, self.pick(1, 1, 2, 3, 3, 3, 5, 8), self.pick(1, 1, 2, 3, 4))
            axis = axis._replace(dilation=self.pick(1, 1, 1, 2, 3))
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
        if weights is None:
            shape = (channels, height.kernel, width.kernel, x.channels)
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
        constant = self.tensor(shape, scale)
        constant.data = self.rng.integers(-128, 128, shape).astype(np.int8)
        return constant

    def layer(self, x):
        kind = self.pick(*[Convolution] * 6, Dense, Mean, Reshape, *BINARY * 2, *SELECTING, *UNARY)
        if issubclass(kind, Convolution):
            return self.convolution(x, kind)
        if kind is Reshape:
            return self.add(kind, [x], (1, x.shape[2], x.shape[1], x.channels), 1)
        scale = x.int8.scale * self.pick(1, 2, *self.rng.uniform(0.3, 2, 3))
        if kind is Mean:
            return self.add(kind, [x], (1, 1, 1, x.channels), scale)
        if kind in UNARY:
            return self.add(kind, [x], x.shape, scale)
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
