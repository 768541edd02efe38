"""A 1-D residual network whose blocks learn a soft threshold for each channel."""

import torch
from torch import Tensor, nn

from axle_core.front_end import PLANES

STEM_WIDTH, STEM_KERNEL, STEM_STRIDE = 16, 16, 4
BLOCKS = ((16, 1), (24, 2), (32, 2), (48, 2))  # width, stride
SQUEEZE_RATIO = 4
NOISE_STEPS = 2  # int8 rounds within one step; two leave a margin


def _convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    padding = max(0, kernel - stride + 1) // 2
    return nn.Sequential(
        nn.Conv1d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm1d(outputs)
    )


class RoundingNoise(nn.Module):
    """While training, adds noise like that of int8, which halves the error of the export.

    The step is differentiable, so the network learns to keep its ranges tight and its channels
    alike, and not to hang a decision on less than a step.
    """

    def forward(self, values: Tensor, scaled_like: Tensor | None = None) -> Tensor:
        if not self.training:
            return values
        step = (values if scaled_like is None else scaled_like).abs().amax() / 127
        return values + NOISE_STEPS * step * (torch.rand_like(values) - 0.5)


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
        magnitude = features.abs().mean(dim=2)
        threshold: Tensor = (magnitude * self.share(magnitude)).unsqueeze(2)
        if self.training:
            cut: Tensor = self.rounded(threshold, features)
            noisy: Tensor = self.rounded(features)
            return noisy.sign() * (noisy.abs() - cut).relu()
        # The same function, slower to differentiate, but exact in int8: all on one scale.
        return features - torch.maximum(torch.minimum(features, threshold), -threshold)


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
    """From the front end's planes [batch, planes, window] to logits [batch, classes]."""

    def __init__(self, classes: int, thresholds: bool) -> None:
        super().__init__()
        self.stem = _convolution(len(PLANES), STEM_WIDTH, STEM_KERNEL, STEM_STRIDE)
        self.blocks = nn.Sequential()
        self.width = STEM_WIDTH
        for width, stride in BLOCKS:
            self.blocks.append(Block(self.width, width, stride, thresholds))
            self.width = width
        self.classifier = nn.Linear(self.width, classes)

    def encode(self, planes: Tensor) -> Tensor:
        features: Tensor = self.blocks(self.stem(planes).relu())
        return features.mean(dim=2)

    def forward(self, planes: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.encode(planes))
        return logits
