"""Time and peak memory of each command, on small input, usual input and ten times that.

    commands.py [NAME...]

Each runs in a new process. One that is quick then runs again there, which leaves out the start-up
and so is what its Python function costs.
"""

import contextlib
import os
import resource
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

AGAIN_UNDER_S = 20
RATE_HZ = 2000
SIZES = {
    "runs": (20, 2000, 20_000),
    "slices": (20, 200, 2000),
    "seconds": (10, 600, 6000),
    "frames": (10, 60, 600),
    "width": (8, 32, 101),  # the weights grow with its square
}
COMMANDS = {
    "simulate": ("runs", "simulate --runs {n} --out out"),
    "import": ("runs", "import runs{n} --out out"),
    "label": ("slices", "label runs{n} --out out"),
    "train --epochs 2": ("runs", "train runs{n} --epochs 2 --out out"),
    "evaluate": ("slices", "evaluate flat runs{n} --out out.html"),
    "diagnose, an archive": ("runs", "diagnose runs{n} --out out"),
    "diagnose, a CSV file": ("seconds", "diagnose {n}.csv"),
    "inspect": ("seconds", "inspect {n}.csv"),
    "inspect --plot": ("seconds", "inspect {n}.csv --plot out.png"),
    "export, ONNX": ("width", "export {n}.onnx --calibration inputs.npy --int8 --out out"),
    "export, TFLite": ("width", "export net{n}/model.tflite --int8 --out out"),
    "build": ("width", "build net{n} --board nucleo-f429zi"),
    "validate": ("frames", "validate flat --emulate native --data {n}.csv"),
    "bench": ("frames", "bench flat --emulate native --data {n}.csv"),
}


def prepare(kind: str, n: int) -> None:
    """The inputs of one size, in the working folder."""
    import numpy as np
    import torch

    from axle_core.recording import read_recording
    from axle_export.export import export
    from axle_train.simulator.campaign import simulate

    def runs(count: int) -> Path:
        if not (folder := Path(f"runs{count}")).exists():
            simulate(folder, count, seed=77)
        return folder

    if kind == "width":
        torch.manual_seed(0)
        layers = [torch.nn.Conv1d(n if depth else 2, n, 3, padding=1) for depth in range(9)]
        layers = [part for layer in layers for part in (layer, torch.nn.ReLU())]
        inputs = torch.randn(64, 2, 256)
        network = torch.nn.Sequential(*layers[:-1]).eval()
        torch.onnx.export(network, (inputs[:1],), f"{n}.onnx", verbose=False)
        np.save("inputs.npy", inputs)
        export(Path(f"{n}.onnx"), Path(f"net{n}"), calibration=Path("inputs.npy"))
    elif kind in ("runs", "slices"):
        runs(n)
    else:
        from axle_core.hints import Hints

        run = read_recording(min(runs(20).rglob("*.npy")), Hints(RATE_HZ, "g"))
        signal = np.resize(next(iter(run.channels.values())), n * RATE_HZ)
        table = np.column_stack([np.arange(len(signal)) / RATE_HZ, signal])
        np.savetxt(f"{n}.csv", table, "%.4f", ",", header="time_s,z_g", comments="")
        export(None, Path("flat"))


def run_here(started: float, arguments: list[str]) -> None:
    from axle_host.cli import axlenode

    def run() -> None:
        with Path(os.devnull).open("w") as nowhere, contextlib.redirect_stdout(nowhere):
            try:
                axlenode(arguments)
            except SystemExit as end:
                if end.code:
                    raise

    run()
    first, users = time.time() - started, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    cell = f"{first:.1f} s, {max(resource.getrusage(who).ru_maxrss for who in users) // 1000} MB"
    if first < AGAIN_UNDER_S:
        run()
        cell += f" ({time.time() - started - first:.2f} s)"
    print(cell)


def cell(kind: str, n: int, command: str) -> str:
    # A child starts with its parent's peak memory, so this process must stay small.
    maker = get_context("spawn").Process(target=prepare, args=(kind, n))
    maker.start()
    maker.join()
    subprocess.run(["rm", "-rf", "out", "out.html", "out.png"], check=True)
    child = [sys.executable, __file__, "--here", str(time.time()), *command.format(n=n).split()]
    return subprocess.run(child, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def main(names: list[str]) -> None:
    print("| command | sizes | small | usual | ten times |\n|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for title, (kind, command) in COMMANDS.items():
            if not names or command.split()[0] in names:
                cells = " | ".join(cell(kind, n, command) for n in SIZES[kind])
                sizes = ", ".join(map(str, SIZES[kind]))
                print(f"| {title} | {kind} {sizes} | {cells} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--here"]:
        run_here(float(sys.argv[2]), sys.argv[3:])
    else:
        main(sys.argv[1:])
