"""The two stages of training: a contrastive encoder, then the classifier on top of it."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from axle_core.arrays import Array
from axle_core.front_end import Signal
from axle_core.progress import log, progress
from axle_train.contrastive import supervised_contrastive_loss
from axle_train.network import ResNet
from axle_train.wheels import Wheel

BATCH = 64
LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.02
CONTRASTIVE_SHARE = 1 / 3  # of the epochs
PROJECTION_WIDTH = 32
VIEW_NOISE = 0.1  # at most, of the window's RMS
GAIN_OCTAVES = 0.5

Loss = Callable[[Array, Tensor], Tensor]


class Windows:
    """Draws windows from anywhere in the wheels, with the classes equally likely."""

    def __init__(self, wheels: list[Wheel], signal: Signal, rng: Generator) -> None:
        self.wheels, self.signal, self.rng = wheels, signal, rng
        self.stretches = [counts for wheel in wheels for counts in wheel.stretches]
        self.labels = np.array([wheel.label for wheel in wheels for _ in wheel.stretches])
        lengths = np.array([len(counts) for counts in self.stretches])
        shares = lengths / np.bincount(self.labels, lengths)[self.labels]
        self.cumulative_shares = np.cumsum(shares) / shares.sum()
        self.batches_per_epoch = math.ceil(lengths.sum() / signal.window / BATCH)

    def draw(self, count: int) -> tuple[Array, Array]:
        """Frames in sensor counts, and their labels."""
        chosen = np.searchsorted(self.cumulative_shares[:-1], self.rng.random(count))
        frames = []
        for index in chosen:
            counts = self.stretches[index]
            start = self.rng.integers(len(counts) - self.signal.window + 1)
            frames.append(counts[start : start + self.signal.window])
        return np.stack(frames), self.labels[chosen]

    def view(self, frames: Array) -> Tensor:
        """The network's input from a slightly different sensor: gain, polarity and weak noise."""
        each = (len(frames), 1)
        octaves = self.rng.uniform(-GAIN_OCTAVES, GAIN_OCTAVES, each)
        gain = self.rng.choice([-1, 1], each) * 2**octaves
        spread = frames.std(axis=1, keepdims=True) * self.rng.uniform(0, VIEW_NOISE, each)
        noisy = gain * (frames + spread * self.rng.standard_normal(frames.shape))
        counts = self.signal.to_counts(noisy / self.signal.counts_per_g)
        return torch.from_numpy(self.signal.float_input(counts))


def fit(network: ResNet, windows: Windows, epochs: int, contrastive: bool) -> None:
    """Train `network` in place, and leave it in evaluation mode."""
    projection = nn.Linear(network.width, PROJECTION_WIDTH)

    def contrast(frames: Array, labels: Tensor) -> Tensor:
        pairs = windows.view(np.concatenate([frames, frames]))
        return supervised_contrastive_loss(projection(network.encode(pairs)), labels.repeat(2))

    def classify(frames: Array, labels: Tensor) -> Tensor:
        return functional.cross_entropy(network(windows.view(frames)), labels)

    network.train()
    encoder_epochs = math.ceil(epochs * CONTRASTIVE_SHARE) if contrastive else 0
    if encoder_epochs:
        encoder = nn.ModuleList([network, projection])
        _descend("Contrastive", encoder.parameters(), contrast, windows, encoder_epochs)
    _descend("Classifier", network.parameters(), classify, windows, epochs - encoder_epochs)
    network.eval()


def _descend(
    stage: str, parameters: Iterator[nn.Parameter], loss: Loss, windows: Windows, epochs: int
) -> None:
    batches = windows.batches_per_epoch
    optimiser = torch.optim.AdamW(parameters, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, epochs * batches)
    for epoch in range(1, epochs + 1):
        title, total = f"{stage} epoch {epoch} of {epochs}", 0.0
        for _ in progress(range(batches), title, batches):
            frames, labels = windows.draw(BATCH)
            value = loss(frames, torch.from_numpy(labels))
            optimiser.zero_grad()
            value.backward()
            optimiser.step()
            schedule.step()
            total += value.item()
        log.info("%s: loss %.3f", title, total / batches)
