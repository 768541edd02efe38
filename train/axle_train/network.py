"""A 1-D residual network whose blocks learn a soft threshold for each channel.

Features are [batch, channels, 1, length], because torch's fast CPU kernels are its 2-D ones.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

SQUEEZE_RATIO = 4
NOISE_STEPS = 2  # int8 rounds within one step; two leave a margin


class Shape(NamedTuple):
    stem_width: int
    stem_kernel: int
    stem_stride: int
    blocks: tuple[tuple[int, int], ...]
    """Width and stride."""

    def narrowed(self, by: int) -> "Shape":
        blocks = tuple((width // by, stride) for width, stride in self.blocks)
        return self._replace(stem_width=self.stem_width // by, blocks=blocks)


def _convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    padding = max(0, kernel - stride + 1) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, (1, kernel), (1, stride), (0, padding), bias=False),
        nn.BatchNorm2d(outputs),
    )


class RoundingNoise(nn.Module):
    """While training and `active`, adds noise like that of int8, which halves the export's error.

    The step is differentiable, so the network learns to keep its ranges tight and its channels
    alike, and not to hang a decision on less than a step.
    """

    active = False

    def forward(self, values: Tensor, scaled_like: Tensor | None = None) -> Tensor:
        if not (self.training and self.active):
            return values
        step = (values if scaled_like is None else scaled_like).abs().amax() / 127
        # One draw serves the whole batch: random numbers cost as much as the convolutions.
        return values + NOISE_STEPS * step * (torch.rand_like(values[:1]) - 0.5)


class SoftThreshold(nn.Module):
    """Shrinks each channel by a learned share of its mean magnitude, which removes noise."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.share = nn.Sequential(
            nn.Linear(width, width // SQUEEZE_RATIO),
            nn.ReLU(),
            nn.Linear(width // SQUEEZE_RATIO, width),
            nn.Sigmoid(),
        )
        self.rounded = RoundingNoise()

    def forward(self, features: Tensor) -> Tensor:
        magnitudes = features.abs()
        mean = magnitudes.mean(dim=(2, 3))
        threshold: Tensor = (mean * self.share(mean))[:, :, None, None]
        shrunk: Tensor = self.rounded(magnitudes) - self.rounded(threshold, magnitudes)
        return features.detach().sign() * shrunk.relu()


class Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, thresholds: bool) -> None:
        super().__init__()
        self.first = _convolution(inputs, width, 3, stride)
        self.second = _convolution(width, width, 3)
        self.threshold = SoftThreshold(width) if thresholds else nn.Identity()
        same_shape = inputs == width and stride == 1
        self.shortcut = nn.Identity() if same_shape else _convolution(inputs, width, 1, stride)
        self.rounded = RoundingNoise()

    def forward(self, features: Tensor) -> Tensor:
        features = self.rounded(features)
        residual = self.threshold(self.second(self.rounded(self.first(features)).relu()))
        return torch.relu(self.shortcut(features) + residual)


class ResNet(nn.Module):
    """From the front end's planes [batch, planes, window] to logits, and the fault's size."""

    def __init__(
        self, shape: Shape, planes: int, classes: int, thresholds: bool, sized: bool
    ) -> None:
        super().__init__()
        self.stem = _convolution(planes, shape.stem_width, shape.stem_kernel, shape.stem_stride)
        self.blocks = nn.Sequential()
        self.width = shape.stem_width
        for width, stride in shape.blocks:
            self.blocks.append(Block(self.width, width, stride, thresholds))
            self.width = width
        self.classifier = nn.Linear(self.width, classes)
        self.sizer = nn.Linear(self.width, 1) if sized else None
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def encode(self, planes: Tensor) -> Tensor:
        features: Tensor = self.blocks(self.stem(planes.unsqueeze(2)).relu())
        return features.mean(dim=(2, 3))

    def forward(self, planes: Tensor) -> tuple[Tensor, ...]:
        pooled = self.encode(planes)
        return tuple(head(pooled) for head in (self.classifier, self.sizer) if head is not None)

    def imitate_int8(self, active: bool) -> None:
        for module in self.modules():
            if isinstance(module, RoundingNoise):
                module.active = active
