"""Small PyTorch networks, and their way through ONNX."""

import numpy as np
import torch
from torch import nn

from axle_export.export import export

QUIET_EXPORTERS = ("ignore::DeprecationWarning", "ignore::FutureWarning", "ignore::UserWarning")


class Applied(nn.Module):
    """`function(x, *layers)` as a module."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


def side_by_side(layers):
    """One export serves many layers: each is an output."""
    return Applied(lambda x, *layers: tuple(layer(x) for layer in layers), *layers)


def to_onnx(network, shape, folder, dynamo=False, **options):
    inputs = np.random.default_rng(0).normal(size=(40, *shape)).astype(np.float32)
    example, path = (torch.from_numpy(inputs[:1]),), folder / "net.onnx"
    torch.onnx.export(network.eval(), example, path, dynamo=dynamo, verbose=False, **options)
    np.save(folder / "inputs.npy", inputs)
    return inputs


def export_from(folder, cpu="cortex-m4"):
    return export(folder / "net.onnx", folder / "bundle", cpu, calibration=folder / "inputs.npy")
