"""One ONNX node, as a converter sees it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx.helper import get_attribute_value

from axle_core.arrays import Array
from axle_export.graph import require
from axle_export.onnx_import.builder import Builder, Value


class UnknownInputError(Exception):
    """An earlier layer was refused, and the shape of its result is not known."""


@dataclass
class Node:
    proto: onnx.NodeProto
    builder: Builder
    constants: Mapping[str, Array]
    values: Mapping[str, Value]
    opset: int

    def attribute(self, name: str, default: Any = None) -> Any:
        return attribute(self.proto, name, default)

    def flag(self, name: str, default: bool = False) -> bool:
        """Runtimes disagree on what other values mean."""
        require((value := self.attribute(name, default)) in (0, 1), f"its {name} must be 0 or 1")
        return bool(value)

    def input(self, position: int) -> Value:
        if (name := self.proto.input[position]) in self.constants:
            return self.builder.constant(self.constants[name])
        if name not in self.values:
            raise UnknownInputError
        return self.values[name]

    @property
    def inputs(self) -> list[Value]:
        return [self.input(position) for position in range(len(self.proto.input))]

    @property
    def source(self) -> Value:
        require(self.proto.input[0] not in self.constants, "its first input is a constant")
        return self.input(0)

    def constant(self, position: int, default: Any = None, once: str = "") -> Array:
        """`once` names the attribute that held this input in older operator sets."""
        name = self.proto.input[position] if position < len(self.proto.input) else ""
        if not name and (given := self.attribute(once, default)) is not None:
            return np.asarray(given)
        require(name in self.constants, f"its input {position} must be a constant")
        return self.constants[name]

    def weights(self, position: int, default: Any = None) -> Array:
        weights = self.constant(position, default)
        require(weights.size and np.isfinite(weights).all(), "its weights must be finite")
        return weights

    def axis(self, number: int) -> int:
        rank = len(self.input(0).shape)
        require(-rank <= number < rank, f"its input has no axis {number}")
        return int(number % rank)


Converter = Callable[[Node], Value | list[Value]]


def attribute(proto: onnx.NodeProto, name: str, default: Any = None) -> Any:
    return next((get_attribute_value(a) for a in proto.attribute if a.name == name), default)
