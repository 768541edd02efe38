"""Run `.tflite` files on one runtime. It needs only that runtime and NumPy, 1 or 2.

    interpret.py RUNTIME MODELS RESULTS

MODELS holds NAME.tflite and its frames, NAME.npy, int8 [frames, bytes]. RESULTS gets the outputs
in the same form, or NAME.txt with the reason that there are none.
"""

import importlib
import sys
from pathlib import Path

import numpy as np

INTERPRETERS = {
    "litert": lambda: importlib.import_module("ai_edge_litert.interpreter").Interpreter,
    "tensorflow": lambda: importlib.import_module("tensorflow").lite.Interpreter,
    "tflite-runtime": lambda: importlib.import_module("tflite_runtime.interpreter").Interpreter,
}


def run(interpreter, frames):
    interpreter.allocate_tensors()
    inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
    ends = np.cumsum([details["shape"].prod() for details in inputs])[:-1]
    for frame in frames:
        for details, part in zip(inputs, np.split(frame, ends), strict=True):
            interpreter.set_tensor(details["index"], part.reshape(details["shape"]))
        interpreter.invoke()
        yield np.concatenate([interpreter.get_tensor(d["index"]).ravel() for d in outputs])


def main(runtime, models, results):
    kind = INTERPRETERS[runtime]()
    for model in sorted(Path(models).glob("*.tflite")):
        try:
            rows = list(run(kind(str(model), num_threads=1), np.load(model.with_suffix(".npy"))))
            np.save(Path(results, f"{model.stem}.npy"), rows)
        except (RuntimeError, ValueError) as error:
            Path(results, f"{model.stem}.txt").write_text(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
