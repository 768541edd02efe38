"""`validate` as a test engineer runs it: it must pass a good node, and fail every bad one."""

import json
import os
import pty
import re
import select
import shutil
import signal
import subprocess
import threading
import time
import tty
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import pytest

from axle_core.errors import InputError
from axle_export.export import export
from axle_export.tflite.writer import write_tflite
from axle_firmware.emulator import emulate
from axle_host import link
from axle_host.validate import validate
from axle_train.simulator.campaign import simulate
from support.graphs import random_graph
from support.tools import AXLENODE, axlenode

NUCLEO = "nucleo-f429zi"


def verdict(*arguments):
    done = axlenode("validate", *arguments, "--json")
    result = json.loads(done.stdout)
    assert done.returncode == (0 if result["passed"] else 1)
    return result


@contextmanager
def relay(port, meddle):
    """A second port to the node, on which `meddle(count, data)` may change each of its replies."""
    node, (near, far), stop = (
        os.open(port, os.O_RDWR | os.O_NOCTTY),
        pty.openpty(),
        threading.Event(),
    )
    tty.setraw(far)

    def carry():
        count, reply = 0, b""
        while not stop.is_set():
            ready = select.select([node, near], [], [], 0.05)[0]
            if near in ready:
                os.write(node, os.read(near, 4096))
            if node in ready:
                reply += os.read(node, 4096)
            if len(reply) > 1 and reply.endswith(b"\0"):  # it may arrive in pieces
                count += 1
                os.write(near, meddle(count, reply))
                reply = b""

    (thread := threading.Thread(target=carry)).start()
    try:
        yield os.ttyname(far)
    finally:
        stop.set()
        thread.join()
        for end in (node, near, far):
            os.close(end)


@pytest.mark.parametrize("board", [NUCLEO, "native"])
def test_the_shipped_model_passes(board, shipped_bundle):
    result = verdict(shipped_bundle, "--emulate", board)
    assert (result["passed"], result["frames"], result["exact_frames"]) == (True, 64, 64)
    assert result["float_agreement"] > 0.95
    assert result["timing"]["unit"] == ("instructions" if board == NUCLEO else "us")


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
    result = verdict(bundle, "--emulate", NUCLEO)
    assert not result["passed"] and result["exact_frames"] < result["frames"]
    assert re.search(r"difference is in frame \d+ .*layer blocks.0.second", result["problems"][0])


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
    assert (result["passed"], result["exact_frames"]) == (False, 64)
    assert result["float_agreement"] < 0.2


def test_a_node_that_stops_answering_fails(shipped_bundle):
    with (
        emulate(shipped_bundle, "native") as node,
        relay(node.port, lambda count, data: data if count < 10 else b"") as port,
    ):
        result = verdict(shipped_bundle, "--port", port)
    assert not result["passed"] and 0 < result["exact_frames"] < 10
    assert "stopped answering" in result["problems"][0]


def test_a_node_that_dies_fails(bundle):
    source = bundle / "c/model.c"
    source.write_text(
        source.read_text().replace("_run(void *arena)\n{", "_run(void *arena)\n{ __builtin_trap();")
    )
    result = verdict(bundle, "--emulate", "native")
    assert not result["passed"] and "line to the node broke" in result["problems"][0]


def test_a_silent_port_fails(shipped_bundle, monkeypatch):
    monkeypatch.setattr(link, "HELLO_ATTEMPTS", 2)
    with emulate(shipped_bundle, "native") as node, relay(node.port, lambda *_: b"") as port:
        result = validate(shipped_bundle, port)
    assert not result.passed and "No node answers" in result.problems[0]


def test_noise_and_lost_damaged_and_repeated_answers_are_survived(shipped_bundle, monkeypatch):
    monkeypatch.setattr(link, "RUN_WAIT_S", 0.2)

    def meddle(count, data):
        return {1: b"", 5: data[:9] + data[10:], 9: data * 2}.get(count, b"boot\r\n" + data)

    with emulate(shipped_bundle, "native") as node, relay(node.port, meddle) as port:
        assert validate(shipped_bundle, port).passed


def test_missing_and_busy_ports_are_told_apart(shipped_bundle, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        validate(shipped_bundle, str(tmp_path / "ttyACM9"))
    with (
        emulate(shipped_bundle, "native") as node,
        link.connect(node.port),
        pytest.raises(InputError, match="in use"),
    ):
        validate(shipped_bundle, node.port)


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
