"""Real programs and independent oracles."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from tflite_micro.python.tflite_micro import runtime

AXLENODE = Path(sys.executable).with_name("axlenode")
STRICT = ["-Wall", "-Wextra", "-Werror"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def run(*command, stdin=b"", cwd=None):
    done = subprocess.run(
        [str(c) for c in command], input=stdin, capture_output=True, timeout=300, cwd=cwd
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def axlenode(*arguments, cwd=None):
    command = [AXLENODE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=500, cwd=cwd)


def run_tflm(tflite, graph, frames):
    """TFLM's outputs for int8 [frames, bytes], in the same form."""
    interpreter = runtime.Interpreter.from_bytes(tflite, arena_size=1 << 22)
    ends = np.cumsum([tensor.size for tensor in graph.inputs])[:-1]
    rows = []
    for frame in frames:
        for index, part in enumerate(np.split(frame, ends)):
            interpreter.set_input(part.reshape(graph.inputs[index].shape), index)
        interpreter.invoke()
        outputs = [interpreter.get_output(index).ravel() for index in range(len(graph.outputs))]
        rows.append(np.concatenate(outputs))
    return np.array(rows)
