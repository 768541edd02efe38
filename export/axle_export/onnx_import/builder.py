"""ONNX values as views of the graph's tensors, and the operators that making them takes.

Reshaping or transposing a value only changes its view. Bytes move when an operator needs an order
that the tensor does not have.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from axle_core.arrays import Array
from axle_export.graph import Operator, Tensor, UnsupportedError, check_totals, require
from axle_export.onnx_import.layout import (
    Order,
    Shape,
    as_transposition,
    channels_last,
    channels_last_order,
    in_sequence,
    order_of,
    places_in,
)
from axle_export.operators.layout import (
    MAX_CONCATENATED,
    MAX_RANK,
    Concatenation,
    Gather,
    Reshape,
    Transpose,
    resized,
)


@dataclass(frozen=True, eq=False)
class Value:
    tensor: Tensor
    places: Array
    """In the ONNX value's shape: where in the tensor each element lies."""

    @property
    def shape(self) -> Shape:
        return tuple(self.places.shape)

    @property
    def order(self) -> Order:
        return order_of(self.places) or channels_last_order(self.places.ndim)

    def viewed(self, places: Array) -> "Value":
        return Value(self.tensor, places)


class Builder:
    def __init__(self) -> None:
        self.operators: list[Operator] = []
        self.layer = ""
        """The name under which new tensors go."""
        self._values = 0
        self._rearranged: dict[tuple[Tensor, Shape, Order | None], Tensor] = {}

    def add(
        self, kind: type[Operator], inputs: list[Tensor], shape: Shape, **settings: Any
    ) -> Tensor:
        output = Tensor(f"{self.layer}/{kind.__name__.lower()}{len(self.operators)}", shape)
        self._values += output.size
        check_totals(len(self.operators) + 1, self._values)
        self.operators.append(kind(inputs, output, **settings))
        return output

    def constant(self, data: Array | float) -> Value:
        data = np.asarray(data, np.float32)
        require(np.isfinite(data).all(), "its constants must be finite")
        tensor = Tensor(f"{self.layer}/operand", data.shape, data=data)
        return Value(tensor, np.arange(data.size).reshape(data.shape))

    def arranged(self, tensor: Tensor, places: Array) -> Tensor:
        """A tensor in the shape of `places`, with the values that `tensor` has there."""
        if tensor.data is not None:
            return Tensor(tensor.name, places.shape, data=tensor.data.ravel()[places])
        for axis, size in enumerate(places.shape if places.size > tensor.size else ()):
            if size > 1 and (places == (first := places.take([0], axis))).all():
                once, indices = self.arranged(tensor, first), np.zeros(size, int)
                return self.add(Gather, [once], places.shape, axis=axis, indices=indices)
        require(places.size == tensor.size, "its input is repeated in a way that is not supported")
        if not in_sequence(places):
            if (found := as_transposition(places)) is None:
                raise UnsupportedError("its input is reshaped in a way that is not supported")
            shape, order = found
            moved = tuple(shape[axis] for axis in order)
            tensor = self._rearrange(self._rearrange(tensor, shape), moved, order)
        return self._rearrange(tensor, places.shape)

    def channels_last(self, value: Value) -> Tensor:
        _check_rank(value)
        return self.arranged(value.tensor, channels_last(value.places))

    def stored(self, value: Value, order: Order) -> Tensor:
        """With its axes in `order`. Three axes get a fourth in front, as a 1-D feature map has."""
        _check_rank(value)
        places = np.atleast_1d(value.places.transpose(order))
        return self.arranged(value.tensor, places[None] if places.ndim == 3 else places)

    def gathered(self, value: Value, axis: int, indices: Array) -> Value:
        if len(indices) == value.shape[axis] and in_sequence(indices):
            return value
        order = value.order
        source = self.stored(value, order)
        along = _stored_axis(source, order, axis)
        shape = resized(source.shape, along, len(indices))
        output = self.add(Gather, [source], shape, axis=along, indices=indices)
        return Value(output, places_in(resized(value.shape, axis, len(indices)), order))

    def joined(self, values: list[Value], axis: int) -> Value:
        while len(values) > MAX_CONCATENATED:
            values = [self.joined(values[:MAX_CONCATENATED], axis), *values[MAX_CONCATENATED:]]
        if len(values) == 1:
            return values[0]
        size = sum(value.shape[axis] for value in values)
        order = max(values, key=lambda value: (value.tensor.data is None, value.places.size)).order
        parts = [self.stored(value, order) for value in values]
        along = _stored_axis(parts[0], order, axis)
        output = self.add(Concatenation, parts, resized(parts[0].shape, along, size), axis=along)
        return Value(output, places_in(resized(values[0].shape, axis, size), order))

    def _rearrange(self, tensor: Tensor, shape: Shape, order: Order | None = None) -> Tensor:
        if order is None and shape == tensor.shape:
            return tensor
        if (key := (tensor, shape, order)) not in self._rearranged:
            self._rearranged[key] = (
                self.add(Transpose, [tensor], shape, order=order)
                if order
                else self.add(Reshape, [tensor], shape)
            )
        return self._rearranged[key]


def _stored_axis(tensor: Tensor, order: Order, axis: int) -> int:
    return order.index(axis) + len(tensor.shape) - len(order)


def _check_rank(value: Value) -> None:
    require(len(value.shape) <= MAX_RANK, f"it works on more than {MAX_RANK} axes")
