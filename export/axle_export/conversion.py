"""From a model of any kind to an int8 `.tflite` that has been checked against it."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from axle_core import bundle, model
from axle_core.arrays import Array, load_array
from axle_core.budget import Budget, FloatError
from axle_core.errors import CheckError, InputError
from axle_core.front_end import STEPS_PER_UNIT
from axle_core.model import Model, ModelCard
from axle_export.accuracy import drowned_output, float_error, layer_errors
from axle_export.graph import INT8_MAX, INT8_MIN, Graph, Quantization
from axle_export.onnx_import.float_model import FloatModel
from axle_export.onnx_import.layout import channels_last
from axle_export.onnx_import.reader import read_onnx
from axle_export.quantize import quantize
from axle_export.tflite.reader import load_tflite, parse_tflite
from axle_export.tflite.writer import write_tflite

MIN_CALIBRATION_FRAMES = 8
TENSOR_FRAMES = 16
FRONT_END_INPUT = Quantization(1 / STEPS_PER_UNIT, 0)
FLOAT_TOLERANCE = 1e-3  # of an output's largest value, between two float implementations


@dataclass(frozen=True)
class Converted:
    """A model as an int8 `.tflite`, with frames to check a node with."""

    tflite: bytes
    frames: Array | None = None
    """None for a model that comes with no data."""
    float_model: FloatModel | None = None
    model_card: ModelCard | None = None
    error: FloatError | None = None
    layer_errors: dict[str, float] = field(default_factory=dict)


def trained_tflite(trained: Model) -> bytes:
    """The one in its folder, so that a node computes what `evaluate` scored. Or else a new one."""
    if (stored := trained.folder / bundle.TFLITE).exists():
        return load_tflite(stored)
    network = FloatModel(trained.network_path)
    calibration = trained.card.signal.float_input(trained.frames(model.CALIBRATION_FRAMES))
    _check_calibration(network, calibration, trained.folder / model.CALIBRATION_FRAMES)
    return write_tflite(quantize(read_onnx(network), [channels_last(calibration)], FRONT_END_INPUT))


def convert(source: Path, calibration: Path | None) -> Converted:
    suffix = "" if source.is_dir() else source.suffix.lower()
    if suffix == ".onnx":
        if calibration is None:
            raise InputError(f"{source} needs real inputs to set its ranges. Give --calibration.")
        return _from_onnx(source, calibration)
    if calibration is not None:
        raise InputError(f"Only an .onnx file takes --calibration. Leave it out for {source}.")
    if source.is_dir():
        return _from_trained(Model.open(source))
    if suffix == ".tflite":
        return Converted(load_tflite(source))
    raise InputError(f"{source} is no model. Give a trained folder, an .onnx or a .tflite file.")


def _from_trained(trained: Model) -> Converted:
    signal, frames = trained.card.signal, trained.frames(model.CHECK_FRAMES)
    network, tflite = FloatModel(trained.network_path), trained_tflite(trained)
    exact, graph = read_onnx(network), parse_tflite(tflite, str(trained.folder / bundle.TFLITE))
    if graph.sizes != exact.sizes:
        raise InputError(f"{trained.folder} mixes files of several models. Restore it.")
    error, by_layer = _check(network, exact, graph, signal.float_input(frames), logits=True)
    return Converted(tflite, frames, network, trained.card, error, by_layer)


def _from_onnx(source: Path, calibration: Path) -> Converted:
    network, inputs = FloatModel(source), load_array(calibration).astype(np.float32)
    _check_calibration(network, inputs, calibration)
    exact = read_onnx(network)
    graph = quantize(exact, [channels_last(inputs)])
    error, by_layer = _check(network, exact, graph, inputs, logits=False)
    spread = inputs[:: -(-len(inputs) // TENSOR_FRAMES)]
    frames = graph.inputs[0].int8.quantize(channels_last(spread)).reshape(len(spread), -1)
    return Converted(write_tflite(graph), frames, network, None, error, by_layer)


def _check_calibration(network: FloatModel, inputs: Array, path: Path) -> None:
    if inputs.shape[1:] != network.input_shape[1:] or len(inputs) < MIN_CALIBRATION_FRAMES:
        raise InputError(
            f"{path} has shape {list(inputs.shape)}. Save at least {MIN_CALIBRATION_FRAMES} inputs "
            f"as [frames, {str(list(network.input_shape[1:]))[1:]}, the model's own layout."
        )
    if not np.ptp(inputs, axis=0).any():
        raise InputError(f"The frames of {path} are all the same. Calibrate on real inputs.")


def _check(
    network: FloatModel, exact: Graph, graph: Graph, frames: Array, logits: bool
) -> tuple[FloatError, dict[str, float]]:
    """`exact` is our reading of the network, and `graph` its int8 form."""
    inputs, expected = [channels_last(frames)], network.run(frames)
    for ours, theirs in zip(exact.run(inputs), expected, strict=True):
        if not np.allclose(ours, theirs, rtol=0, atol=FLOAT_TOLERANCE * np.abs(theirs).max()):
            raise CheckError(f"axlenode misreads {network.path}: ONNX Runtime gives other results.")
    found = graph.run([graph.inputs[0].int8.quantize(inputs[0])])
    error = float_error(graph, found, expected, logits)
    by_layer = layer_errors(exact, graph, inputs)
    if not Budget().allows(error):
        worst = max(by_layer, key=by_layer.__getitem__)
        raise CheckError(
            f"Int8 is too far from float: {Budget().describe(error)}. The error is largest at "
            f"{worst} ({by_layer[worst]:.0%}). Look for outliers in the calibration data."
        )
    if not logits and (drowned := drowned_output(graph, found, expected)):
        raise CheckError(
            f"Int8 is too coarse: {drowned}. Take constant offsets out of the output, "
            "and give values of unlike size an output each."
        )
    return error, by_layer


def noise_frames(graph: Graph) -> Array:
    """For a model that comes with no data: noise at several levels, silence, and both rails."""
    zero = np.concatenate([np.full(t.size, t.int8.zero_point) for t in graph.inputs])
    spreads = np.r_[0, np.geomspace(2, 100, TENSOR_FRAMES - 3)][:, None]
    noise = np.random.default_rng(0).normal(zero, spreads).round().clip(INT8_MIN, INT8_MAX)
    rails = [np.full_like(zero, rail) for rail in (INT8_MIN, INT8_MAX)]
    return np.vstack([noise, *rails]).astype(np.int8)
