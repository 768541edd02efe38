"""Universal File Format. Each data set 58, in text or binary, is one function."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pyuff import UFF

from axle_core.columns import RATE_UNITS, TIME_UNITS, Column, plain_unit
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.readers.base import Table, check_whole_size

FUNCTION = 58
GENERAL, TIME_RESPONSE = 0, 1  # function types
TIME, FREQUENCY = 17, 18  # abscissa types
DIRECTIONS = {1: "x", 2: "y", 3: "z"}
NAME_FORMS = (
    "{rsp_ent_name}",
    "{rsp_ent_name} {direction}",
    "{rsp_node} {direction}",
    "{ordinate_axis_lab}",
    "{id1}",
)


def tables(path: Path, _stack: ExitStack) -> list[Table]:
    check_whole_size(path, path.stat().st_size)
    file = UFF(str(path))
    numbers = [number for number, kind in enumerate(file.get_set_types()) if kind == FUNCTION]
    if not numbers:
        raise InputError(f"{path} has no data set 58. Export the time histories as UFF 58.")
    functions = [file.read_sets(number) for number in numbers]
    return list(map(_table, functions, _names(functions)))


def _table(function: dict[str, Any], name: str) -> Table:
    values = function["data"][: function["num_pts"]]
    axis_unit = plain_unit(function["abscissa_axis_units_lab"])
    if (
        function["func_type"] not in (GENERAL, TIME_RESPONSE)
        or function["abscissa_spec_data_type"] == FREQUENCY
        or axis_unit in RATE_UNITS
    ):
        return Table.of_vectors([Column.parse("frequency")], [values], Hints())
    if axis_unit in ("", "none") and (
        function["abscissa_spec_data_type"] == TIME or function["func_type"] == TIME_RESPONSE
    ):
        axis_unit = "s"
    column = Column.parse(_with_axis(function, name), function["ordinate_axis_units_lab"])
    if not function["abscissa_spacing"]:
        clock = Column.parse("time", axis_unit)
        return Table.of_vectors([clock, column], [function["x"], values], Hints())
    step_s = function["abscissa_inc"] * TIME_UNITS.get(axis_unit, 0)
    return Table.of_vectors([column], [values], Hints(rate_hz=1 / step_s if step_s else None))


def _with_axis(function: dict[str, Any], name: str) -> str:
    """A lateral function must not pass for a vertical one. Many programs write x for no axis."""
    lateral = DIRECTIONS.get(abs(function["rsp_dir"])) == "y"
    return f"{name} y" if lateral and not name.lower().endswith("y") else name


def _names(functions: list[dict[str, Any]]) -> list[str]:
    """Programs fill in different labels, so take the first kind that tells all functions apart."""
    for form in NAME_FORMS:
        names = [
            form.format(direction=DIRECTIONS.get(abs(function["rsp_dir"]), "NONE"), **function)
            for function in functions
        ]
        if len(set(names)) == len(names) and all(n.strip() and "NONE" not in n for n in names):
            return names
    return [str(place) for place in range(len(functions))]
