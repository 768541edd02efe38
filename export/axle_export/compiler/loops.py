"""One C loop for a group of element-wise operators, which may end in a mean.

Channels are the outer loop, so that per-channel operands and a mean's sum stay in registers.
"""

import numpy as np

from axle_core.arrays import Array
from axle_export.compiler.fusion import Group
from axle_export.compiler.kernel import Constant, Kernel, render
from axle_export.compiler.linear_form import VALUES, LinearForm, find_linear_form
from axle_export.fixed_point import Multiplier
from axle_export.graph import INT8_MAX, INT8_MIN, Operator, Rescaling, Tensor
from axle_export.operators import elementwise
from axle_export.operators.mean import Mean

UNROLLED_OPERATORS = 16  # in one pass of the inner loop, which must fit a 1 KiB cache
MAX_UNROLL = 8


def lower_loop(name: str, group: Group) -> Kernel:
    last = group[-1]
    mean = last if isinstance(last, Mean) else None
    looped_over = last.inputs[0] if mean else last.output
    computed = {op.output for op in group}
    inputs = list(dict.fromkeys(t for op in group for t in op.inputs if t not in computed))

    writer = _Expressions(name, {tensor: f"x{index}" for index, tensor in enumerate(inputs)})
    steps = [(op, *writer.compute(op)) for op in group if op is not mean]
    if mean:
        centred = _plus("sum", -looped_over.rows * looped_over.int8.zero_point)
        result = _finish(_rescaled(centred, mean.multiplier()), mean)
    else:
        result = writer.variables[last.output]
    most = min(MAX_UNROLL, max(1, UNROLLED_OPERATORS // len(group)))
    definition = render(
        "loop.c",
        name=name,
        inputs=inputs,
        rows=looped_over.rows,
        channels=looped_over.channels,
        unroll=max(n for n in range(1, most + 1) if looped_over.rows % n == 0),
        steps=steps,
        summed=mean and writer.variables[looped_over],
        result=result,
    )
    return Kernel(
        name,
        inputs,
        last.output,
        definition,
        constants=writer.tables,
        in_place=not mean,  # a mean's first result would overwrite what its later channels read
        runtime=["axle_arithmetic.h"],
    )


class _Expressions:
    """C expressions for the operators of one loop."""

    def __init__(self, name: str, variables: dict[Tensor, str]) -> None:
        self.name, self.variables = name, variables
        self.tables: list[Constant] = []

    def compute(self, op: Operator) -> tuple[str, str]:
        """A new variable for the operator's output, and its value."""
        expression = self.expression(op, [self.variables[tensor] for tensor in op.inputs])
        self.variables[op.output] = f"x{len(self.variables)}"
        return self.variables[op.output], expression

    def expression(self, op: Operator, operands: list[str]) -> str:
        centred = [_plus(x, -t.int8.zero_point) for x, t in zip(operands, op.inputs, strict=True)]
        match op:
            case elementwise.Unary():
                return self.look_up(op.run_int8(VALUES).astype(np.int8), operands[0])
            case elementwise.Minimum() | elementwise.Maximum():
                return f"axle_{op.kind.lower()}({operands[0]}, {operands[1]})"
            case elementwise.Multiply():
                return _finish(_rescaled("({}) * ({})".format(*centred), op.multiplier()), op)
            case elementwise.Add() if form := find_linear_form(op):
                return self.linear(op, form, *(operands[::-1] if form.swapped else operands))
            case elementwise.Add():
                *to_common, to_output = op.multipliers()
                left, right = (
                    _rescaled(f"({x}) * (1 << {elementwise.SUM_HEADROOM_BITS})", multiplier)
                    for x, multiplier in zip(centred, to_common, strict=True)
                )
                return _finish(_rescaled(f"{left} {'+-'[op.sign < 0]} {right}", to_output), op)
        raise NotImplementedError(op.kind)

    def linear(self, op: elementwise.Add, form: LinearForm, x: str, y: str) -> str:
        if form.table is None:
            term = _plus(f"{y} * {form.other_gain}", form.offset)
        else:
            term = self.look_up(form.table.astype(np.int32), y)
        return _clamped(f"({x} * {form.gain} + ({term})) >> {form.shift}", op)

    def look_up(self, table: Array, index: str) -> str:
        by_byte = np.roll(table, INT8_MIN)  # an unsigned index saves an addition
        self.tables.append(Constant(f"{self.name}_table{len(self.tables)}", by_byte))
        return f"{self.tables[-1].name}[(uint8_t){index}]"


def _plus(expression: str, number: int) -> str:
    return f"{expression} {'+-'[number < 0]} {abs(number)}" if number else expression


def _rescaled(expression: str, multiplier: Multiplier) -> str:
    return f"axle_rescale({expression}, {multiplier.mantissa}, {multiplier.shift})"


def _finish(expression: str, op: Rescaling) -> str:
    return _clamped(f"axle_add({expression}, {op.output.int8.zero_point})", op)


def _clamped(expression: str, op: Rescaling) -> str:
    low, high = op.limits
    expression = f"axle_saturate({expression})"
    if low > INT8_MIN:
        expression = f"axle_maximum({expression}, {low})"
    return f"axle_minimum({expression}, {high})" if high < INT8_MAX else expression
