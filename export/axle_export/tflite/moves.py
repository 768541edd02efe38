"""Readers of the operators that only move values. TFLM copies the bytes, whatever their scales."""

from collections.abc import Callable

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from axle_export.fixed_point import round_half_away
from axle_export.graph import Operator, Tensor, check_shape, require
from axle_export.operators.layout import (
    MAX_RANK,
    Concatenation,
    Gather,
    Pad,
    Reshape,
    Transpose,
    resized,
)
from axle_export.tflite.layer import Layer
from axle_export.tflite.records import ABSENT
from axle_export.tflite.shapes import FIX_THE_BATCH


def _reshape(layer: Layer) -> Operator:
    """TFLM takes the shape from the output, where the converter has stored an open size as 1."""
    records, output = layer.records, layer.output
    known = [ABSENT, *records.records]
    require(layer.indices[-1] in known, "its shape is not among the file's tensors")
    require(
        layer.source.size == output.size or not records.open_axes(output.index or 0),
        f"its size depends on the batch; {FIX_THE_BATCH}",
    )
    return Reshape([layer.source], output)


def _expand_dims(layer: Layer) -> Operator:
    shape = list(layer.source.shape)
    shape.insert(layer.axis(layer.integers(), len(shape) + 1), 1)
    return layer.giving(layer.source, shape)


def _squeeze(layer: Layer) -> Operator:
    shape, given = layer.source.shape, layer.options.squeezeDims
    numbers = np.asarray([] if given is None else given)
    require(len(numbers) <= len(shape), "it lists more axes than its input has")
    axes = [layer.axis(number) for number in numbers] or range(len(shape))
    require(all(shape[number] == 1 for number in numbers), "it drops an axis that is not 1")
    kept = [size for axis, size in enumerate(shape) if size > 1 or axis not in axes]
    return layer.giving(layer.source, kept)


def _transpose(layer: Layer) -> Operator:
    source, order = layer.source, layer.integers()
    require(order.ndim == 1, "its order must be a list")
    if len(source.shape) <= MAX_RANK:
        return Transpose([source], layer.output, order=tuple(order.tolist()))
    require(sorted(order) == list(range(len(source.shape))), "its order does not fit its input")
    shape = [source.shape[axis] for axis in order]
    # Without an axis of one, such as the batch, the others fit.
    idle = int(np.argmin(source.shape))
    require(source.shape[idle] == 1, f"it reorders over {MAX_RANK} axes")
    source = layer.before(Reshape, source, _without(source.shape, idle))
    order = np.argsort(np.argsort(order[order != idle]))
    moved = tuple(source.shape[axis] for axis in order)
    return layer.giving(layer.before(Transpose, source, moved, order=tuple(order.tolist())), shape)


def _gather(layer: Layer) -> Operator:
    require(not layer.options.batchDims, "batch axes are not supported")
    axis, indices = layer.axis(layer.options.axis), layer.integers()
    if indices.ndim:
        return Gather([layer.source], layer.output, axis=axis, indices=indices)
    result = layer.gathered(layer.source, axis, indices[None])
    return layer.giving(result, _without(result.shape, axis))


def _strided_slice(layer: Layer) -> Operator:
    options, source, kept = layer.options, layer.source, []
    bounds = [layer.integers(position) for position in (1, 2, 3)]
    require(
        len(source.shape) <= MAX_RANK
        and all(bound.shape == (len(source.shape),) for bound in bounds)
        and bounds[2].all()
        and not (options.ellipsisMask or options.newAxisMask or options.offset),
        f"TFLM needs a start, an end and a step for each of up to {MAX_RANK} axes",
    )
    for axis, (length, start, end, step) in enumerate(zip(source.shape, *bounds, strict=True)):
        start = None if options.beginMask >> axis & 1 else start
        end = None if options.endMask >> axis & 1 else end
        if options.shrinkAxisMask >> axis & 1:
            require(step > 0, "TFLM cannot drop an axis backwards")
            indices = np.arange(length)[start:][:1]
        else:
            indices = np.arange(length)[start:end:step]
            kept.append(len(indices))
        source = layer.gathered(source, axis, indices)
    return layer.giving(source, kept)


def _slice(layer: Layer) -> Operator:
    source, starts, sizes = layer.source, layer.integers(1), layer.integers(2)
    require(
        starts.shape == sizes.shape == (len(source.shape),),
        "it needs a start and a size for each axis",
    )
    ends = np.where(sizes == -1, source.shape, starts + sizes)
    require(((starts >= 0) & (ends <= source.shape)).all(), "it reaches beyond its input")
    for axis, (start, end) in enumerate(zip(starts, ends, strict=True)):
        source = layer.gathered(source, axis, np.arange(start, end))
    return layer.giving(source)


def _split(layer: Layer) -> Operator:
    """TFLM takes the parts' sizes from the outputs."""
    even = layer.name == "SPLIT"
    source = layer.records.tensor(layer.indices[1 if even else 0])
    axis = layer.axis(layer.integers(0 if even else 2), len(source.shape))
    sizes = [output.shape[axis] for output in layer.outputs]
    require(
        sum(sizes) == source.shape[axis] and not (even and np.ptp(sizes)),
        "its outputs do not add up to its input",
    )
    start = sum(sizes[: layer.outputs.index(layer.output)])
    return layer.giving(layer.gathered(source, axis, start + np.arange(layer.output.shape[axis])))


def _unpack(layer: Layer) -> Operator:
    source, axis = layer.source, layer.axis(layer.options.axis)
    count = len(layer.outputs)
    require(count == layer.options.num == source.shape[axis], "it needs an output for each place")
    result = layer.gathered(source, axis, np.array([layer.outputs.index(layer.output)]))
    return layer.giving(result, _without(source.shape, axis))


def _concatenation(layer: Layer) -> Operator:
    return Concatenation(layer.inputs, layer.output, axis=layer.axis(layer.options.axis))


def _pack(layer: Layer) -> Operator:
    output, axis = layer.output, layer.axis(layer.options.axis, len(layer.output.shape))
    require(layer.options.valuesCount == len(layer.indices), "it miscounts its inputs")

    def part(source: Tensor) -> Tensor:
        return layer.before(Reshape, source, resized(output.shape, axis, 1), output.int8)

    return Concatenation(list(map(part, layer.inputs)), output, axis=axis)


def _pad(layer: Layer) -> Operator:
    inputs = [layer.source, *map(layer.records.tensor, layer.indices[2:])]
    return Pad(inputs, layer.output, amounts=layer.integers())


def _mirror_pad(layer: Layer) -> Operator:
    source, amounts = layer.source, layer.integers()
    require(amounts.shape == (len(source.shape), 2), "it needs two amounts for each axis")
    reflects = layer.options.mode == schema.MirrorPadMode.REFLECT
    for axis, (length, ends) in enumerate(zip(source.shape, amounts, strict=True)):
        require(0 <= min(ends) <= max(ends) <= length - reflects, "it mirrors more than there is")
        indices = np.pad(np.arange(length), ends, "reflect" if reflects else "symmetric")
        source = layer.gathered(source, axis, indices)
    return layer.giving(source)


def _resize(layer: Layer) -> Operator:
    """Like TFLM, it finds the places in float32."""
    source, sizes, options = layer.source, layer.integers(), layer.options
    require(len(source.shape) == 4 and sizes.shape == (2,), "it needs a height and a width")
    check_shape(sizes.tolist())
    for axis, size in enumerate(sizes.tolist(), start=1):
        length, inset = source.shape[axis], int(options.alignCorners and size > 1)
        centres = np.arange(size, dtype=np.float32) + options.halfPixelCenters / 2
        places = centres * (np.float32(length - inset) / np.float32(size - inset))
        places = round_half_away(places) if options.alignCorners else places
        source = layer.gathered(source, axis, places.astype(int).clip(None, length - 1))
    return layer.giving(source)


def _without(shape: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return (*shape[:axis], *shape[axis + 1 :])


READERS: dict[str, Callable[[Layer], Operator]] = {
    "CONCATENATION": _concatenation,
    "EXPAND_DIMS": _expand_dims,
    "GATHER": _gather,
    "MIRROR_PAD": _mirror_pad,
    "PACK": _pack,
    "PAD": _pad,
    "PADV2": _pad,
    "RESHAPE": _reshape,
    "RESIZE_NEAREST_NEIGHBOR": _resize,
    "SLICE": _slice,
    "SPLIT": _split,
    "SPLIT_V": _split,
    "SQUEEZE": _squeeze,
    "STRIDED_SLICE": _strided_slice,
    "TRANSPOSE": _transpose,
    "UNPACK": _unpack,
}
