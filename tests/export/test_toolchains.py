"""The generated C under other compilers and options."""

import numpy as np
import pytest

from axle_export.tflite.writer import write_tflite
from support.blocks import random_block, random_mobile_block
from support.exactness import hard_frames, write_c
from support.graphs import GraphMaker, random_graph
from support.targets import ARM, ARM_CLANG, ARM_GCC, arm_flags, run_on_arm, run_on_host
from support.tools import STRICT, run, run_tflm


@pytest.fixture(scope="module", params=["blocks", "random"])
def case(request):
    maker = GraphMaker(5)
    outputs = [output for _ in range(4) for output in random_block(maker)]
    blocks = maker.graph(outputs + [random_mobile_block(maker) for _ in range(3)])
    graph = blocks if request.param == "blocks" else random_graph(3)
    tflite, frames = write_tflite(graph), hard_frames(graph)
    return tflite, frames, run_tflm(tflite, graph, frames)


@pytest.mark.parametrize("cpu", ARM)
@pytest.mark.parametrize(
    "compiler",
    [[*ARM_GCC, "-O0"], [*ARM_GCC, "-Os"], [*ARM_CLANG, "-O0"], [*ARM_CLANG, "-O2"]],
    ids=lambda compiler: compiler[0] + compiler[-1],
)
def test_arm_code_is_exact_with_any_compiler(compiler, cpu, case, tmp_path):
    tflite, frames, expected = case
    found = run_on_arm(write_c(tflite, cpu, tmp_path, seed=1), frames, cpu, compiler)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("cpu", ["generic", *ARM])
def test_it_builds_as_cpp(cpu, case, tmp_path):
    tflite, frames, expected = case
    c_folder, as_cpp = write_c(tflite, cpu, tmp_path, seed=1), ["-std=c++11", "-x", "c++"]
    np.testing.assert_array_equal(run_on_host(c_folder, frames, ["c++", *as_cpp]), expected)
    if cpu in ARM:
        flags = [*arm_flags(cpu), *STRICT, *as_cpp, "-fsyntax-only"]
        run("arm-none-eabi-g++", *flags, c_folder / "model.c")


def test_helium_files_run_on_a_cortex_m4(case, tmp_path):
    tflite, frames, expected = case
    found = run_on_arm(write_c(tflite, "cortex-m55", tmp_path), frames, "cortex-m4")
    np.testing.assert_array_equal(found, expected)
