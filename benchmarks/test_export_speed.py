"""How long the host takes to export: MODELS=FOLDER pytest benchmarks/test_export_speed.py

Without MODELS, only the shipped models are timed.
"""

import os
from pathlib import Path

import pytest

from axle_core.model import SHIPPED
from axle_export.compiler import linear_form
from axle_export.compiler.backends import BACKENDS
from axle_export.compiler.dsp.assembly import tile_routine
from axle_export.export import export

OTHERS = sorted(Path(os.environ["MODELS"]).glob("*.tflite")) if "MODELS" in os.environ else []
SOURCES = SHIPPED | {path.name: path for path in OTHERS}


def forget_earlier_rounds():
    tile_routine.cache_clear()
    linear_form.all_results.cache_clear()


@pytest.mark.parametrize("cpu", BACKENDS)
@pytest.mark.parametrize("name", SOURCES)
def test_export(name, cpu, benchmark, tmp_path):
    arguments = (SOURCES[name], tmp_path / "bundle", cpu)
    assert benchmark.pedantic(export, arguments, setup=forget_earlier_rounds, rounds=3).kernels
