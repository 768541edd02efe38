"""Compile each model in a folder for the Cortex-M4, and print its cost beside the peer's.

    against_peer.py MODELS [PATTERN]

MODELS holds int8 `.tflite` files and `peer.json`, their cost on TFLM with CMSIS-NN.
"""

import json
import sys
import tempfile
from pathlib import Path

from axle_export.export import export
from meter.meter import measure

CPU = "cortex-m4"


def main(models: Path, pattern: str = "se_*") -> int:
    peers = json.loads((models / "peer.json").read_text())["models"]
    print("| model | exact | cycles | peer's | fewer | RAM | peer's | flash | peer's |")
    print("|---|---|" + "--:|" * 7)
    all_exact = True
    for model in sorted(models.glob(f"{pattern}.tflite")):
        with tempfile.TemporaryDirectory() as folder:
            export(model, Path(folder), CPU)
            ours, peer = measure(model, Path(folder, "c"), CPU), peers[model.stem][CPU]
        cycles, ram, flash = (f"{ours[k]:,} | {peer[k]:,}" for k in ("cycles", "ram", "flash"))
        exact, gain = "yes" if ours["exact"] else "NO", peer["cycles"] / ours["cycles"]
        print(f"| `{model.stem}` | {exact} | {cycles} | {gain:.2f} times | {ram} | {flash} |")
        all_exact &= ours["exact"]
    return 0 if all_exact else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), *sys.argv[2:3]) if len(sys.argv) > 1 else __doc__)
