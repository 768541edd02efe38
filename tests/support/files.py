"""Changing `.tflite` files field by field, and holding what they compile to against TFLM."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from axle_export.compiler.emit import compile_graph
from axle_export.tflite.reader import parse_tflite
from axle_export.tflite.writer import write_tflite
from support.targets import run_on_host
from support.tools import SANITIZERS, run_tflm


def unpacked(graph):
    return schema.ModelT.InitFromPackedBuf(write_tflite(graph), 0)


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def assert_equals_tflm(tflite, folder=None, frames=3, cpu="generic", flags=SANITIZERS):
    """The file compiles and the interpreter is exact. Given a folder, the C is built and is too."""
    graph, rng = parse_tflite(tflite, "model"), np.random.default_rng(0)
    files = compile_graph(graph, cpu, "model", tflite).files
    reach = np.geomspace(128, 4, frames, dtype=int)[:, None]
    inputs = [rng.integers(-reach, reach, (frames, t.size)).astype(np.int8) for t in graph.inputs]
    expected = run_tflm(tflite, graph, np.hstack(inputs))
    found = [output.reshape(frames, -1) for output in graph.run(inputs)]
    np.testing.assert_array_equal(np.hstack(found), expected)
    if folder:
        (folder / "c").mkdir(exist_ok=True)
        for name, text in files.items():
            (folder / "c" / name).write_text(text)
        np.testing.assert_array_equal(
            run_on_host(folder / "c", np.hstack(inputs), ["cc", *flags]), expected
        )
