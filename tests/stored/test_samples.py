"""What earlier releases stored still opens, and what a later one may store is refused by name.

The samples are never written again. A new version of a format gets a sample beside the old one.
"""

import json
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch

from axle_core.bundle import Bundle
from axle_core.dataset import read_manifest
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.importing import KIND
from axle_core.model import Model
from axle_core.outputs import check_replaceable
from axle_core.recording import read_recording
from axle_core.rows import RowReader
from axle_firmware.emulator import run_image
from axle_host.bench import Benchmark
from axle_host.field import configure, fetch
from axle_host.monitor import monitor
from axle_host.validate import validate
from axle_train.checkpoint import Checkpoint
from axle_train.examples import load_examples
from axle_train.fitting import fit
from axle_train.network import ResNet, Shape
from axle_train.recipes import RECIPES
from axle_train.simulator.campaign import simulate
from axle_train.simulator.campaign_file import read_campaign
from axle_train.tasks import Task
from axle_train.windows import Windows
from support.nodes import NATIVE

HERE = Path(__file__).parent
SLOT_BYTES, RECORD_BYTES = 0x10000, 120
NEWER = "has format version 9, and this axlenode reads up to"
CAMPAIGN = "campaign-1.unfinished/axlenode-campaign.toml"


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copytree(HERE, tmp_path / "stored"))


def resume_campaign(stored):
    settings = stored / "settings.toml"
    shutil.copy(HERE / CAMPAIGN, settings)
    return simulate(stored / "campaign-1", campaign=settings)


def test_a_data_set_opens_and_is_known_as_ours():
    entries = read_manifest(folder := HERE / "data-1")
    assert [(e.label, e.flat_depth_mm) for e in entries] == [("flat", 0.4), ("healthy", 0)]
    recording = RowReader(folder, entries, Hints()).read(entries[0])
    assert (recording.rate_hz, recording.speed_kmh) == (2000, 100)
    check_replaceable(folder, KIND)


def test_a_bundle_builds_as_it_is_and_is_exact():
    result = validate(HERE / "bundle-2", emulate="native")
    assert result.passed and result.exact_frames == 19


def test_a_baseline_and_a_fetched_window_open():
    assert Benchmark.read(HERE / "bench-1.json", "bench").stages[-1].median == 2844
    window = read_recording(HERE / "window-1.csv")
    assert (window.rate_hz, window.channels["z"][1]) == (2000, 0.01875)


def test_a_campaign_is_finished_with_the_run_that_another_release_left(stored, caplog):
    marker = stored / CAMPAIGN
    marker.write_text("# Simulated by axlenode 0.0\n" + marker.read_text().partition("\n")[2])
    left = (stored / "campaign-1.unfinished/data/run_000000.npy").stat()
    assert len(resume_campaign(stored)) == 2
    assert (stored / "campaign-1/run_000000.npy").stat().st_mtime_ns == left.st_mtime_ns
    assert (stored / "campaign-1/campaign.toml").read_text().count("# Simulated by") == 2
    assert "Another version" in caplog.text


def test_a_training_goes_on_from_its_checkpoint(tmp_path):
    entries, signal = simulate(data := tmp_path / "data", 2), RECIPES["node"].signal("flat")
    examples = load_examples(data, entries, Task.of("flat", data, entries), signal, Hints())
    network = ResNet(Shape(8, 4, 4, ((8, 2),)), signal.planes, 2, thresholds=True, sized=True)
    stages = RECIPES["node"].stages(2, "resnet-se", pretrained=False, sized=True)
    state = Checkpoint(HERE / "training-1", "a small network").load()
    epochs = fit(network, Windows(examples, signal), stages, 10, 0, state)
    assert [epoch.title for epoch in epochs] == ["Classifier epoch 2 of 2"]


def test_a_node_keeps_its_settings_and_alarm_and_its_log_goes_on(native_node, stored):
    slot, log = (HERE / "flash-slot-1.bin").read_bytes(), stored / "monitor-1.jsonl"
    (flash := stored / "flash").write_bytes(slot.ljust(2 * SLOT_BYTES, b"\xff"))
    with run_image(native_node[1], NATIVE, flash=flash) as node:
        fetch(node.port, stored / "window.csv")
        next(monitor(node.port, log))
    then, now = map(json.loads, log.read_text().splitlines())
    assert then.keys() <= now.keys()
    assert (now["wheel"], now["limits_mm"], now["alarm"]["action"]) == ("2L", [35, 55], "remove")
    found, first = (read_recording(stored / name) for name in ("window.csv", "window-1.csv"))
    np.testing.assert_array_equal(found.channels["z"][:64], first.channels["z"])


def test_a_node_leaves_a_newer_record_in_its_flash_alone(native_node, tmp_path):
    rest = struct.pack("<I", 9) + (HERE / "flash-slot-1.bin").read_bytes()[8:RECORD_BYTES]
    content = (struct.pack("<I", zlib.crc32(rest)) + rest).ljust(2 * SLOT_BYTES, b"\xff")
    (flash := tmp_path / "flash").write_bytes(content)
    with run_image(native_node[1], NATIVE, flash=flash) as node:
        with pytest.raises(InputError, match="newer format version"):
            configure(node.port, "another")
        assert next(r for r in monitor(node.port) if r["windows"])["storage"] == "newer"
    assert flash.read_bytes() == content


@pytest.mark.parametrize(
    ("name", "version", "open_it"),
    [
        ("data-1/manifest.csv", "rig,1", lambda path: read_manifest(path.parent)),
        ("data-1/.axlenode.json", 'version": 1', lambda path: check_replaceable(path.parent, KIND)),
        ("model-2/card.json", 'version": 2', lambda path: Model.open(path.parent)),
        ("bundle-2/bundle.json", 'version": 2', lambda path: Bundle.open(path.parent)),
        ("bench-1.json", 'version": 1', lambda path: Benchmark.read(path, "bench")),
        ("monitor-1.jsonl", 'log": 1', lambda path: next(monitor(str(path) + ".port", path))),
        ("window-1.csv", "version 1", read_recording),
        (CAMPAIGN, "version = 1", read_campaign),
        (CAMPAIGN, "version = 1", lambda path: resume_campaign(path.parents[1])),
    ],
)
def test_a_newer_version_is_refused_by_name_and_left_alone(name, version, open_it, stored):
    newer = (stored / name).read_text().replace(version, version[:-1] + "9")
    (stored / name).write_text(newer)
    with pytest.raises(InputError, match=f"{name} {NEWER}"):
        open_it(stored / name)
    assert (stored / name).read_text() == newer


def test_a_newer_checkpoint_is_refused_by_name(tmp_path):
    torch.save({"format_version": 9}, tmp_path / "model.checkpoint")
    with pytest.raises(InputError, match=NEWER):
        Checkpoint(tmp_path / "model", "").load()
