"""Float networks, each with inputs to calibrate on and others to measure on."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from axle_core import model
from axle_core.arrays import Array
from axle_export.graph import Graph
from axle_export.onnx_import.float_model import FloatModel
from axle_export.onnx_import.layout import channels_last
from axle_export.onnx_import.reader import read_onnx
from axle_train import network

LENGTH, PLANES, CLASSES = 128, 2, 4
CALIBRATION_FRAMES, TEST_FRAMES = 128, 512
TRAINING_STEPS, BATCH = 120, 32
OUTLIER_GAIN = 30
FOLDS = 4


class Case(NamedTuple):
    name: str
    """Cases of one name are pooled."""
    graph: Graph
    calibration: Array
    test: Array


def unit(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv1d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(outputs))


def head(width: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(width, CLASSES)]


class Residual(nn.Module):
    def __init__(self, inputs: int, width: int, gated: bool) -> None:
        super().__init__()
        stride = 1 if inputs == width else 2
        self.body = nn.Sequential(unit(inputs, width, 3, stride), nn.ReLU(), unit(width, width))
        self.shortcut = nn.Identity() if stride == 1 else unit(inputs, width, 1, stride)
        squeeze = [nn.AdaptiveAvgPool1d(1), nn.Conv1d(width, 4, 1), nn.ReLU()]
        self.gate = nn.Sequential(*squeeze, nn.Conv1d(4, width, 1), nn.Sigmoid()) if gated else None

    def forward(self, features: Tensor) -> Tensor:
        residual = self.body(features)
        if self.gate:
            residual = residual * self.gate(residual)
        return torch.relu(self.shortcut(features) + residual)


def plain() -> nn.Module:
    units = [unit(PLANES, 12, 7, 2), unit(12, 16, 5, 2), unit(16, 24, 3, 2), unit(24, 32)]
    return nn.Sequential(*(layer for one in units for layer in (one, nn.ReLU())), *head(32))


def resnet(gated: bool = False) -> nn.Module:
    blocks = [Residual(*widths, gated) for widths in ((12, 12), (12, 16), (16, 24))]
    return nn.Sequential(unit(PLANES, 12, 7, 2), nn.ReLU(), *blocks, *head(24))


def soft_thresholds() -> nn.Module:
    shape = network.Shape(12, 7, 2, ((12, 1), (16, 2), (24, 2)))
    return network.ResNet(shape, PLANES, CLASSES, thresholds=True, sized=False)


def unpooled() -> nn.Module:
    """It has no pooling, so no rounding averages out."""
    layers = [nn.Conv1d(PLANES, 12, 7, 2), nn.ReLU(), nn.BatchNorm1d(12), nn.ReLU()]
    return nn.Sequential(*layers, nn.Conv1d(12, 8, 5, 4), nn.ReLU(), nn.Conv1d(8, CLASSES, 15))


NETWORKS: dict[str, Callable[[], nn.Module]] = {
    "plain CNN": plain,
    "CNN without pooling": unpooled,
    "ResNet": resnet,
    "ResNet with SE gates": lambda: resnet(gated=True),
    "ResNet with soft thresholds": soft_thresholds,
}


def signals(rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    """Noise with a burst whose pitch is the class, at levels that vary from frame to frame."""
    labels = rng.integers(CLASSES, size=count)
    age = np.arange(LENGTH) - rng.uniform(0, 0.8 * LENGTH, (count, 1, 1))
    burst = (age > 0) * np.exp(-np.abs(age) / 12) * np.sin(age * 0.5 * (1 + labels[:, None, None]))
    frames = rng.normal(size=(count, PLANES, LENGTH)) + burst * rng.uniform(
        1, 6, (count, PLANES, 1)
    )
    return (frames * rng.lognormal(0, 0.3, (count, 1, 1))).astype(np.float32), labels


def train(module: nn.Module, rng: np.random.Generator, steps: int, rate: float) -> None:
    optimiser = torch.optim.Adam(module.train().parameters(), rate)
    for _ in range(steps):
        frames, labels = map(torch.from_numpy, signals(rng, BATCH))
        logits = module(frames)
        logits = logits[0] if isinstance(logits, tuple) else logits.flatten(1)
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits, labels).backward()
        optimiser.step()


def graph_of(module: nn.Module) -> Graph:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, "network.onnx")
        torch.onnx.export(module.eval(), (torch.zeros(1, PLANES, LENGTH),), path, dynamo=False)
        return read_onnx(FloatModel(path))


def shipped_cases() -> Iterator[Case]:
    """The 64 check frames are few, so each quarter of all the frames is also held out in turn."""
    for name, folder in model.SHIPPED.items():
        trained = model.Model.open(folder)
        calibration, test = (
            channels_last(trained.card.signal.float_input(trained.frames(file)))
            for file in (model.CALIBRATION_FRAMES, model.CHECK_FRAMES)
        )
        graph = read_onnx(FloatModel(trained.network_path))
        yield Case(f"shipped {name}", graph, calibration, test)
        frames = np.concatenate([calibration, test])
        for fold in np.array_split(np.arange(len(frames)), FOLDS):
            rest = np.delete(frames, fold, axis=0)
            yield Case(f"shipped {name}, {FOLDS} folds", graph, rest, frames[fold])


def made_cases(seed: int) -> Iterator[Case]:
    for name, make in NETWORKS.items():
        torch.manual_seed(seed)
        module, rng = make(), np.random.default_rng(seed)
        calibration, test = (
            channels_last(signals(rng, count)[0]) for count in (CALIBRATION_FRAMES, TEST_FRAMES)
        )
        train(module, rng, steps=20, rate=0)  # only the batch norms settle
        yield Case(f"{name}, random", graph_of(module), calibration, test)
        train(module, rng, TRAINING_STEPS, rate=0.01)
        graph, spoilt = graph_of(module), calibration.copy()
        spoilt[0] *= OUTLIER_GAIN
        yield Case(f"{name}, trained", graph, calibration, test)
        yield Case(f"{name}, trained, 16 frames", graph, calibration[:16], test)
        yield Case(f"{name}, trained, outlier", graph, spoilt, test)
