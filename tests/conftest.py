import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests themselves fill the cores

import pty
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from axle_export.export import export
from axle_firmware.build import build

SHARED = Path(__file__).parents[2] / "shared"

# A background job ignores Ctrl-C, and would hand that on to the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the outside models and recordings in ../shared")
    return SHARED


@pytest.fixture
def port():
    """A serial port with nothing at its other end."""
    ends = pty.openpty()
    yield Path(os.ttyname(ends[1]))
    for end in ends:
        os.close(end)


@pytest.fixture(scope="session")
def shipped_bundle(tmp_path_factory):
    """The shipped model, exported for the Cortex-M4. Tests must not change it."""
    folder = tmp_path_factory.mktemp("shipped") / "bundle"
    export(None, folder)
    return folder


@pytest.fixture
def bundle(shipped_bundle, tmp_path):
    """A copy to change."""
    return Path(shutil.copytree(shipped_bundle, tmp_path / "bundle"))


@pytest.fixture(scope="session")
def native_node(tmp_path_factory):
    """The shipped model's bundle in portable C, and its firmware for this computer."""
    folder = tmp_path_factory.mktemp("native") / "bundle"
    export(None, folder, "generic")
    return folder, build(folder, "native", flags=["-O3"]).elf


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """A minute of a healthy wheel at 80 km/h, and of one with a 40 mm flat, in g at 2 kHz."""
    from axle_train.simulator.campaign import simulate

    folder = tmp_path_factory.mktemp("wheel")
    text = "duration_s = 60\n[speed]\nkmh = 80\nchanging_share = 0\n"
    text += "[flat]\nlength_mm = 40\n[roughness]\nquiet_share = 0"
    (folder / "campaign.toml").write_text(text)
    entries = simulate(folder / "data", 2, 77, campaign=folder / "campaign.toml")
    return [np.load(folder / "data" / entry.file) for entry in entries]
