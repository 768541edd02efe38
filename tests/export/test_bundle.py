"""What `export` writes, and what it refuses."""

import json
import shutil
import sys
from itertools import combinations
from statistics import geometric_mean

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from hypothesis import given
from hypothesis import strategies as st

from axle_core.errors import InputError
from axle_export.compiler.dsp.assembly import tile_routine
from axle_export.compiler.dsp.finish import Finish
from axle_export.compiler.dsp.tile import BLEND, Tile
from axle_export.compiler.emit import compile_graph
from axle_export.compiler.kernel import Kernel
from axle_export.compiler.memory import plan_memory
from axle_export.export import export
from axle_export.graph import Graph, Tensor
from axle_export.tflite.reader import parse_tflite, read_tflite
from axle_export.tflite.writer import write_tflite
from axle_firmware.build import model_flash_bytes
from support.exactness import hard_frames
from support.graphs import random_graph
from support.targets import run_on_arm
from support.tools import STRICT, run

CORTEX_M4 = ["-mcpu=cortex-m4", "-mthumb"]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize(
    ("family", "cpu", "cost", "each", "mean", "ram"),
    [
        ("se", "cortex-m4", "cycles", 5.5, 7, 0.6),
        ("se", "cortex-m55", "instructions", 12, 15, 0.7),
        ("mlperf", "cortex-m4", "cycles", 1.8, 2.6, 1),
        ("mlperf", "cortex-m55", "instructions", 1.5, 2, 1),
    ],
)
def test_the_lead_over_the_peer_by_the_meter(family, cpu, cost, each, mean, ram, shared, tmp_path):
    peers, gains = json.loads((shared / "models/peer.json").read_text())["models"], []
    for source in (shared / "models").glob(f"{family}_*.tflite"):
        report, peer = export(source, tmp_path / "bundle", cpu), peers[source.stem][cpu]
        meter = [sys.executable, shared / "meter/meter.py"]
        ours = json.loads(run(*meter, source, tmp_path / "bundle/c", cpu))
        assert ours["exact"]
        assert ours["ram"] <= ram * peer["ram"] and ours["flash"] <= peer["flash"]
        assert sum(layer.cost for layer in report.layers) == pytest.approx(
            ours[cost], rel=0.1 if family == "se" else 0.3
        )
        gains.append(peer[cost] / ours[cost])
    assert min(gains) >= each and geometric_mean(gains) >= mean


def test_optimising_for_size_gives_the_same_answers_in_less_flash(shipped_bundle, tmp_path):
    export(None, tmp_path / "small", optimize="size")
    assert model_flash_bytes(tmp_path / "small") < 0.7 * model_flash_bytes(shipped_bundle)
    frames = hard_frames(read_tflite(shipped_bundle / "model.tflite"))
    usual = shutil.copytree(shipped_bundle / "c", tmp_path / "usual/c")
    small, quick = (run_on_arm(c, frames, "cortex-m4") for c in (tmp_path / "small/c", usual))
    np.testing.assert_array_equal(small, quick)


def test_the_same_model_gives_the_same_files(shipped_bundle, tmp_path):
    export(None, tmp_path / "again")
    assert contents(tmp_path / "again") == contents(shipped_bundle)


def test_the_c_array_holds_the_tflite_file_aligned(shipped_bundle, tmp_path):
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "model_data.h"\n'
        "int main(void) { fwrite(model_data, 1, MODEL_DATA_BYTES, stdout); "
        "return (size_t)model_data % 16; }"
    )
    tflm = shipped_bundle / "tflm"
    run(
        "cc", *STRICT, f"-I{tflm}", tmp_path / "main.c", tflm / "model_data.c", "-o", tmp_path / "a"
    )
    assert run(tmp_path / "a") == (shipped_bundle / "model.tflite").read_bytes()


def test_two_models_link_together_with_no_heap_and_no_mutable_globals(shipped_bundle, tmp_path):
    export(shipped_bundle / "model.tflite", tmp_path / "other", name="other")
    sources = [*shipped_bundle.glob("c/*.[cS]"), *tmp_path.glob("other/c/*.[cS]")]
    flags = ["-std=c99", "-pedantic", "-O2", *STRICT, *CORTEX_M4, "-r", "-nostdlib"]
    run("arm-none-eabi-gcc", *flags, *sources, "-o", tmp_path / "both.o")
    symbols = [
        line.split()[-2:]
        for line in run("arm-none-eabi-nm", tmp_path / "both.o").decode().splitlines()
    ]
    assert ["T", "model_run"] in symbols and ["T", "other_run"] in symbols
    assert not [name for kind, name in symbols if kind in "bBdDC"]
    assert {name for kind, name in symbols if kind == "U"} <= {"memcpy", "memset"}


@pytest.mark.parametrize("depth", [4, 8, 13, 24, 96, 101])
def test_a_tiles_channel_loop_fits_the_flash_cache(depth, shipped_bundle, tmp_path):
    finishes = [Finish(gain, (-128, 127), False, None) for gain in (1, BLEND)]
    tile = Tile(3, 1, depth, (0, depth, 2 * depth), depth, 2 * depth, *finishes)
    preamble = (shipped_bundle / "c/model_kernels.S").read_text().partition("#endif")[0]
    preamble += ".equ PANEL_END, 0\n.equ OUTPUT, 8\n"
    loop = "2:" + tile_routine(tile).text.partition("2:")[2].partition("bcs 2b")[0] + "bcs 2b"
    (tmp_path / "loop.S").write_text(f"{preamble}{loop}\n#endif\n")
    run(
        "arm-none-eabi-gcc",
        *CORTEX_M4,
        f"-I{shipped_bundle}/c",
        "-c",
        tmp_path / "loop.S",
        "-o",
        tmp_path / "loop.o",
    )
    assert 400 < int(run("arm-none-eabi-size", tmp_path / "loop.o").split()[6]) <= 1024


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(0, 99), st.integers(0, 9)), min_size=1))
def test_buffers_that_are_alive_together_never_overlap(layers):
    tensors, kernels = [Tensor("input", (7,))], []
    for size, skip, scratch in layers:
        inputs = [tensors[-1], tensors[skip % len(tensors)]]
        tensors.append(Tensor("layer", (size,)))
        kernels.append(Kernel("f", inputs, tensors[-1], "", scratch_bytes=scratch))
    plan = plan_memory(Graph(tensors[:1], tensors[-1:], []), kernels, {})
    for step, kernel in enumerate(kernels):
        needed = {t for later in kernels[step:] for t in later.inputs if t in tensors[: step + 1]}
        spans = [(plan.offsets[t], t.size) for t in {*needed, kernel.output}]
        spans += [(plan.offsets[kernel], kernel.scratch_bytes)] if kernel.scratch_bytes else []
        assert all(a + size <= b for (a, size), (b, _) in combinations(sorted(spans), 2))
        assert all(start % 4 == 0 and start + size <= plan.arena_bytes for start, size in spans)


def test_a_name_from_a_file_stays_inside_its_comment():
    graph = random_graph(0)
    for tensor in graph.tensors:
        tensor.name = "*/ evil(); /* ??/\n#error \\"
    code = "".join(compile_graph(graph, "cortex-m4", "model", b"").files.values())
    assert "evil" in code and "*/ evil" not in code and "#error" not in code


@pytest.mark.parametrize("name", ["9lives", "a-b", "../up", "stdint", "axle_geometry", ""])
def test_a_name_that_c_cannot_take_is_refused(name, tmp_path):
    with pytest.raises(InputError, match="cannot name C files"):
        export(None, tmp_path / "bundle", name=name)


def test_a_bundle_is_not_replaced_by_an_export_of_its_own_file(bundle):
    with pytest.raises(InputError, match="would be replaced"):
        export(bundle / "model.tflite", bundle)


def test_a_float_file_is_refused_as_such():
    model = schema.ModelT.InitFromPackedBuf(write_tflite(random_graph(0)), 0)
    model.subgraphs[0].tensors[0].type = schema.TensorType.FLOAT32
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    with pytest.raises(InputError, match="is float32, not int8"):
        parse_tflite(bytes(builder.Output()), "model")


def test_a_damaged_file_is_compiled_or_refused_but_never_crashes():
    whole, rng, refused = write_tflite(random_graph(4, branches=2)), np.random.default_rng(0), 0
    for trial in range(300):
        content = np.frombuffer(whole, np.uint8).copy()
        content[rng.integers(len(whole), size=2)] = rng.integers(256, size=2)
        content = content[: rng.integers(len(whole)) if trial % 10 == 0 else None].tobytes()
        try:
            compile_graph(parse_tflite(content, "damaged"), "cortex-m4", "model", content)
        except InputError:
            refused += 1
    assert 30 < refused < 300
