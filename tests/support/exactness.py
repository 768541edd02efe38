"""A graph on every back end, against TFLM's reference kernels."""

from unittest.mock import patch

import numpy as np

from axle_export.compiler import emit
from axle_export.compiler.backends import BACKENDS
from axle_export.tflite.reader import parse_tflite
from axle_export.tflite.writer import write_tflite
from support.targets import ARM, HOST_CC, run_on_arm, run_on_host
from support.tools import run_tflm


def hard_frames(graph, seed=0):
    """Noise at two levels, both rails, and a random choice of the rails."""
    rng = np.random.default_rng(seed)
    zero = np.concatenate([np.full(t.size, t.int8.zero_point) for t in graph.inputs])
    noise = [rng.integers(-128, 128, zero.size), rng.normal(zero, 20)]
    rails = [0 * zero - 128, 0 * zero + 127, rng.choice([-128, 127], zero.size)]
    return np.clip(noise + rails, -128, 127).astype(np.int8)


def write_c(tflite, cpu, folder, seed=None):
    """With a `seed`, each layer takes any of its kernels, not only one that pays."""
    rng = np.random.default_rng(seed)

    def any_kernels(offers, allowance):
        return [kernels[rng.integers(len(kernels))] for kernels in offers]

    with patch.object(emit, "choose", emit.choose if seed is None else any_kernels):
        program = emit.compile_graph(parse_tflite(tflite, "random"), cpu, "model", tflite)
    (c_folder := folder / cpu / "c").mkdir(parents=True, exist_ok=True)
    (c_folder / "model_kernels.S").unlink(missing_ok=True)
    for name, text in program.files.items():
        (c_folder / name).write_text(text)
    return c_folder


def assert_exact(graph, folder, seed=None, plain_twins=True, host_compiler=HOST_CC):
    """Returns each CPU's C. `plain_twins` also runs the Arm CPUs' files on this computer."""
    tflite, frames, sources = write_tflite(graph), hard_frames(graph), {}
    expected = run_tflm(tflite, graph, frames)
    for cpu in BACKENDS:
        c_folder = write_c(tflite, cpu, folder, seed)
        if cpu in ARM:
            np.testing.assert_array_equal(run_on_arm(c_folder, frames, cpu), expected, cpu)
        if plain_twins or cpu not in ARM:
            found = run_on_host(c_folder, frames, host_compiler)
            np.testing.assert_array_equal(found, expected, f"{cpu}'s plain C")
        sources[cpu] = (c_folder / "model.c").read_text()
    return sources
