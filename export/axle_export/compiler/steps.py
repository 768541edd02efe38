"""The statements of an element-wise loop, in the terms of `runtime/axle_lanes.h`."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from axle_core.arrays import Array
from axle_export.compiler.dead_zone import find_dead_zone
from axle_export.compiler.fusion import Group
from axle_export.compiler.kernel import Constant
from axle_export.compiler.linear_form import VALUES, LinearForm, find_linear_form
from axle_export.fixed_point import Multiplier
from axle_export.graph import INT8_MAX, INT8_MIN, Operator, Tensor
from axle_export.operators import elementwise
from axle_export.operators.elementwise import Add

TABLE_PAYS_FROM = 256  # values in the tensor
# On a Cortex-M4. Whatever else is called takes one.
CYCLES = {
    "load": 1.5,
    "byte_at": 1.5,
    "word_at": 2,
    "lower": 2,
    "higher": 2,
    "scaled": 11,
    "splat": 0,
}


class Step(NamedTuple):
    variable: str
    expression: str
    varies: bool
    """From row to row. If not, it is worked out once for each channel."""
    op: Operator | None


class LookUp(NamedTuple):
    """One that is not written yet, so that what reads it can put its own function in the table."""

    table: Array
    key: str
    lowest: int = INT8_MIN

    def then(self, function: Array) -> "LookUp":
        return self._replace(table=function[self.table - INT8_MIN])


class Steps:
    """Each tensor's value is written when it is first asked for."""

    def __init__(self, name: str, group: Group, producers: Mapping[Tensor, Operator]) -> None:
        self.name, self.group, self.producers = name, group, producers
        self.inputs: list[Tensor] = []
        self.tables: list[Constant] = []
        self._steps: list[Step] = []
        self._known: dict[Tensor, str | LookUp] = {}

    def value(self, tensor: Tensor) -> str:
        if isinstance(known := self._pending(tensor), LookUp):
            known = self._let(self._look_up(known, np.int8), tensor)
            self._known[tensor] = known
        return known

    def ordered(self) -> list[Step]:
        """Loads come first, because all but the first of a burst take one cycle."""
        return sorted(self._steps, key=lambda step: "(from" not in step.expression)

    def cycles(self, varying: bool) -> int:
        code = " ".join(step.expression for step in self._steps if step.varies == varying)
        calls = re.findall(r"axle_(\w+)|(?<=\w) [-+*] (?=[a-z])", code)
        return round(sum(CYCLES.get(call, 1) for call in calls))

    def _pending(self, tensor: Tensor) -> str | LookUp:
        if tensor not in self._known:
            op = self.producers.get(tensor)
            found = self._compute(op) if op and op in self.group else self._load(tensor)
            self._known[tensor] = found if isinstance(found, LookUp) else self._let(found, tensor)
        return self._known[tensor]

    def _let(self, expression: str, tensor: Tensor, titled: bool = True) -> str:
        """A new variable, which varies as `tensor` does."""
        op = self.producers.get(tensor)
        title = op if titled and op in self.group else None
        self._steps.append(Step(f"x{len(self._steps)}", expression, tensor.rows > 1, title))
        return self._steps[-1].variable

    def _load(self, tensor: Tensor) -> str:
        pointer = f"from{len(self.inputs)}"
        self.inputs.append(tensor)
        if tensor.channels == 1:
            return f"axle_splat(*({pointer}++))"
        return f"axle_load({pointer}, {tensor.channels})"

    def _compute(self, op: Operator) -> str | LookUp:
        match op:
            case elementwise.Unary():
                known, function = self._pending(op.inputs[0]), op.run_int8(VALUES).astype(int)
                return (
                    known.then(function) if isinstance(known, LookUp) else LookUp(function, known)
                )
            case elementwise.Minimum():
                return "axle_lower({}, {})".format(*map(self.value, op.inputs))
            case elementwise.Maximum():
                return "axle_higher({}, {})".format(*map(self.value, op.inputs))
            case elementwise.Multiply():
                product = "{} * {}".format(*map(self._centred, op.inputs))
                return finished(rescaled(product, op.multiplier()), op.output, op.limits)
            case Add():
                return self._dead_zone(op) or self._linear_sum(op) or self._plain_sum(op)
        raise NotImplementedError(op.kind)

    def _dead_zone(self, op: Add) -> LookUp | None:
        worthwhile = op.output.size >= TABLE_PAYS_FROM
        zone = find_dead_zone(op, self.producers) if worthwhile else None
        if zone is None or not all(arm in self.group for arm in zone.arms):
            return None
        forms = [form for arm in zone.arms if (form := find_linear_form(arm))]
        if len(forms) < len(zone.arms):
            return None
        heights = []
        for arm, form, bits in zip(zone.arms, forms, zone.bits, strict=True):
            total = self._total(arm, form.moved(-arm.limits[0]))
            heights.append(
                self._let(f"axle_to_unsigned({total}, {form.shift}, {bits})", arm.output)
            )
        return LookUp(zone.table, "{} - {}".format(*heights), 1 - 2 ** zone.bits[1])

    def _linear_sum(self, op: Add) -> str | None:
        if (form := find_linear_form(op)) is None:
            return None
        return _clamped(f"axle_to_int8({self._total(op, form)}, {form.shift})", op.limits)

    def _total(self, op: Add, form: LinearForm) -> str:
        """An input that is the same for all rows, or is in a table, goes first: it comes free."""
        (y, y_gain), (x, x_gain) = sorted(
            zip(op.inputs, form.gains, strict=True),
            key=lambda pair: pair[0].rows > 1 and isinstance(self._pending(pair[0]), str),
        )
        if isinstance(known := self._pending(y), LookUp):
            term = self._look_up(known.then(VALUES * y_gain + form.offset), np.int32)
        else:
            term = _multiply_add(known, y_gain, f"axle_splat({form.offset})")
        return _multiply_add(self.value(x), x_gain, self._let(term, y, titled=False))

    def _plain_sum(self, op: Add) -> str:
        *to_common, to_output = op.multipliers()
        left, right = (
            rescaled(f"{self._centred(tensor)} * {1 << elementwise.SUM_HEADROOM_BITS}", multiplier)
            for tensor, multiplier in zip(op.inputs, to_common, strict=True)
        )
        total = f"{left} {'+-'[op.sign < 0]} {right}"
        return finished(rescaled(total, to_output), op.output, op.limits)

    def _centred(self, tensor: Tensor) -> str:
        return plus(self.value(tensor), -tensor.int8.zero_point)

    def _look_up(self, look_up: LookUp, kind: type[np.integer]) -> str:
        table = Constant(f"{self.name}_table{len(self.tables)}", look_up.table.astype(kind))
        self.tables.append(table)
        function = "axle_byte_at" if kind is np.int8 else "axle_word_at"
        return f"{function}({table.name} + {-look_up.lowest}, {look_up.key})"


def plus(expression: str, number: int) -> str:
    return f"axle_offset({expression}, {number})" if number else expression


def rescaled(expression: str, multiplier: Multiplier) -> str:
    return f"axle_scaled({expression}, {multiplier.mantissa}, {multiplier.shift})"


def finished(steps: str, output: Tensor, limits: tuple[int, int] = (INT8_MIN, INT8_MAX)) -> str:
    return _clamped(f"axle_to_int8({plus(steps, output.int8.zero_point)}, 0)", limits)


def _multiply_add(x: str, gain: int, addend: str) -> str:
    if abs(gain) == 1:
        return f"{addend} {'+-'[gain < 0]} {x}"
    return f"axle_multiply_add({x}, {gain}, {addend})"


def _clamped(expression: str, limits: tuple[int, int]) -> str:
    low, high = limits
    if low > INT8_MIN:
        expression = f"axle_higher({expression}, axle_splat({low}))"
    return f"axle_lower({expression}, axle_splat({high}))" if high < INT8_MAX else expression
