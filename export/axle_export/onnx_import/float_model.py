"""The float reference: an ONNX model on ONNX Runtime."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from axle_core.arrays import Array
from axle_core.errors import InputError
from axle_export.onnx_import.layout import channels_last

MAX_FILE_BYTES = 256 << 20
ONLY_FATAL_LOGS = 4


class FloatModel:
    def __init__(self, path: Path) -> None:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB. Use a smaller model.")
        self.path = path
        try:
            self.proto = onnx.load(path)
            self.input_name, self.input_shape = _pin_batch(path, self.proto.graph)
            self._session = self._open(onnxruntime.SessionOptions())
        except (InputError, OSError):
            raise
        except Exception as error:  # the two libraries' errors share no narrower base
            raise InputError(
                f"{path} is not a valid ONNX model ({error}). Export it again."
            ) from error

    def run(self, inputs: Array) -> list[Array]:
        """From [frames, ...] in the model's own layout to each output, channels last."""
        results = [
            self._session.run(None, {self.input_name: frame[None].astype(np.float32)})
            for frame in inputs
        ]
        return [
            np.stack([channels_last(part) for part in parts])
            for parts in zip(*results, strict=True)
        ]

    def simplified(self) -> onnx.GraphProto:
        """The graph with constants and batch norms folded, and the shape of every tensor."""
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        with tempfile.TemporaryDirectory() as folder:
            options.optimized_model_filepath = str(Path(folder, "simplified.onnx"))
            self._open(options)
            model = onnx.load(options.optimized_model_filepath)
        return onnx.shape_inference.infer_shapes(model).graph

    def _open(self, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
        options.log_severity_level = ONLY_FATAL_LOGS
        options.intra_op_num_threads = 1  # one small frame at a time
        content = self.proto.SerializeToString()
        return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])


def shape_of(value: onnx.ValueInfoProto) -> tuple[int, ...]:
    """A size that is not fixed reads as 0."""
    return tuple(dimension.dim_value for dimension in value.type.tensor_type.shape.dim)


def _pin_batch(path: Path, graph: onnx.GraphProto) -> tuple[str, tuple[int, ...]]:
    """Set the batch to one, so that every shape is known. Returns the input's name and shape."""
    constants = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in constants]
    if len(inputs) != 1 or inputs[0].type.tensor_type.elem_type != onnx.TensorProto.FLOAT:
        raise InputError(f"{path} must have exactly one input, of float32. Export it so.")
    shape = shape_of(inputs[0])
    if not 2 <= len(shape) <= 4 or shape[0] > 1 or 0 in shape[1:]:
        raise InputError(
            f"{path} takes shape {[size or '?' for size in shape]}. Export it for "
            "[batch, channels] and up to two more sizes, all fixed but a batch of 1 or dynamic."
        )
    inputs[0].type.tensor_type.shape.dim[0].dim_value = 1
    graph.ClearField("value_info")
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")
    return inputs[0].name, (1, *shape[1:])
