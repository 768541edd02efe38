"""The tables of a `.tflite`, and checked access to its tensors."""

import math
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from axle_core.arrays import Array
from axle_export.graph import (
    INT8_MAX,
    INT8_MIN,
    MAX_OPERATORS,
    Quantization,
    Tensor,
    UnsupportedError,
    check_shape,
    check_totals,
    require,
)
from axle_export.tflite.builtins import SCHEMA_VERSION, Builtin

MAX_TENSORS = 4 * MAX_OPERATORS
MAX_AXES = 5  # of any kernel of TFLM's that we use
ABSENT = -1
PLAIN_TYPES = ("BOOL", "FLOAT16", "FLOAT32", "INT8", "INT16", "INT32", "INT64", "UINT8")


def names_of(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if name[0].isupper()}


OPERATOR_NAMES = names_of(schema.BuiltinOperator)
OPTIONS_NAMES = names_of(schema.BuiltinOptions)
TYPE_NAMES = names_of(schema.TensorType)


class Records:
    """Damage shows as whatever Python raises."""

    def __init__(self, content: bytes) -> None:
        root = schema.Model.GetRootAs(content, 0)
        require(root.Version() == SCHEMA_VERSION, f"schema version {root.Version()} is not known")
        require(
            root.SubgraphsLength() == 1,
            "it must be one subgraph; unroll any loop, as unroll=True does an RNN",
        )
        # Unpacking is slow, so the counts come first.
        check_totals(max(root.Subgraphs(0).OperatorsLength(), root.OperatorCodesLength()), 0)
        tables = (root.BuffersLength(), root.MetadataLength(), root.SignatureDefsLength())
        require(
            max(root.Subgraphs(0).TensorsLength(), *tables) <= MAX_TENSORS,
            f"it has over {MAX_TENSORS} tensors",
        )
        self.model = schema.ModelT.InitFromObj(root)
        self.subgraph = self.model.subgraphs[0]
        self.records = dict(enumerate(self.subgraph.tensors))  # a list would take index -1
        self.tensors: dict[int, Tensor] = {}
        self._parts = self._part_values = 0

    def operator_name(self, record: Any) -> str:
        code = self.model.operatorCodes[record.opcodeIndex]
        number = max(code.builtinCode, code.deprecatedBuiltinCode)
        if number == schema.BuiltinOperator.CUSTOM and code.customCode:
            return f"custom {code.customCode.decode(errors='replace')}"
        return OPERATOR_NAMES.get(number, f"operator {number}")

    def options(self, record: Any, builtin: Builtin) -> Any:
        """The operator's options, or the defaults if it has none."""
        require(record.customOptions is None, "it has custom options")
        if builtin.options is None:
            return None
        require(
            OPTIONS_NAMES[record.builtinOptionsType] in (builtin.options, "NONE"),
            "it has the options of another operator",
        )
        return record.builtinOptions or _zeroed(getattr(schema, builtin.options + "T")())

    def check_all_tensors(self) -> None:
        """TFLM sets up every tensor, even one that nothing reads."""
        for index in self.records:
            name = self.type(index)
            require(name in PLAIN_TYPES, f"{self.name(index)} is {name.lower()}")
            check_shape([size or 1 for size in self.shape(index)])
            self.data(index, name)

    def tensor(self, index: int) -> Tensor:
        if index not in self.tensors:
            data = self.data(index, "INT8")
            scales, zero_points = self.scales(index)
            require(len(scales) == 1, f"{self.name(index)} has a scale for each channel")
            quantization = Quantization(float(scales[0]), int(zero_points[0]))
            self.tensors[index] = Tensor(
                self.name(index), self.shape(index), quantization, data, int(index)
            )
        return self.tensors[index]

    def part(self, whole: Tensor, shape: tuple[int, ...], quantization: Quantization) -> Tensor:
        """A step on the way to `whole`. It is numbered after the file's own tensors."""
        index = len(self.records) + self._parts
        self._parts, self._part_values = self._parts + 1, self._part_values + math.prod(shape)
        check_totals(self._parts, self._part_values)
        return Tensor(f"{whole.name}/{index}", shape, quantization, index=index)

    def repeated(self, constant: Tensor, shape: tuple[int, ...], stored: tuple[int, ...]) -> Tensor:
        assert constant.data is not None
        result = self.part(constant, stored, constant.int8)
        result.data = np.broadcast_to(constant.data, shape).copy().reshape(stored)
        return result

    def constant(self, index: int, type_name: str) -> Array:
        data = self.data(index, type_name)
        if data is None:
            raise UnsupportedError(f"{self.name(index)} must be a constant")
        return data

    def data(self, index: int, type_name: str) -> Array | None:
        record = self.records[index]
        require(
            self.type(index) == type_name,
            f"{self.name(index)} is {self.type(index).lower()}, not {type_name.lower()}",
        )
        require(not record.sparsity and not record.isVariable, "sparse or variable tensors")
        buffer = self.model.buffers[record.buffer]
        require(
            buffer.offset <= 1 and not record.externalBuffer,
            f"the data of {self.name(index)} lie outside the flatbuffer, where TFLM does not look",
        )
        content, shape = buffer.data, self.shape(index)
        if content is None or not len(content):
            return None
        check_shape(shape)
        require(
            len(content) == math.prod(shape) * np.dtype(type_name.lower()).itemsize,
            f"the data of {self.name(index)} do not fit its shape",
        )
        return np.frombuffer(content, type_name.lower()).reshape(shape)

    def has_scale(self, index: int) -> bool:
        record = self.records[index].quantization
        fields = (record.scale, record.zeroPoint) if record else (None,)
        return all(field is not None and len(field) for field in fields)

    def scales(self, index: int) -> tuple[Array, Array]:
        record = self.records[index].quantization
        require(self.has_scale(index), f"{self.name(index)} has no scale")
        require(not record.detailsType, f"{self.name(index)} has a custom or blockwise scale")
        scales, zero_points = np.array(record.scale, np.float32), np.array(record.zeroPoint)
        require(
            ((scales > 1e-30) & (scales < 1e30)).all()
            and ((zero_points >= INT8_MIN) & (zero_points <= INT8_MAX)).all(),
            f"{self.name(index)} has a scale or zero point out of range",
        )
        return scales, zero_points

    def shape(self, index: int) -> tuple[int, ...]:
        shape = self.records[index].shape
        if shape is None:
            return ()
        require(len(shape) <= MAX_AXES, f"{self.name(index)} has over {MAX_AXES} axes")
        return tuple(int(size) for size in shape)

    def open_axes(self, index: int) -> list[int]:
        signature = self.records[index].shapeSignature
        return [] if signature is None else np.flatnonzero(np.equal(signature, -1)).tolist()

    def type(self, index: int) -> str:
        return TYPE_NAMES[self.records[index].type]

    def name(self, index: int) -> str:
        name: bytes | None = self.records[index].name
        return name.decode(errors="replace") if name else f"tensor {index}"


def _zeroed(options: Any) -> Any:
    """Without a table of options TFLM takes zeros, which are not always the schema's defaults."""
    vars(options).update({key: 0 for key, value in vars(options).items() if value})
    if isinstance(options, schema.MirrorPadOptionsT):  # TFLM numbers its modes from 1
        options.mode = schema.MirrorPadMode.SYMMETRIC
    return options
