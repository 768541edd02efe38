"""The share of the line's rate that `validate` spends on frames: line_use.py [BAUD...]

The native node sits behind a relay that gives each byte its time, since QEMU ignores the baud rate.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from axle_export.export import export
from axle_firmware.emulator import emulate
from axle_host.validate import validate

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.lines import corrupting, relay

SECONDS = 20


def row(bundle: Path, port: str, baud: int, one_in: float) -> str:
    frames = np.load(bundle / "frames.npy")
    frames = np.resize(frames, (SECONDS * baud // 10 // frames[0].nbytes, frames.shape[1]))
    np.save(bundle.parent / "frames.npy", frames)
    with relay(port, corrupting(1, one_in), corrupting(2, one_in), baud) as line:
        start = time.monotonic()
        result = validate(bundle, line, replay=bundle.parent / "frames.npy", baud=baud)
        share = frames.nbytes * 10 / baud / (time.monotonic() - start)
    spoilt = "none" if one_in == np.inf else f"1 in {one_in}"
    return f"| {baud} | {spoilt} | {'yes' if result.passed else 'NO'} | {share:.0%} |"


if __name__ == "__main__":
    print("| baud | bytes spoilt | passed | of the line's rate on frames |\n|--:|---|---|--:|")
    with tempfile.TemporaryDirectory() as folder:
        export(None, bundle := Path(folder, "bundle"))
        with emulate(bundle, "native") as node:
            validate(bundle, node.port)  # so that no row pays for the imports
            for baud in map(int, sys.argv[1:] or (115200, 921600, 2_000_000)):
                print(row(bundle, node.port, baud, np.inf), flush=True)
            print(row(bundle, node.port, 115200, 3000))
