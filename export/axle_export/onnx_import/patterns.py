"""Replace what exporters spell with several nodes by the one node that it means."""

import math
from collections.abc import Mapping

import onnx
from onnx.helper import make_node

from axle_core.arrays import Array
from axle_export.onnx_import.node import attribute

NEVER_NEGATIVE = {"Abs", "HardSigmoid", "Relu", "Sigmoid", "Softmax"}
SIGN_OF_ALL_INPUTS = {"Add", "Concat", "Div", "Max", "Min", "Mul"}
SIGN_OF_FIRST_INPUT = {
    *("AveragePool", "GlobalAveragePool", "GlobalMaxPool", "MaxPool"),
    *("ReduceMax", "ReduceMean", "ReduceSum"),
    *("Expand", "Flatten", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"),
}


def recognised(graph: onnx.GraphProto, constants: Mapping[str, Array]) -> list[onnx.NodeProto]:
    """The graph's nodes with the patterns replaced, and without those that nothing then reads."""
    matcher = _Matcher(graph, constants)
    needed, kept = {output.name for output in graph.output}, []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            kept.append(matcher.replacement(node) or node)
            needed.update(filter(None, kept[-1].input))
    return kept[::-1]


class _Matcher:
    def __init__(self, graph: onnx.GraphProto, constants: Mapping[str, Array]) -> None:
        self.constants = constants
        self.makers = {name: node for node in graph.node for name in node.output}
        self.never_negative = {name for name, data in constants.items() if (data >= 0).all()}
        for node in graph.node:
            known = [name in self.never_negative for name in node.input]
            if (
                node.op_type in NEVER_NEGATIVE
                or (node.op_type in SIGN_OF_ALL_INPUTS and all(known))
                or (node.op_type in SIGN_OF_FIRST_INPUT and known[0])
            ):
                self.never_negative.update(node.output)

    def replacement(self, node: onnx.NodeProto) -> onnx.NodeProto | None:
        if node.op_type != "Mul":
            return None
        for left, right in (node.input, node.input[::-1]):
            if self.is_hard_gate(left, right):
                return make_node("HardSwish", [left], node.output, node.name)
            if operands := self.soft_threshold(left, right):
                return make_node("SoftThreshold", operands, node.output, node.name)
        return None

    def inputs(self, name: str, op_type: str) -> list[str]:
        """Of the node that computes `name`, if it is of that type."""
        node = self.makers.get(name)
        return list(node.input) if node and node.op_type == op_type else []

    def is_hard_gate(self, x: str, gate: str) -> bool:
        return (
            self.inputs(gate, "HardSigmoid") == [x]
            and math.isclose(attribute(self.makers[gate], "alpha", 0.2), 1 / 6, rel_tol=1e-6)
            and attribute(self.makers[gate], "beta", 0.5) == 0.5
        )

    def soft_threshold(self, sign: str, magnitude: str) -> list[str] | None:
        """x and t of sign(x) * relu(|x| - t). Under a negative t it would be another function."""
        match self.inputs(sign, "Sign"), self.inputs(self.rectified(magnitude), "Sub"):
            case [x], [size, threshold] if self.inputs(size, "Abs") == [x]:
                return [x, threshold] if threshold in self.never_negative else None
        return None

    def rectified(self, name: str) -> str:
        """u, if `name` is relu(u), max(u, 0) or clamp(u, min=0)."""
        for pair in (self.inputs(name, "Max"), self.inputs(name, "Max")[::-1]):
            if len(pair) == 2 and self.is_zero(pair[1]):
                return pair[0]
        match self.inputs(name, "Clip"):
            case [u, low] | [u, low, ""] if self.is_zero(low):
                return u
        return "".join(self.inputs(name, "Relu"))

    def is_zero(self, name: str) -> bool:
        if name in self.constants:
            return not self.constants[name].any()
        return len(set(self.inputs(name, "Sub"))) == 1
