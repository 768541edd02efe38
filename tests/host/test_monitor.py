"""`emulate --play` and `monitor`, as a person runs them."""

import json
import subprocess

import numpy as np
import pytest

from axle_core.errors import InputError
from axle_firmware.emulator import run_image
from axle_host.monitor import monitor
from support.nodes import NATIVE, playing
from support.tools import AXLENODE, axlenode


def test_a_played_flat_is_shown_and_logged_across_a_kill(native_node, wheel, tmp_path):
    np.save(tmp_path / "run.npy", wheel[1])
    play = ["--play", tmp_path / "run.npy", "--rate", "2000", "--unit", "g"]
    log, command = tmp_path / "log", [AXLENODE, "emulate", native_node[0], "--board", "native"]
    with subprocess.Popen(command + play, stdout=subprocess.PIPE, text=True) as node:
        try:
            watch = ["monitor", "--port", node.stdout.readline().strip(), "--log", log]
            with subprocess.Popen([AXLENODE, *watch], stdout=subprocess.PIPE, text=True) as first:
                shown = next(n for n, line in enumerate(first.stdout, 1) if "FLAT" in line)
                first.kill()
            log.write_text(log.read_text() + '{"axlenode_log": 1, "ti')
            last = json.loads(axlenode(*watch, "--count", 1, "--json").stdout)
        finally:
            node.terminate()
    lines = log.read_text().splitlines()
    assert json.loads(lines[shown - 1])["verdict"] == "flat" and json.loads(lines[-1]) == last


def test_it_goes_on_when_the_cable_comes_back(native_node, wheel, tmp_path):
    port = tmp_path / "ttyACM0"
    readings, seen = monitor(str(port)), []
    for _ in range(2):
        with run_image(native_node[1], NATIVE, playing(wheel[0])) as node:
            port.symlink_to(node.port)
            seen.append(next(readings))
            port.unlink()
        seen.append(next(readings))
    assert [reading["connected"] for reading in seen] == [True, False, True, False]
    assert seen[1]["verdict"] == "unknown"


def test_a_node_with_no_sensor_is_never_healthy(native_node):
    with run_image(native_node[1], NATIVE) as node:
        reading = next(reading for reading in monitor(node.port) if reading["windows"])
    assert (reading["sensor"], reading["verdict"]) == ("absent", "unknown")


def test_a_file_that_is_no_log_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("mine\n")
    with pytest.raises(InputError, match="is not a log"):
        next(monitor("/dev/null", tmp_path / "notes"))
    assert (tmp_path / "notes").read_text() == "mine\n"
