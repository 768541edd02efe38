import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.tools import axlenode, run

ROOT = Path(__file__).parents[2]
MAY_IMPORT = {
    "core": set(),
    "export": {"axle_core"},
    "firmware": {"axle_core"},
    "train": {"axle_core", "axle_export", "torch"},
    "host": {"axle_core", "axle_export", "axle_firmware", "axle_train"},
}
ASK_FOR_ALL_HELP = """
import sys
at_start = set(sys.modules)
from axle_host.cli import axlenode
for words in [[], *([name] for name in axlenode.commands)]:
    axlenode([*words, "--help"], standalone_mode=False)
print(*set(sys.modules) - at_start)
"""


def test_help_loads_no_library_but_click():
    *shown, last = run(sys.executable, "-c", ASK_FOR_ALL_HELP).decode().splitlines()
    loaded = {name.partition(".")[0] for name in last.split()} - sys.stdlib_module_names
    assert loaded == {"click", "axle_core", "axle_host"}
    assert any("--emulate BOARD" in line for line in shown)


def test_the_demo_learns_and_ends_with_a_validated_node(tmp_path):
    folder = tmp_path / "my démo"
    done = axlenode("demo", "--runs", 200, "--epochs", 9, "--out", folder)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[5/5]" in done.stdout and "67 of 67 frames" in done.stdout
    card = json.loads((folder / "model/card.json").read_text())
    assert card["training"]["held_out"]["run_accuracy"] > 0.65
    assert (folder / "bundle/firmware/nucleo-f429zi/node.bin").is_file()


def test_each_stage_reads_the_folder_before_it_and_prints_json(tmp_path):
    def step(command):
        done = axlenode(*command.split(), "--json", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    assert step("simulate --runs 10 --out data")["labels"] == {"healthy": 5, "flat": 5}
    understood = step("inspect data/run_000000.npy --rate 2000 --unit g")
    assert (understood["rate_hz"], understood["channels"][0]["samples"]) == (2000, 8192)
    trained = step("train data --out model --task flat --arch resnet-se --size node --epochs 2")
    assert trained["training"]["held_out_runs"] == 2
    exported = step("export model --int8 --out bundle --cpu generic --name wheel")
    assert exported["flash_bytes"] > exported["constant_bytes"] > 0
    assert step("build bundle --board native")["ram_bytes"] > exported["arena_bytes"]
    assert step("validate bundle --emulate native --data data")["exact_frames"] == 40


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("export missing.onnx --out b", "does not exist"),
        ("export junk.onnx --out b", "--calibration"),
        ("export junk.onnx --calibration junk.tflite --out b", "not a valid ONNX"),
        ("export junk.tflite --out b", "not a TFLite file"),
        ("export . --out b", "no card.json"),
        ("export --cpu z80 --out b", "cortex-m4"),
        ("export --out .", "current folder"),
        ("export --out junk.onnx/b", "junk.onnx"),
        ("train . --out m", "no manifest.csv"),
        ("build . --board native", "no bundle.json"),
        ("validate .", "--port or --emulate"),
        ("inspect junk.onnx", "not a recording"),
        ("inspect junk.onnx --rate nan", "positive"),
    ],
)
def test_bad_use_gets_one_message_and_status_2_and_writes_nothing(command, message, tmp_path):
    for name in ("junk.onnx", "junk.tflite"):
        (tmp_path / name).write_text("not a model")
    done = axlenode(*command.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and "Traceback" not in done.stderr
    assert len(list(tmp_path.iterdir())) == 2


def test_running_out_of_memory_is_no_traceback():
    program = "from axle_host import cli; cli.axlenode = lambda **_: bytes(1 << 60); cli.main()"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.startswith("Error: Memory ran out.")


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    nodes = [n for p in (ROOT / package).rglob("*.py") for n in ast.walk(ast.parse(p.read_text()))]
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    ours = {name.split(".")[0] for name in names if name.startswith(("axle_", "torch"))}
    assert ours - MAY_IMPORT[package] == {f"axle_{package}"}
