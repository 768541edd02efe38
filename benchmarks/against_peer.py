"""Compile each model in a folder, and print its cost beside the peer's.

    against_peer.py MODELS [PATTERN] [speed|size] [CPU...]

MODELS holds int8 `.tflite` files and `peer.json`, their cost on TFLM with CMSIS-NN.
"""

import json
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from axle_export.export import export
from layers import profile
from meter.meter import measure

COSTS = {"cortex-m4": "cycles", "cortex-m55": "instructions"}


def table(models: Path, pattern: str, cpu: str, goal: str) -> bool:
    """Returns whether every model was exact."""
    peers, cost = json.loads((models / "peer.json").read_text())["models"], COSTS[cpu]
    print(f"| {cpu} | exact | {cost} | fewer | in convolutions, a MAC | RAM | flash |")
    print("|---|---|" + "--:|" * 5)
    gains, all_exact = [], True
    for model in sorted(models.glob(f"{pattern}.tflite")):
        with tempfile.TemporaryDirectory() as folder:
            macs = export(model, Path(folder), cpu, optimize=goal).macs
            ours, peer = measure(model, Path(folder, "c"), cpu), peers[model.stem][cpu]
        gains.append(peer[cost] / ours[cost])
        all_exact &= ours["exact"]
        per_mac = f"{sum(c for layer, c in profile(model, cpu, goal) if layer.macs) / macs:.2f}"
        if f"conv_{cost}" in peer:
            per_mac += f" ({peer[f'conv_{cost}'] / macs:.2f})"
        sizes = " | ".join(f"{ours[k]:,} ({ours[k] / peer[k]:.0%})" for k in ("ram", "flash"))
        print(
            f"| `{model.stem}` | {'yes' if ours['exact'] else 'NO'} | {ours[cost]:,} "
            f"| {gains[-1]:.2f} times | {per_mac} | {sizes} |"
        )
    print(f"| geometric mean | | | {geometric_mean(gains):.2f} times | | | |\n")
    return all_exact


def main(models: str, pattern: str = "se_*", goal: str = "speed", *cpus: str) -> int:
    exact = [table(Path(models), pattern, cpu, goal) for cpu in cpus or COSTS]
    return 0 if all(exact) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
