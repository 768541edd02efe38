"""What a node should answer, worked out on the host without the bundle's C."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from axle_core.arrays import Array
from axle_core.budget import FloatError
from axle_core.bundle import FLOAT_MODEL, TFLITE, Bundle
from axle_core.errors import InputError
from axle_core.outputs import file_sha256
from axle_core.spool import parts
from axle_export.accuracy import float_error
from axle_export.compiler.pruning import kept_channels
from axle_export.graph import Tensor
from axle_export.onnx_import.float_model import FloatModel
from axle_export.onnx_import.layout import channels_first
from axle_export.shortcuts import find_shortcuts
from axle_export.tflite.reader import read_tflite

FRAMES_PER_BATCH = 256


@dataclass(frozen=True)
class Expected:
    """For one frame. Its outputs are the tensors one after another."""

    input_crc: int
    layer_crcs: dict[int | None, set[int]]
    """Of each whole tensor, and of those of its channels that anything reads."""
    outputs: Array
    float_outputs: Array | None


class Reference:
    def __init__(self, bundle: Bundle) -> None:
        self.signal = bundle.signal
        self.graph = read_tflite(bundle.folder / TFLITE)
        self.tflite_sha256 = file_sha256(bundle.folder / TFLITE)
        self.float_model = FloatModel(bundle.folder / FLOAT_MODEL) if bundle.card.budget else None
        self._shortcuts = find_shortcuts(self.graph) if self.signal else None
        self._kept = kept_channels(self.graph)
        self.layers = {op.output.index: op.output for op in self.graph.operators}
        self.output_bytes = sum(tensor.size for tensor in self.graph.outputs)
        input_bytes = sum(tensor.size for tensor in self.graph.inputs)
        if input_bytes != bundle.card.input_bytes or not self._float_model_fits(input_bytes):
            raise InputError(f"{bundle.folder} mixes files of several models. Export it again.")

    def expect(self, frames: Array) -> Iterator[Expected]:
        for part in parts(frames, rows=FRAMES_PER_BATCH):
            batch = frames[part]
            inputs = self.signal.int8_input(batch).reshape(len(batch), -1) if self.signal else batch
            for values in self.graph.trace(_split(inputs, self.graph.inputs), self._shortcuts):
                for index in range(len(values[self.graph.inputs[0]])):
                    yield self._expected(
                        {t: v[index].ravel() for t, v in values.items() if t.data is None}
                    )

    def silence(self) -> Array:
        if self.signal:
            return np.zeros(self.signal.frame_values, np.int16)
        levels = [np.full(t.size, t.int8.zero_point, np.int8) for t in self.graph.inputs]
        return np.concatenate(levels)

    def layer_name(self, index: int) -> str:
        return self.layers[index].title if index in self.layers else f"tensor {index}"

    def dequantize(self, int8_outputs: Array) -> Array:
        pairs = zip(self.graph.outputs, _split(int8_outputs, self.graph.outputs), strict=True)
        return np.hstack([tensor.int8.dequantize(steps) for tensor, steps in pairs])

    def float_error(self, int8_outputs: Array, float_outputs: Array) -> FloatError:
        found, expected = (_split(x, self.graph.outputs) for x in (int8_outputs, float_outputs))
        return float_error(self.graph, found, expected, logits=self.signal is not None)

    def _expected(self, values: dict[Tensor, Array]) -> Expected:
        inputs = np.concatenate([values[tensor] for tensor in self.graph.inputs])
        return Expected(
            zlib.crc32(inputs.data),
            {index: self._crcs(tensor, values[tensor]) for index, tensor in self.layers.items()},
            np.concatenate([values[tensor] for tensor in self.graph.outputs]),
            self._run_float(self.float_model, inputs) if self.float_model else None,
        )

    def _crcs(self, tensor: Tensor, values: Array) -> set[int]:
        crcs = {zlib.crc32(values.data)}
        if (kept := self._kept.get(tensor)) is not None:
            crcs.add(zlib.crc32(values.reshape(-1, tensor.channels)[:, kept].tobytes()))
        return crcs

    def _run_float(self, model: FloatModel, inputs: Array) -> Array:
        real = channels_first(self.graph.inputs[0].int8.dequantize(inputs), model.input_shape)
        return np.concatenate([output.ravel() for output in model.run(real)])

    def _float_model_fits(self, input_bytes: int) -> bool:
        if (model := self.float_model) is None:
            return True
        return bool(np.prod(model.input_shape) == input_bytes) and (
            self._run_float(model, np.zeros(input_bytes, np.int8)).size == self.output_bytes
        )


def _split(rows: Array, tensors: list[Tensor]) -> list[Array]:
    return np.split(rows, np.cumsum([tensor.size for tensor in tensors])[:-1], axis=1)
