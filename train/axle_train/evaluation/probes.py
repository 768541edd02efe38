"""Experiments on a network: added noise, and what its pooling layer makes of the input."""

import numpy as np
import onnx
import onnxruntime
from numpy.random import Generator
from onnx.utils import Extractor

from axle_core.arrays import Array
from axle_core.front_end import Signal
from axle_export.scoring import Int8Model, Network

NOISE_RATIOS_DB = (30, 20, 10, 5, 0, -5)
PROBE_BANDS = 40
PROBE_GAIN = 2  # 6 dB


def noise_accuracy(
    network: Network, signal: Signal, frames: Array, labels: Array, rng: Generator
) -> list[float]:
    """The share of windows right, with white noise each of `NOISE_RATIOS_DB` below the signal."""
    windows = signal.windows(frames).astype(float)
    noise = rng.standard_normal(windows.shape) * windows.std(axis=2, keepdims=True)
    noisy = (signal.refilled(frames, windows + noise * 10 ** (-db / 20)) for db in NOISE_RATIOS_DB)
    return [float(np.mean(network(batch)[0].argmax(axis=1) == labels)) for batch in noisy]


def pooling_layer(model: Int8Model) -> Network:
    """The float model up to its last mean."""
    proto = onnx.shape_inference.infer_shapes(onnx.load(model.float_path))
    means = [
        node for node in proto.graph.node if node.op_type in ("ReduceMean", "GlobalAveragePool")
    ]
    name = proto.graph.input[0].name
    cut = Extractor(proto).extract_model([name], [means[-1].output[0]])
    session = onnxruntime.InferenceSession(
        cut.SerializeToString(), providers=["CPUExecutionProvider"]
    )

    def run(frames: Array) -> list[Array]:
        planes = model.card.signal.float_input(frames)
        return [np.array([session.run(None, {name: one[None]})[0].ravel() for one in planes])]

    return run


def transfer_function(pooling: Network, signal: Signal, frames: Array) -> tuple[Array, Array]:
    """Each band's middle, and how far the pooled features move when it is raised by 6 dB.

    The pooling layer has no time axis, so its spectrum cannot be divided by the input's.
    """
    spectra, (usual,) = np.fft.rfft(signal.windows(frames)), pooling(frames)
    bands = np.array_split(np.arange(1, spectra.shape[2]), PROBE_BANDS)
    moves = []
    for band in bands:
        raised = spectra.copy()
        raised[..., band] *= PROBE_GAIN
        (moved,) = pooling(signal.refilled(frames, np.fft.irfft(raised)))
        moves.append(np.linalg.norm(moved - usual) / np.linalg.norm(usual))
    return np.array([band.mean() for band in bands]) / signal.window_s, np.array(moves)
