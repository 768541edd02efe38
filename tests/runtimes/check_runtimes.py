"""Our `.tflite` files on TFLM, LiteRT, TensorFlow and tflite-runtime, and as a C array.

`make test-runtimes` makes the environments and runs this. Its name keeps it out of `make test`.
"""

import functools
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from axle_core.bundle import Bundle
from axle_core.model import SHIPPED
from axle_export.export import export
from axle_export.graph import Graph
from axle_export.operators.elementwise import Add, Logistic
from axle_export.tflite.reader import parse_tflite, read_tflite
from axle_export.tflite.writer import write_tflite
from support.graphs import random_graph
from support.tools import STRICT, run, run_tflm

HERE = Path(__file__).parent
ENVIRONMENTS = HERE.parents[1] / ".venvs"
PYTHONS = {
    "litert": sys.executable,
    "tensorflow": ENVIRONMENTS / "tensorflow/bin/python",
    "tflite-runtime": ENVIRONMENTS / "tflite-runtime/bin/python",
}
RUNTIMES = ["tflm", *PYTHONS]

# Steps away from TFLM, for the runtimes that round differently.
OPERATOR_TOLERANCE = 1
MEAN_MODEL_TOLERANCE = 2

# To cover another model, add it here. The other runtimes may reject extreme scales.
GRAPHS = {f"random-{seed}": random_graph(seed, extreme_scales=False) for seed in range(24)}
MODELS = [*SHIPPED, *GRAPHS]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Each model as its bundle has it, and again with every layer as an output."""
    folder = tmp_path_factory.mktemp("models")
    for name in MODELS:
        if name in SHIPPED:
            export(SHIPPED[name], folder / name)
            bundle = Bundle.open(folder / name)
            tflite = (bundle.folder / "model.tflite").read_bytes()
            frames = [frame.ravel() for frame in bundle.signal.int8_input(bundle.frames())]
        else:
            tflite, size = write_tflite(GRAPHS[name]), sum(t.size for t in GRAPHS[name].inputs)
            frames = np.random.default_rng(0).integers(-128, 128, (8, size), dtype=np.int8)
        graph = parse_tflite(tflite, name)
        layers = write_tflite(replace(graph, outputs=[op.output for op in graph.operators]))
        for stem, content, inputs in (
            (name, tflite, frames),
            (f"{name}-layers", layers, frames[:8]),
        ):
            (folder / f"{stem}.tflite").write_bytes(content)
            np.save(folder / f"{stem}.npy", inputs)
    return folder


@pytest.fixture(scope="module")
def outputs(models, tmp_path_factory):
    """A function from a runtime and a file's stem to its outputs, [frames, bytes]."""

    @functools.cache
    def results(runtime):
        folder = tmp_path_factory.mktemp(runtime)
        run(PYTHONS[runtime], HERE / "interpret.py", runtime, models, folder)
        return folder

    @functools.cache
    def outputs(runtime, stem):
        if runtime == "tflm":
            path = models / f"{stem}.tflite"
            return run_tflm(path.read_bytes(), read_tflite(path), np.load(models / f"{stem}.npy"))
        refusal = results(runtime) / f"{stem}.txt"
        assert not refusal.exists(), refusal.read_text()
        return np.load(results(runtime) / f"{stem}.npy")

    return outputs


def runtimes_part_ways(op):
    """XNNPACK's sums go wrong at such gains, and TFLM's sigmoid of 0 is 0 on such a scale."""
    scale = max(tensor.int8.scale for tensor in op.inputs)
    if isinstance(op, Add):
        return scale >= 256 * op.output.int8.scale
    return isinstance(op, Logistic) and scale >= 8


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_every_operator_is_within_a_step(runtime, name, models, outputs):
    """Each is judged on the runtime's own inputs to it, so that differences cannot add up."""
    stem = f"{name}-layers"
    graph = read_tflite(models / f"{stem}.tflite")
    tensors = [*graph.inputs, *graph.outputs]
    rows = np.hstack([np.load(models / f"{stem}.npy"), outputs(runtime, stem)])
    parts = np.split(rows, np.cumsum([tensor.size for tensor in tensors])[:-1], axis=1)
    values = dict(zip(tensors, parts, strict=True))
    for op in graph.operators:
        if runtime != "tflm" and name in GRAPHS and runtimes_part_ways(op):
            continue
        sources = [tensor for tensor in dict.fromkeys(op.inputs) if tensor.data is None]
        (expected,) = Graph(sources, [op.output], [op]).run([values[t] for t in sources])
        steps = np.abs(expected.reshape(len(rows), -1).astype(int) - values[op.output]).max()
        assert steps <= (0 if runtime == "tflm" else OPERATOR_TOLERANCE), op.kind


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize("runtime", PYTHONS)
def test_a_bundles_own_file_gives_nearly_what_tflm_gives(runtime, name, outputs):
    expected = outputs("tflm", name).astype(int)
    assert expected.std(axis=0).min() > 5 * MEAN_MODEL_TOLERANCE
    assert np.abs(outputs(runtime, name) - expected).mean(axis=0).max() < MEAN_MODEL_TOLERANCE


C, CPP = ["cc", "-std=c99", "-xc"], ["c++", "-std=c++17", "-xc++"]


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize(
    ("array", "caller"), [(C, C), (C, CPP), (CPP, CPP)], ids=["c", "c-from-c++", "c++"]
)
def test_the_c_array_holds_the_file_aligned(array, caller, name, models, tmp_path):
    tflm = models / name / "tflm"
    flags = [*STRICT, "-pedantic", f"-I{tflm}", "-c"]
    run(*array, *flags, tflm / "model_data.c", "-o", tmp_path / "array.o")
    run(*caller, *flags, HERE / "print_array.c", "-o", tmp_path / "caller.o")
    run(caller[0], tmp_path / "caller.o", tmp_path / "array.o", "-o", tmp_path / "program")
    assert run(tmp_path / "program") == (models / name / "model.tflite").read_bytes()


@pytest.mark.parametrize("language", [C, CPP], ids=["c", "c++"])
def test_the_c_array_is_aligned_on_a_cortex_m(language, models, tmp_path):
    """A desktop compiler aligns every large array unasked, so only this one can show a lapse."""
    source, flags = models / "flat/tflm/model_data.c", [*language[1:], *STRICT, "-mcpu=cortex-m4"]
    run("arm-none-eabi-gcc", *flags, "-c", source, "-o", tmp_path / "array.o")
    sections = run("arm-none-eabi-readelf", "--sections", "--wide", tmp_path / "array.o").decode()
    (constants,) = (line for line in sections.splitlines() if ".rodata" in line)
    assert int(constants.split()[-1]) >= 16
