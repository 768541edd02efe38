"""The two sizes of network, each with its input and its way of training."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from axle_core.front_end import FrontEnd, Rhythm, Signal
from axle_core.model import TaskName
from axle_train.network import Shape

ARCHITECTURES = ("resnet", "resnet-se", "resnet-se-scl")
WARM_UP_SHARE = 0.05
FINE_COUNTS_PER_G = 2048  # 16 g full scale, for machines that are quieter than an axle box


@dataclass(frozen=True)
class Stage:
    title: str
    epochs: int
    batch: int
    optimiser: Callable[[Iterable[nn.Parameter]], Optimizer]
    learning_rate: Callable[[float], float]
    """From the share of the stage that is done."""
    contrastive: bool = False
    varied: bool = False
    """Each window is seen as if through another sensor."""
    size_loss: Callable[[Tensor], Tensor] | None = None
    """From the errors in size. It is added to the classifier's loss, so one network does both."""
    int8_from: float = math.inf
    """The share from which int8's rounding is imitated."""


class Recipe(ABC):
    shape: Shape
    default_epochs: int

    @abstractmethod
    def signal(self, task: TaskName) -> Signal:
        """Its channels, and for a task of other classes its rate, are yet to be set by the data."""

    @abstractmethod
    def stages(
        self, epochs: int, architecture: str, pretrained: bool, sized: bool
    ) -> list[Stage]: ...


def adam(parameters: Iterable[nn.Parameter]) -> Optimizer:
    return torch.optim.AdamW(parameters, weight_decay=0.05, fused=True)


def one_cycle(peak: float) -> Callable[[float], float]:
    return lambda done: peak * min(done / WARM_UP_SHARE, (1 + math.cos(math.pi * done)) / 2)


class Node(Recipe):
    shape = Shape(24, 16, 4, ((24, 2), (32, 2), (48, 2), (64, 2)))
    default_epochs = 24

    def signal(self, task: TaskName) -> Signal:
        if task == "radius":  # a longer window, for the slow sway
            return Signal(
                rate_hz=1000, window=2048, front_end=FrontEnd(levels=0, quietest_counts=1)
            )
        counts_per_g = 160 if task == "flat" else FINE_COUNTS_PER_G
        return Signal(
            window=2048, counts_per_g=counts_per_g, front_end=FrontEnd(levels=0, rhythm=Rhythm())
        )

    def stages(self, epochs: int, architecture: str, pretrained: bool, sized: bool) -> list[Stage]:
        """A pretrained encoder has had its contrastive stage, and takes smaller steps."""
        contrast = max(1, epochs // 24) if architecture == "resnet-se-scl" and not pretrained else 0
        return [
            Stage(
                "Contrastive", contrast, 64, adam, one_cycle(4e-3), contrastive=True, varied=True
            ),
            Stage(
                "Classifier",
                epochs - contrast,
                64,
                adam,
                one_cycle(1e-3 if pretrained else 5e-3),
                varied=True,
                size_loss=lambda errors: 4 * errors.abs().mean(),
                int8_from=0 if pretrained else 0.6,
            ),
        ]


class Paper(Recipe):
    """Table 2 of Chen et al., and the hyperparameters beside it. They give no momentum."""

    shape = Shape(
        64, 3, 1, ((64, 1), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), (512, 1))
    )
    default_epochs = 50

    def signal(self, task: TaskName) -> Signal:
        return Signal(counts_per_g=FINE_COUNTS_PER_G if task == "classes" else 160)

    def stages(self, epochs: int, architecture: str, pretrained: bool, sized: bool) -> list[Stage]:
        sgd = partial(torch.optim.SGD, momentum=0.9)
        contrast = epochs if architecture == "resnet-se-scl" else 0
        return [
            Stage("Contrastive", contrast, 128, sgd, lambda _: 5e-4, contrastive=True),
            Stage("Classifier", epochs, 128, sgd, lambda _: 5e-4),
            Stage(
                "Size",
                epochs if sized else 0,
                64,
                sgd,
                lambda done: 1e-3 * 0.1 ** (done // 0.4),
                size_loss=lambda errors: errors.square().mean(),
            ),
        ]


RECIPES = {"node": Node(), "paper": Paper()}
