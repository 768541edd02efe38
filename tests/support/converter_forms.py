"""What TensorFlow's converter writes and our own writer never does, built table by table.

Each of `FORMS` adds operators to a file, and yields their outputs.
"""

from itertools import product

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from support.files import packed

SHAPE = (1, 3, 5, 4)


class File:
    def __init__(self, shape=SHAPE):
        self.graph = schema.SubGraphT(tensors=[], inputs=[0], outputs=[], operators=[])
        self.model = schema.ModelT(3, [], [self.graph], buffers=[schema.BufferT()])
        self.rng = np.random.default_rng(0)
        self.input = self.tensor(shape)

    def tensor(self, shape, kind="INT8", scale=0.1):
        record = schema.TensorT(list(shape), getattr(schema.TensorType, kind))
        if kind == "INT8":
            record.quantization = schema.QuantizationParametersT(scale=[scale], zeroPoint=[-7])
        self.graph.tensors.append(record)
        return len(self.graph.tensors) - 1

    def integers(self, values):
        return self.constant(np.int32(values))

    def constant(self, values, scale=0.1):
        index = self.tensor(values.shape, values.dtype.name.upper(), scale)
        self.graph.tensors[index].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT(values.ravel().view(np.uint8)))
        return index

    def noise(self, shape):
        return self.constant(self.rng.integers(-127, 128, shape, np.int8), 0.01)

    def add(self, name, inputs, output, options=None):
        code = getattr(schema.BuiltinOperator, name)
        record = schema.OperatorT(len(self.model.operatorCodes), inputs, np.ravel(output).tolist())
        self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
        if options:
            record.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
            record.builtinOptions = options
        self.graph.operators.append(record)
        return output

    def slice(self, source, keys, output, **flags):
        options, bounds = schema.StridedSliceOptionsT(**flags), []
        for axis, key in enumerate(keys):
            if isinstance(key, int):
                options.shrinkAxisMask |= 1 << axis
                key = slice(key, key + 1)
            options.beginMask |= (key.start is None) << axis
            options.endMask |= (key.stop is None) << axis
            bounds.append((key.start or 0, key.stop or 0, key.step or 1))
        inputs = [source, *map(self.integers, np.transpose(bounds))]
        return self.add("STRIDED_SLICE", inputs, output, options)

    def sizes(self):
        options = schema.ShapeOptionsT(schema.TensorType.INT32)
        return self.add("SHAPE", [self.input], self.tensor([len(SHAPE)], "INT32"), options)

    def giving(self, *outputs):
        self.graph.outputs = list(outputs)
        return packed(self.model)


def broadcasts(file):
    for name in ("ADD", "SUB", "MUL", "MINIMUM", "MAXIMUM"):
        for axis in (1, 2):
            result = file.tensor(np.zeros(SHAPE).sum(axis, keepdims=True).shape, scale=0.3)
            options = schema.ReducerOptionsT(True)
            sums = file.add("SUM", [file.input, file.integers([axis])], result, options)
            yield file.add(name, [sums, file.input], file.tensor(SHAPE, scale=0.4))
        for shape in ((5, 1), (3, 1, 4)):
            yield file.add(name, [file.input, file.noise(shape)], file.tensor(SHAPE))


def slopes(file):
    for shape in ((3, 5, 4), (1, 5, 4), (3, 1, 1)):
        yield file.add("PRELU", [file.input, file.noise(shape)], file.tensor(SHAPE, scale=0.07))


def splits(file):
    halves = [file.tensor((1, 3, 5, 2)) for _ in range(2)]
    yield from file.add("SPLIT", [file.integers(-1), file.input], halves, schema.SplitOptionsT(2))
    parts = [file.tensor((1, 3, size, 4)) for size in (1, 3, 1)]
    inputs = [file.input, file.integers([1, -1, 1]), file.integers(2)]
    yield from file.add("SPLIT_V", inputs, parts, schema.SplitVOptionsT(3))[1:]
    inputs = [file.input, file.integers([0, 1, 2, 0]), file.integers([1, -1, 2, 3])]
    yield file.add("SLICE", inputs, file.tensor((1, 2, 2, 3)))
    options = schema.GatherOptionsT(axis=2)
    yield file.add("GATHER", [file.input, file.integers(3)], file.tensor((1, 3, 4)), options)


def stacks(file):
    rows = [file.tensor((1, 5, 4), scale=scale) for scale in (0.1, 0.2, 0.3)]
    file.add("UNPACK", [file.input], rows, schema.UnpackOptionsT(3, 1))
    for axis, shape in ((0, (3, 1, 5, 4)), (-1, (1, 5, 4, 3))):
        yield file.add("PACK", rows[::-1], file.tensor(shape), schema.PackOptionsT(3, axis))


def mirrors(file):
    amounts = file.integers([[0, 0], [2, 1], [0, 4], [1, 0]])
    for options in (schema.MirrorPadOptionsT(0), schema.MirrorPadOptionsT(1), None):
        yield file.add("MIRROR_PAD", [file.input, amounts], file.tensor((1, 6, 9, 5)), options)


def resizes(file):
    for size, *flags in product([(6, 10), (1, 7), (7, 3), (5, 41)], (False, True), (False, True)):
        inputs, result = [file.input, file.integers(size)], file.tensor((1, *size, 4))
        options = schema.ResizeNearestNeighborOptionsT(*flags)
        yield file.add("RESIZE_NEAREST_NEIGHBOR", inputs, result, options)


def shuffles(file):
    groups = file.add("RESHAPE", [file.input], file.tensor(shape := (1, 3, 5, 2, 2)))
    for order in ((0, 1, 2, 4, 3), (3, 2, 0, 4, 1)):
        result = file.tensor(np.take(shape, order).tolist())
        yield file.add("TRANSPOSE", [groups, file.integers(order)], result)


def transposed_convolutions(file):
    same, valid = schema.Padding.SAME, schema.Padding.VALID
    for padding, kernel, strides, size in [
        (same, (3, 3), (2, 2), (6, 10)),
        (same, (4, 1), (2, 3), (5, 15)),
        (same, (2, 3), (1, 1), (3, 5)),
        (valid, (3, 2), (2, 1), (7, 6)),
        (valid, (2, 3), (3, 2), (9, 12)),
    ]:
        weights, bias = (
            file.noise((2, *kernel, 4)),
            [file.integers([900, -2000])] * (padding == same),
        )
        file.graph.tensors[weights].quantization = schema.QuantizationParametersT(
            scale=[0.001, 0.002], zeroPoint=[0, 0]
        )
        options = schema.TransposeConvOptionsT(padding, *strides[::-1], int(padding == valid))
        inputs = [file.integers(shape := (1, *size, 2)), weights, file.input, *bias]
        yield file.add("TRANSPOSE_CONV", inputs, file.tensor(shape, scale=0.04), options)


FORMS = [broadcasts, slopes, splits, stacks, mirrors, resizes, shuffles, transposed_convolutions]
