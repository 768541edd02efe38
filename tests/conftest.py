import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests themselves fill the cores

import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from axle_export.export import export

SHARED = Path(__file__).parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the outside models and recordings in ../shared")
    return SHARED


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
