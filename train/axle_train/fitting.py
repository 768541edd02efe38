"""Training in stages: a contrastive encoder, the classifier, and the fault's size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from axle_core.ahead import ahead
from axle_core.arrays import Array
from axle_core.front_end import Signal
from axle_core.model import EpochResult
from axle_core.progress import progress
from axle_export.scoring import Network
from axle_train.contrastive import supervised_contrastive_loss
from axle_train.network import ResNet
from axle_train.recipes import Stage
from axle_train.windows import Batch, Source, with_noise, with_other_sensors

PROJECTION_WIDTH = 32
LABEL_SMOOTHING = 0.002  # bounds the logits, so that int8 has fine steps near the threshold
SCORING_BATCH = 128

State = dict[str, Any]
"""All that is needed to go on from the end of an epoch."""


@dataclass(frozen=True)
class Epoch:
    stage: Stage
    title: str
    loss: float
    state: State

    def result(self, network: ResNet, signal: Signal, *sides: Batch) -> EpochResult:
        """`sides` are training windows and held-out ones."""
        trained, held_out = (
            None if self.stage.contrastive else round(accuracy(network, signal, side), 4)
            for side in sides
        )
        return EpochResult(
            stage=self.stage.title,
            loss=round(self.loss, 4),
            training_accuracy=trained,
            held_out_accuracy=held_out,
        )


def fit(
    network: ResNet,
    windows: Source,
    stages: list[Stage],
    size_unit_mm: float,
    seed: int,
    resume: State | None = None,
) -> Iterator[Epoch]:
    """Train `network` in place, on a GPU if there is one. It ends on the CPU, set to evaluate."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    learners = nn.ModuleList([network, nn.Linear(network.width, PROJECTION_WIDTH)]).to(device)
    done = tuple(resume["done"]) if resume else (0, 0)
    if resume:
        learners.load_state_dict(resume["weights"])
    for index, stage in enumerate(stages):
        optimiser = stage.optimiser(learners.parameters())
        if resume and index == done[0]:
            optimiser.load_state_dict(resume["optimiser"])
        steps = math.ceil(windows.per_epoch / stage.batch)
        for number in range(1, stage.epochs + 1):
            if (index, number) <= done:
                continue
            rng = np.random.default_rng([seed, index, number])  # so that resuming changes nothing
            torch.manual_seed(rng.integers(2**62))
            learners.train()
            total = torch.zeros((), device=device)
            batches = ahead(_batch(windows, stage, rng, size_unit_mm) for _ in range(steps))
            title = f"{stage.title} epoch {number} of {stage.epochs}"
            for step, batch in enumerate(progress(batches, title, steps)):
                share = (number - 1 + (step + 0.5) / steps) / stage.epochs
                optimiser.param_groups[0]["lr"] = stage.learning_rate(share)
                network.imitate_int8(share >= stage.int8_from)
                loss = _loss(stage, network, learners[1], *(part.to(device) for part in batch))
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                total += loss.detach()
            learners.eval()
            state = {"weights": learners.state_dict(), "optimiser": optimiser.state_dict()}
            yield Epoch(stage, title, total.item() / steps, state | {"done": (index, number)})
    network.cpu().eval()


def torch_network(network: ResNet, signal: Signal, pooled: bool = False) -> Network:
    """With `pooled`, its one output is the pooling layer's."""
    forward = (lambda planes: (network.encode(planes),)) if pooled else network

    @torch.no_grad()
    def run(frames: Array) -> list[Array]:
        planes = torch.from_numpy(signal.float_input(frames)).to(network.classifier.weight.device)
        outputs = zip(*map(forward, planes.split(SCORING_BATCH)), strict=True)
        return [torch.cat(output).cpu().numpy() for output in outputs]

    return run


def accuracy(network: ResNet, signal: Signal, batch: Batch) -> float:
    logits = torch_network(network, signal)(batch.frames)[0]
    return float(np.mean(logits.argmax(axis=1) == batch.labels))


def _batch(
    windows: Source, stage: Stage, rng: np.random.Generator, size_unit_mm: float
) -> list[Tensor]:
    frames, labels, sizes_mm = windows.draw(rng, stage.batch)
    if stage.contrastive:
        frames, labels = np.concatenate([frames, frames]), np.tile(labels, 2)
    if stage.varied:
        frames = with_other_sensors(rng, windows.signal, frames)
    if stage.varied or stage.contrastive:
        frames = with_noise(rng, windows.signal, frames)
    planes = windows.signal.float_input(frames)
    return [torch.from_numpy(array) for array in (planes, labels, sizes_mm / size_unit_mm)]


def _loss(
    stage: Stage,
    network: ResNet,
    projection: nn.Module,
    planes: Tensor,
    labels: Tensor,
    sizes: Tensor,
) -> Tensor:
    if stage.contrastive:
        return supervised_contrastive_loss(projection(network.encode(planes)), labels)
    logits, *sized = network(planes)
    loss = functional.cross_entropy(logits, labels, label_smoothing=LABEL_SMOOTHING)
    if sized and stage.size_loss:  # a size is that of the fault, supposing it is there
        known = (labels > 0) & sizes.isfinite()
        errors = (sized[0][:, 0] - sizes.nan_to_num()) * known
        loss = loss + stage.size_loss(errors)
    return loss
