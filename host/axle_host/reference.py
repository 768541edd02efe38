"""What a node should answer, worked out on the host without the bundle's C."""

import numpy as np

from axle_core.arrays import Array
from axle_core.budget import FloatError
from axle_core.bundle import FLOAT_MODEL, TFLITE, Bundle
from axle_core.errors import InputError
from axle_core.outputs import file_sha256
from axle_export.accuracy import float_error
from axle_export.graph import Tensor
from axle_export.onnx_import.float_model import FloatModel
from axle_export.onnx_import.layout import channels_first
from axle_export.tflite.reader import read_tflite


class Reference:
    """Inputs and outputs are int8 [frames, bytes]: each frame's tensors, one after another."""

    def __init__(self, bundle: Bundle) -> None:
        self.signal = bundle.signal
        self.graph = read_tflite(bundle.folder / TFLITE)
        self.tflite_sha256 = file_sha256(bundle.folder / TFLITE)
        self.float_model = FloatModel(bundle.folder / FLOAT_MODEL) if bundle.card.budget else None
        self.output_bytes = sum(tensor.size for tensor in self.graph.outputs)
        if sum(tensor.size for tensor in self.graph.inputs) != bundle.card.input_bytes:
            raise InputError(f"{bundle.folder / TFLITE} is not this bundle's. Export it again.")

    def inputs(self, frames: Array) -> Array:
        return self.signal.front_end(frames).reshape(len(frames), -1) if self.signal else frames

    def int8_outputs(self, inputs: Array) -> Array:
        outputs = self.graph.run(_split(inputs, self.graph.inputs))
        return np.hstack([output.reshape(len(inputs), -1) for output in outputs])

    def float_outputs(self, inputs: Array) -> Array:
        assert self.float_model is not None
        real = self.graph.inputs[0].int8.dequantize(inputs)
        outputs = self.float_model.run(channels_first(real, self.float_model.input_shape))
        return np.hstack([output.reshape(len(inputs), -1) for output in outputs])

    def float_error(self, int8_outputs: Array, float_outputs: Array) -> FloatError:
        found, expected = (_split(x, self.graph.outputs) for x in (int8_outputs, float_outputs))
        return float_error(self.graph, found, expected, logits=self.signal is not None)


def _split(rows: Array, tensors: list[Tensor]) -> list[Array]:
    return np.split(rows, np.cumsum([tensor.size for tensor in tensors])[:-1], axis=1)
