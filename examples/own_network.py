"""From a torch.nn.Module of your own to a validated node: python own_network.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

from axle_export.export import export
from axle_host.validate import validate

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)

# Your data and your network go here. These tell noise from noise with knocks in it.
torch.manual_seed(0)
labels = torch.arange(256) % 2
windows = torch.randn(256, 1, 512)
windows[labels == 1, :, ::64] += 5
network = nn.Sequential(
    nn.Conv1d(1, 8, 7, stride=2),
    nn.ReLU(),
    nn.Conv1d(8, 16, 3, stride=2),
    nn.ReLU(),
    nn.AdaptiveAvgPool1d(1),
    nn.Flatten(),
    nn.Linear(16, 2),
)
optimizer = torch.optim.Adam(network.parameters(), 0.02)
for _ in range(60):
    optimizer.zero_grad()
    nn.functional.cross_entropy(network(windows), labels).backward()
    optimizer.step()

# axlenode needs the network as ONNX, and real inputs from which to set the int8 ranges.
torch.onnx.export(network.eval(), (windows[:1],), folder / "network.onnx", verbose=False)
np.save(folder / "inputs.npy", windows.numpy())

report = export(folder / "network.onnx", folder / "bundle", calibration=folder / "inputs.npy")
print(f"{report.macs:,} MACs in {report.arena_bytes:,} bytes of RAM")

# For a board that you have flashed, give its `port` in place of `emulate`.
result = validate(folder / "bundle", emulate="nucleo-f429zi")
print(f"{result.exact_frames} of {result.frames} frames are exact", *result.problems, sep="\n")
sys.exit(0 if result.passed else 1)
