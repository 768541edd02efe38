"""The commands that the manual shows, and a reader's folder in which to run them."""

import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from axle_core.model import SHIPPED

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
DOCS = sorted((ROOT / "docs").glob("*.md"))

# Installing is tests/installed's. The demo and `reproduce` are long, and have tests of their own,
# as has `flash`, which needs a board.
NOT_RUN = re.compile(r"(make|sudo|\.|pip|python3 -m venv|axlenode (demo|reproduce|flash)) ")
# Of an option that is given twice, the last counts.
SHORTENED = {"simulate": ["--runs", "10"], "train": ["--epochs", "2"], "monitor": ["--count", "1"]}
RECORDINGS = [
    "recording.csv",
    "my-recording.csv",
    "archive/2026-03-02.csv",
    "monday.csv",
    "tuesday.csv",
    "wednesday.csv",
    "rig/0.4mm_100kmh.csv",
    "cases/R0.457_W6_flat0p4/wheel6.csv",
    "cases/healthy_1/wheel1.csv",
    "simulated-data/run.csv",
]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def shell_lines(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [line.strip() for line in lines if shlex.split(line, comments=True)]


def furnish(folder, page):
    """Write the files that the manual supposes its reader to have."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    shutil.copy(SHIPPED["radius"] / "model.tflite", folder / "my_model.tflite")
    (folder / "campaign.toml").write_text("".join(blocks(page, "toml")))
    seconds = np.arange(16384) / 2000
    for seed, name in enumerate(RECORDINGS):
        z = np.random.default_rng(seed).normal(0, 0.5, len(seconds))
        z += 30 * np.exp(-300 * (seconds % 0.13)) * np.sin(2 * np.pi * 400 * (seconds % 0.13))
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(folder / name, np.c_[seconds, z], "%.4f", ",", header="time_s,z_g", comments="")
    (folder / "simulated-data/manifest.csv").write_text("file,label\nrun.csv,flat\n")


def follow(page, folder, program, environment=None, call=None):
    """Run a page's commands in turn with the axlenode at `program`, and return what each printed.

    A port or a cluster that the page names gives way to one that is started here. `call(words)`
    stands in for `program`, to save starting Python.
    """
    place = {"cwd": folder, "env": environment, "text": True}

    def run(command):
        done = subprocess.run(command, capture_output=True, timeout=300, **place)
        assert done.returncode == 0, f"{page.name}: {command}\n{done.stdout}{done.stderr}"
        return done.stdout

    def start_node(words):
        node = stack.enter_context(
            subprocess.Popen([program, *words], stdout=subprocess.PIPE, **place)
        )
        stack.callback(node.terminate)
        port = node.stdout.readline().strip()
        assert port, f"{page.name}: {words}"
        return port

    printed, port = {}, None
    with ExitStack() as stack:
        for line in shell_lines(page):
            name, *words = shlex.split(line, comments=True)
            if NOT_RUN.match(line + " "):
                continue
            if name != "axlenode":
                path = f"PATH={shlex.quote(str(program.parent))}:$PATH"
                printed[line] = run(["bash", "-ec", f"{path}\n{line}"])
            elif words[0] == "emulate":
                printed[line] = port = start_node([word for word in words if word != "&"])
            else:
                words += SHORTENED.get(words[0], [])
                if "--port" in words:
                    port = port or start_node(["emulate", "bundle", "--board", "native"])
                    words[words.index("--port") + 1] = port
                if "--scheduler" in words:
                    words[words.index("--scheduler") + 1] = _start_cluster(stack)
                printed[line] = call(words) if call else run([program, *words])
    return printed


def _start_cluster(stack):
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(n_workers=1, processes=False, **loopback)
    return stack.enter_context(cluster).scheduler_address
