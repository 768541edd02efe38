"""The float reference: an ONNX model on ONNX Runtime."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from axle_core.arrays import Array
from axle_core.errors import InputError
from axle_core.scratch import scratch_folder
from axle_export.graph import MAX_OPERATORS, MAX_TENSOR_VALUES
from axle_export.onnx_import.layout import channels_last
from axle_export.onnx_import.padding import spell_out_padding

MAX_FILE_BYTES = 256 << 20
MAX_NODES = 8 * MAX_OPERATORS  # before folding, when most are constants and shapes
ONLY_FATAL_LOGS = 4
STANDARD_DOMAINS = ("", "ai.onnx")

UNSOUND_OPTIMIZERS = [
    "EliminateDropout",  # also removes one that is training
    "Pad_Fusion",  # turns zeros before a max pool into its own padding, which is minus infinity
]

onnxruntime.disable_telemetry_events()  # for a program that imported it before axlenode


class FloatModel:
    def __init__(self, path: Path) -> None:
        self.path = path
        _check_size(path, path.stat().st_size)
        with self._blaming_the_file():
            self.proto = onnx.load(path, load_external_data=False)
            _check_graph(path, self.proto.graph)
            onnx.load_external_data_for_model(self.proto, str(path.parent))
            self.input_name, self.input_shape = _pin_batch(path, self.proto.graph)
            spell_out_padding(self.proto.graph, self.opset)
            self._session = self._open(onnxruntime.SessionOptions())

    @property
    def opset(self) -> int:
        standard = (o.version for o in self.proto.opset_import if o.domain in STANDARD_DOMAINS)
        return max(standard, default=0)

    def run(self, inputs: Array) -> list[Array]:
        """From [frames, ...] in the model's own layout to each output, channels last."""
        frames = ({self.input_name: frame[None].astype(np.float32)} for frame in inputs)
        with self._blaming_the_file():
            results = [self._session.run(None, frame) for frame in frames]
        return [
            np.stack([channels_last(part) for part in parts])
            for parts in zip(*results, strict=True)
        ]

    def simplified(self) -> onnx.GraphProto:
        """The graph with constants and batch norms folded, and the shape of every tensor."""
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        with scratch_folder(room=2 * self.proto.ByteSize()) as folder, self._blaming_the_file():
            options.optimized_model_filepath = str(folder / "simplified.onnx")
            self._open(options)
            model = onnx.load(options.optimized_model_filepath)
            return onnx.shape_inference.infer_shapes(model).graph

    @contextmanager
    def _blaming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError):
            raise
        except Exception as error:  # the two libraries' errors share no narrower base
            raise InputError(
                f"{self.path} is not a valid ONNX model ({error}). Export it again."
            ) from error

    def _open(self, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
        options.log_severity_level = ONLY_FATAL_LOGS
        options.intra_op_num_threads = 1  # one small frame at a time
        content = self.proto.SerializeToString()
        return onnxruntime.InferenceSession(
            content,
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=UNSOUND_OPTIMIZERS,
            enable_fallback=False,
        )


def shape_of(value: onnx.ValueInfoProto) -> tuple[int, ...]:
    """A size that is not fixed reads as 0."""
    return tuple(dimension.dim_value for dimension in value.type.tensor_type.shape.dim)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB. Use a smaller model.")


def _check_graph(path: Path, graph: onnx.GraphProto) -> None:
    """Before the weights are read: the dynamo exporter puts them in a file of their own."""
    if len(graph.node) > MAX_NODES:
        raise InputError(f"{path} has over {MAX_OPERATORS} operators. Use a smaller model.")
    _check_size(path, sum(4 * abs(math.prod(tensor.dims)) for tensor in graph.initializer))
    names = [name for node in graph.node for name in (node.name, node.op_type, *node.output)]
    if not all(isinstance(name, str) for name in (*names, *(v.name for v in graph.input))):
        raise ValueError("a name is not UTF-8")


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
    if min(shape[1:]) < 0 or math.prod(shape[1:]) > MAX_TENSOR_VALUES:
        raise InputError(f"{path} must take 1 to {MAX_TENSOR_VALUES} values. Use a smaller input.")
    inputs[0].type.tensor_type.shape.dim[0].dim_value = 1
    graph.ClearField("value_info")
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")
    return inputs[0].name, (1, *shape[1:])
