"""The share of a 168 MHz Cortex-M4 that trained models take with their front end, by the meter.

    real_time.py [MODEL...]

The frames are the model's own, and rhythms at the shortest periods, which cost the most.
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from axle_core.arrays import Array
from axle_core.bundle import Bundle
from axle_core.front_end import Signal
from axle_core.model import SHIPPED
from axle_export.export import export
from axle_firmware.board import Board
from axle_firmware.headers import write_headers
from axle_firmware.sources import HERE
from axle_host.reference import Reference
from meter import meter

CPU, CLOCK_HZ = "cortex-m4", 168e6


def fast_rhythms(signal: Signal) -> Array:
    rng, shape = np.random.default_rng(0), (signal.channels, signal.window)
    windows = [np.resize(rng.normal(0, 900, period), shape) for period in (40, 41, 43, 50)]
    noisy = (windows + rng.normal(0, 300, shape)).astype(np.int16)
    return signal.frames(noisy, np.zeros((len(windows), 2), np.int16))


def row(model: Path, folder: Path) -> str:
    macs, bundle = (
        export(model, folder / "bundle", CPU, "network").macs,
        Bundle.open(folder / "bundle"),
    )
    source, signal = bundle.folder / "c", bundle.signal
    for extra in (HERE / "node/front_end", Path(__file__).parent / "whole_frame"):
        shutil.copytree(extra, source, dirs_exist_ok=True)
    write_headers(bundle, Board.named("nucleo-f429zi"), source)
    (source / "c").symlink_to(".")
    frames = np.vstack([bundle.frames()[:16], fast_rhythms(signal)])
    expected = [e.outputs.tobytes() for e in Reference(bundle).expect(frames)]
    sizes = [[bytes(tensor.size) for tensor in Reference(bundle).graph.outputs]]
    elf = meter.build(source, CPU, [[frame.tobytes()] for frame in frames], sizes, folder)
    log = meter.execute(elf, CPU, folder)
    exact = "".join(re.findall(r"output (\w+)", log)) == b"".join(expected).hex()
    front_end, whole = np.array(re.findall(r"meter \d+ (\d+)", log), int).reshape(-1, 2).T
    network, share = (whole - front_end).max(), whole.max() / CLOCK_HZ / signal.window_s
    return (
        f"| {model.name} | {'yes' if exact else 'NO'} | {network:,} | {network / macs:.3f} "
        f"| {front_end.min():,} to {front_end.max():,} | {share:.2%} |"
    )


if __name__ == "__main__":
    print("| model | exact | network's cycles | a MAC | front end's | of the core |")
    print("|---|---|" + "--:|" * 4)
    for path in [Path(argument) for argument in sys.argv[1:]] or SHIPPED.values():
        with tempfile.TemporaryDirectory() as work:
            print(row(path, Path(work)))
