"""`validate` as a test engineer runs it: it must pass a good node, and fail every bad one."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest

from axle_core.errors import CheckError, InputError
from axle_export.export import export
from axle_export.tflite.writer import write_tflite
from axle_firmware.emulator import emulate
from axle_host import link
from axle_host.bench import bench
from axle_host.validate import validate
from axle_train.simulator.campaign import simulate
from support.graphs import random_graph
from support.tools import AXLENODE, axlenode

NUCLEO = "nucleo-f429zi"


def verdict(*arguments):
    done = axlenode("validate", *arguments, "--json", cwd=Path(arguments[0]).parent)
    result = json.loads(done.stdout)
    assert done.returncode == (0 if result["passed"] else 1)
    return result


@pytest.mark.parametrize(
    ("board", "cpu"), [(NUCLEO, "cortex-m4"), ("mps3-an547", "cortex-m55"), ("native", "cortex-m4")]
)
def test_the_shipped_model_passes(board, cpu, tmp_path):
    export(None, tmp_path / "bundle", cpu)
    reports = ["--junit", tmp_path / "junit.xml", "--html", tmp_path / "report.html"]
    result = verdict(tmp_path / "bundle", "--emulate", board, *reports)
    assert (result["passed"], result["frames"], result["exact_frames"]) == (True, 67, 67)
    assert result["float_agreement"] > 0.95
    assert result["timing"]["unit"] == ("us" if board == "native" else "instructions")
    suite = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert (suite.get("failures"), len(suite.findall("testcase"))) == ("0", 3)
    assert (tmp_path / "report.html").read_text().count("data:image/png") == 4


@pytest.mark.parametrize(
    ("folder", "frames"), [("measured-corrugation", 104), ("simpack-flats", 84)]
)
def test_every_frame_of_others_recordings_is_exact(folder, frames, shipped_bundle, shared):
    result = verdict(shipped_bundle, "--emulate", NUCLEO, "--data", shared / "data" / folder)
    assert (result["passed"], result["frames"], result["exact_frames"]) == (True, frames, frames)


def test_the_shipped_radius_model_passes_on_new_wheelsets(tmp_path):
    simulate(tmp_path / "data", 8, 99, fault="radius")
    assert axlenode("export", "radius", "--out", tmp_path / "bundle").returncode == 0
    result = verdict(tmp_path / "bundle", "--emulate", NUCLEO, "--data", tmp_path / "data")
    assert (result["passed"], result["exact_frames"]) == (True, 16)


def test_one_changed_weight_fails_and_its_layer_is_named(bundle):
    header = bundle / "c/model_weights.h"
    first = re.search(r"convolution_1_weights\[\d+\] = \{\s+(0x\w+)", text := header.read_text())
    header.write_text(text.replace(first[1], hex(int(first[1], 16) ^ 0x100), 1))
    result = verdict(bundle, "--emulate", "native", "--junit", bundle.parent / "junit.xml")
    assert not result["passed"] and result["exact_frames"] < result["frames"]
    assert re.search(r"difference is in frame \d+ .*layer blocks.0", result["problems"][0])
    (failure,) = ElementTree.parse(bundle.parent / "junit.xml").iter("failure")
    assert "blocks.0" in failure.get("message")
    again = verdict(bundle, "--emulate", NUCLEO, "--replay", result["failed_frame"])
    assert (again["frames"], again["exact_frames"]) == (1, 0)


def test_a_node_that_was_built_before_an_edit_fails(shipped_bundle, bundle):
    (bundle / "c/model.c").write_text((bundle / "c/model.c").read_text() + "/* edited */")
    with emulate(shipped_bundle, "native") as node:
        assert "not built from this bundle's C" in validate(bundle, node.port).problems[0]
        with pytest.raises(CheckError, match="not built from"):
            bench(bundle, node.port)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("__builtin_trap();", r"fault at 0x080\w+, with CFSR 0x00010000"),
        ("volatile char deep[9000]; deep[0] = 1;", "fault that overran the stack"),
    ],
)
def test_a_crash_fails_with_its_cause(statement, cause, bundle):
    source, start = bundle / "c/model.c", "_run(void *arena)\n{"
    source.write_text(source.read_text().replace(start, start + statement))
    result = validate(bundle, emulate=NUCLEO)
    assert re.search(cause, result.problems[0]) and result.failed_frame is not None


def test_bench_times_each_layer_and_fails_against_a_budget_or_a_baseline(tmp_path):
    (tmp_path / "other.tflite").write_bytes(write_tflite(random_graph(0)))
    layers = export(tmp_path / "other.tflite", tmp_path / "bundle").layers
    first = json.loads(axlenode("bench", tmp_path / "bundle", "--emulate", NUCLEO, "--json").stdout)
    whole = first["stages"][-1]
    assert (first["passed"], first["unit"], first["keeps_up"]) == (True, "instructions", None)
    assert [layer["name"] for layer in first["layers"]] == [layer.name for layer in layers]
    assert sum(layer["median"] for layer in first["layers"]) == pytest.approx(whole["median"], 0.1)
    assert 0 < first["stack_headroom_bytes"] < 3072 < first["ram_bytes"]
    whole["median"] = round(whole["median"] * 0.9)
    (tmp_path / "earlier.json").write_text(json.dumps(first))
    limits = {"budget": whole["median"], "baseline": tmp_path / "earlier.json"}
    slower, over = bench(tmp_path / "bundle", emulate=NUCLEO, **limits).problems
    assert "median frame has grown by 11" in slower and "slowest frame took" in over


def test_an_edit_that_changes_only_an_output_fails_even_if_it_draws_warnings(bundle):
    source = bundle / "c/model.c"
    edit = "int unused; *(int8_t *)model_output(arena, 0) ^= 1; }"
    source.write_text(source.read_text().rstrip().removesuffix("}") + edit)
    result = verdict(bundle, "--emulate", "native")
    assert result["exact_frames"] == 0 and "output byte 0" in result["problems"][0]


def test_a_float_model_of_another_shape_is_bad_input(bundle):
    x, y = (onnx.helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [1, 3]) for n in "xy")
    model = onnx.load(bundle / "float.onnx")
    model.graph.CopyFrom(
        onnx.helper.make_graph([onnx.helper.make_node("Abs", "x", "y")], "g", [x], [y])
    )
    onnx.save(model, bundle / "float.onnx")
    with pytest.raises(InputError, match="mixes files"):
        validate(bundle, emulate="native")


def test_a_node_with_another_model_fails(shipped_bundle, tmp_path):
    (tmp_path / "other.tflite").write_bytes(write_tflite(random_graph(0)))
    export(tmp_path / "other.tflite", tmp_path / "other")
    with emulate(tmp_path / "other", NUCLEO) as node:
        result = verdict(shipped_bundle, "--port", node.port)
    assert not result["passed"] and "another model" in result["problems"][0]


def test_another_models_c_in_the_bundle_fails(bundle, tmp_path):
    (tmp_path / "other.tflite").write_bytes(write_tflite(random_graph(0)))
    export(tmp_path / "other.tflite", tmp_path / "other")
    shutil.copytree(tmp_path / "other/c", bundle / "c", dirs_exist_ok=True)
    assert not verdict(bundle, "--emulate", "native")["passed"]


def test_another_front_end_fails_and_is_named(shipped_bundle, bundle):
    card = bundle / "bundle.json"
    card.write_text(card.read_text().replace('"order": 32', '"order": 31'))
    with emulate(bundle, "native") as node:
        result = validate(shipped_bundle, node.port)
    assert not result.passed and "front end" in result.problems[0]


def test_an_exact_node_fails_when_the_float_model_disagrees(bundle):
    model = onnx.load(bundle / "float.onnx")
    (weights,) = (t for t in model.graph.initializer if t.name == "classifier.weight")
    weights.raw_data = (-onnx.numpy_helper.to_array(weights)).tobytes()
    onnx.save(model, bundle / "float.onnx")
    result = verdict(bundle, "--emulate", "native")
    assert (result["passed"], result["exact_frames"]) == (False, 67)
    assert result["float_agreement"] < 0.2


def test_a_node_that_dies_fails(bundle):
    source = bundle / "c/model.c"
    source.write_text(
        source.read_text().replace("_run(void *arena)\n{", "_run(void *arena)\n{ __builtin_trap();")
    )
    result = verdict(bundle, "--emulate", "native")
    assert not result["passed"] and "line to the node broke" in result["problems"][0]


def test_data_takes_the_recording_options(shipped_bundle, tmp_path):
    np.save(path := tmp_path / "run.npy", np.random.default_rng(0).normal(0, 9, (5000, 2)))
    common = [shipped_bundle, "--emulate", "native", "--data", path]
    assert verdict(*common, "--rate", 1600, "--unit", "m/s2", "--channel", 1)["exact_frames"] == 3
    refused = axlenode("validate", *common)
    assert refused.returncode == 2 and "--unit" in refused.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_emulate_prints_its_port_and_leaves_no_emulator_behind(stop, shipped_bundle, tmp_path):
    command = [AXLENODE, "emulate", shipped_bundle, "--board", NUCLEO]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            with link.connect(port := process.stdout.readline().strip()) as node:
                assert node.identity.board == NUCLEO
        finally:
            process.send_signal(stop)
    deadline = time.monotonic() + 10
    while is_running(str(tmp_path)):
        assert time.monotonic() < deadline, f"QEMU still serves {port}"
        time.sleep(0.05)


def is_running(argument):
    def command_line(process):
        try:
            return (process / "cmdline").read_bytes()
        except OSError:  # it has just ended
            return b""

    return any(argument.encode() in command_line(p) for p in Path("/proc").glob("[0-9]*"))
