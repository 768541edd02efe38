"""One operator of a `.tflite`, as a reader sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from axle_core.arrays import Array
from axle_export.graph import Operator, Quantization, Tensor, require
from axle_export.operators.convolution import Axis
from axle_export.operators.layout import Gather, Reshape, resized
from axle_export.tflite.records import ABSENT, Records


@dataclass
class Layer:
    """One with several outputs is read once for each."""

    records: Records
    name: str
    kind: type[Operator]
    indices: list[int]
    outputs: list[Tensor]
    output: Tensor
    options: Any
    earlier: list[Operator] = field(default_factory=list)
    """For a layer that takes several of the graph's operators: all but the last."""

    @property
    def source(self) -> Tensor:
        return self.records.tensor(self.indices[0])

    @property
    def inputs(self) -> list[Tensor]:
        return [self.records.tensor(index) for index in self.indices]

    def before(
        self,
        kind: type[Operator],
        source: Tensor,
        shape: tuple[int, ...],
        scale: Quantization | None = None,
        **settings: Any,
    ) -> Tensor:
        """The result of an earlier step, by default on its input's scale."""
        result = self.records.part(self.output, shape, scale or source.int8)
        self.earlier.append(kind([source], result, **settings))
        return result

    def gathered(self, source: Tensor, axis: int, indices: Array) -> Tensor:
        if np.array_equal(indices, np.arange(source.shape[axis])):
            return source
        shape = resized(source.shape, axis, len(indices))
        return self.before(Gather, source, shape, axis=axis, indices=indices)

    def giving(self, result: Tensor, shape: Sequence[int] | None = None) -> Operator:
        """The last step, for a `result` that holds the output's bytes. It takes no time."""
        shape = result.shape if shape is None else tuple(shape)
        require(shape == self.output.shape, "its axes and sizes do not fit its output's shape")
        return Reshape([result], self.output)

    def integers(self, position: int = 1) -> Array:
        return self.records.constant(self.indices[position], "INT32").astype(np.int64)

    def axis(self, number: int | Array, rank: int | None = None) -> int:
        require(np.size(number) == 1 >= np.ndim(number), "it needs one axis")
        number, rank = np.asarray(number).item(), len(self.source.shape) if rank is None else rank
        require(-rank <= number < rank, f"its input has no axis {number}")
        return int(number % rank)

    def window(self, kernel: Sequence[int], transposed: bool = False) -> dict[str, Any]:
        """A transposed convolution's is that of the convolution from its output to its input."""
        options, ends = self.options, (self.source.shape, self.output.shape)
        shape, result = ends[::-1] if transposed else ends
        require(len(shape) == 4, "it must work on four axes")
        require(options.padding in (schema.Padding.SAME, schema.Padding.VALID), "unknown padding")
        strides = (options.strideH, options.strideW)
        require(min(strides) > 0, "its stride must be positive")
        dilations = [getattr(options, f"dilation{side}Factor", 1) for side in "HW"]
        axes = list(map(Axis, shape[1:3], kernel, strides, dilations))
        if options.padding == schema.Padding.SAME:
            axes = [axis.padded_same() for axis in axes]
        require(
            result[:-1] == (1, *(axis.outputs for axis in axes)),
            "its output must be a batch of one, of the size that its kernel and padding give",
        )
        return dict(zip(("height", "width"), axes, strict=True))

    def weights(self, rank: int, by_output: int = 0) -> dict[str, Any]:
        """With the output channels moved to the front, from the axis `by_output`."""
        records, index = self.records, self.indices[1]
        weights = records.constant(index, "INT8")
        require(weights.ndim == rank, f"its weights must have {rank} axes")
        weights = np.ascontiguousarray(weights.swapaxes(0, by_output))
        scales, zero_points = records.scales(index)
        require(not zero_points.any(), "its weights' zero point must be 0")
        axis = records.records[index].quantization.quantizedDimension
        require(
            len(scales) == 1 or (axis, len(scales)) == (by_output, len(weights)),
            "its weights need one scale, or one for each output channel",
        )
        bias = np.zeros(len(weights), np.int32)
        if self.bias_index != ABSENT:
            bias = records.constant(self.bias_index, "INT32").ravel()
        return {"weights": weights, "weight_scales": scales, "bias": bias}

    @property
    def bias_index(self) -> int:
        return self.indices[2] if len(self.indices) > 2 else ABSENT
