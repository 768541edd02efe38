"""Print the error against float of our quantiser, beside that of TensorFlow's converter.

    against_converter.py TENSORFLOW_PYTHON [SEED]

Both get the same float graph and calibration inputs, and choose their own input scale. Both files
run on TFLM, on other inputs. The exit status is 1 if ours is worse anywhere.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from tflite_micro.python.tflite_micro import runtime

from axle_core.arrays import Array
from axle_export.graph import Quantization
from axle_export.quantize import quantize
from axle_export.tflite.writer import write_tflite
from converter.cases import Case, made_cases, shipped_cases

ROOT = Path(__file__).parents[1]


def convert_all(python: str, cases: list[Case]) -> list[bytes]:
    packages = os.pathsep.join(str(ROOT / name) for name in ("core", "export"))
    with tempfile.TemporaryDirectory() as folder:
        jobs = [Path(folder, f"{index}.pickle") for index in range(len(cases))]
        for job, case in zip(jobs, cases, strict=True):
            job.write_bytes(pickle.dumps((case.graph, case.calibration)))
        done = subprocess.run(
            [python, ROOT / "benchmarks/converter/convert.py", *jobs],
            env=os.environ | {"PYTHONPATH": packages},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            sys.exit(done.stderr)
        return [job.with_suffix(".tflite").read_bytes() for job in jobs]


def quantization(details: dict) -> Quantization:
    parameters = details["quantization_parameters"]
    return Quantization(float(parameters["scales"][0]), int(parameters["zero_points"][0]))


def run_on_tflm(tflite: bytes, case: Case) -> list[Array]:
    interpreter = runtime.Interpreter.from_bytes(tflite, arena_size=1 << 22)
    outputs = [[] for _ in case.graph.outputs]
    for frame in quantization(interpreter.get_input_details(0)).quantize(case.test):
        interpreter.set_input(frame.reshape(case.graph.inputs[0].shape), 0)
        interpreter.invoke()
        for index, rows in enumerate(outputs):
            rows.append(interpreter.get_output(index))
    return [
        quantization(interpreter.get_output_details(index)).dequantize(np.array(rows))
        for index, rows in enumerate(outputs)
    ]


def errors(runs: list[tuple[Case, bytes]]) -> list[Array]:
    """Each output's errors, [frames, values], in per cent of the float output's RMS."""
    found = zip(*(run_on_tflm(tflite, case) for case, tflite in runs), strict=True)
    wanted = zip(*(case.graph.run([case.test]) for case, _ in runs), strict=True)
    pairs = zip(map(np.concatenate, found), map(np.concatenate, wanted), strict=True)
    return [100 * (a.ravel() - b.ravel()).reshape(len(b), -1) / rms(b) for a, b in pairs]


def rms(values: Array) -> float:
    return float(np.sqrt(np.square(values).mean()))


def verdict(ours: Array, theirs: Array) -> str:
    """By the squared errors, frame for frame. Within two standard errors it is a tie."""
    gains = (np.square(theirs) - np.square(ours)).mean(axis=1)
    if abs(gains.mean()) <= 2 * gains.std() / np.sqrt(len(gains)):
        return "tie"
    return "better" if gains.mean() > 0 else "WORSE"


def our_file(case: Case) -> bytes:
    return write_tflite(quantize(case.graph, [case.calibration]))


def main(python: str, seed: str = "0") -> int:
    cases, never_worse = [*shipped_cases(), *made_cases(int(seed))], True
    converted = list(zip(cases, convert_all(python, cases), strict=True))
    print("| network | RMS error | converter's | mean error | converter's | ours is |")
    print("|---|" + "--:|" * 4 + "---|")
    for name, graph in {case.name: case.graph for case in cases}.items():
        runs = [(case, tflite) for case, tflite in converted if case.name == name]
        ours, theirs = errors([(case, our_file(case)) for case, _ in runs]), errors(runs)
        for tensor, mine, other in zip(graph.outputs, ours, theirs, strict=True):
            figures = rms(mine), rms(other), np.abs(mine).mean(), np.abs(other).mean()
            cells = [*(f"{figure:.2f}" for figure in figures), verdict(mine, other)]
            label = f"{name}: {tensor.name}" if len(ours) > 1 else name
            print(f"| {label} | {' | '.join(cells)} |")
            never_worse &= "WORSE" not in cells
    return 0 if never_worse else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:3]) if len(sys.argv) > 1 else __doc__)
