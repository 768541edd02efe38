import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from axle_core.dataset import Entry, write_manifest
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.importing import import_recordings
from axle_train.papers.labelling import label
from axle_train.papers.reproduce import reproduce
from axle_train.papers.slicing import find_slices, two_means

REVOLUTION = 2000 * 2 * np.pi * 0.43 / (100 / 3.6)


def knocking(seed, height):
    """Two seconds at 100 km/h, with a short ring once a revolution from sample 70."""
    since = (np.arange(4000) - 70) % REVOLUTION
    ring = height * np.exp(-since / 8) * np.sin(since)
    return 1 + ring + np.random.default_rng(seed).normal(0, 0.1, 4000)


@given(st.integers(0, 999))
def test_two_means_is_no_worse_than_scikit_learns(seed):
    values = np.random.default_rng(seed).standard_t(3, 60)
    upper = two_means(values)
    inertia = sum(side.var() * len(side) for side in (values[upper], values[~upper]))
    assert inertia <= KMeans(2, n_init=3, random_state=0).fit(values[:, None]).inertia_ * (1 + 1e-9)


def test_each_revolution_gives_a_short_slice_on_the_impact_and_two_calm_thirds():
    slices = list(find_slices(knocking(0, 5), 2000, REVOLUTION))
    faults, normals = slices[::2], slices[1::2]
    turns = np.array([(fault.start - 70) / REVOLUTION for fault in faults])
    assert turns == pytest.approx(np.unique(turns.round()), abs=0.02)
    assert len(faults) >= 19
    for fault, normal in zip(faults, normals, strict=True):
        assert fault.stop - fault.start <= REVOLUTION / 4 and fault.stop <= normal.start
        assert normal.stop - normal.start == pytest.approx(2 / 3 * REVOLUTION, abs=1)
        assert fault.fft_g > 10 * normal.fft_g and fault.envelope_share > 0.9


@pytest.fixture
def merged(tmp_path):
    for source in ("model", "rig"):
        (tmp_path / source).mkdir()
        for run, depth in enumerate([0, 0.2, 0.4, 0.6] * 3):
            np.save(tmp_path / source / f"{depth}mm_100kmh_{run}.npy", knocking(run, 10 * depth))
    paths, hints = [tmp_path / "model", tmp_path / "rig"], Hints(2000, "g", wheel_radius_m=0.43)
    import_recordings(paths, tmp_path / "data", ["{flat_depth_mm}mm_{speed_kmh}kmh*"], hints=hints)
    return tmp_path / "data"


def test_slices_take_their_labels_from_the_files_names(merged, tmp_path):
    label(merged, tmp_path / "slices")
    with (tmp_path / "slices/slices.csv").open() as file:
        kinds = {
            (r["file"].split("/")[1][:3], r["part"], r["label"], float(r["flat_depth_mm"]))
            for r in csv.DictReader(file)
        }
    assert {kind for kind in kinds if kind[2] == "fault"} == {
        (f"{d}", "fault", "fault", d) for d in (0.2, 0.4, 0.6)
    }
    assert ("0mm", "fault", "normal", 0) in kinds
    with pytest.raises(InputError, match="--speed and --radius"):
        label(tmp_path / "rig", tmp_path / "other", Hints(2000, "g"))


def test_paper_2s_tables_on_a_merged_data_set(merged, tmp_path):
    tables = {t.name: t for t in reproduce(tmp_path / "out", (2,), seeds=2, data=merged)}
    assert list(tables) == [f"paper2_table{number}" for number in (7, 8, 9, 10)]
    assert min(tables["paper2_table8"].ours["fft_g: KNN", "accuracy, %", "by run"]) > 80
    assert max(tables["paper2_table10"].ours["both: KNN", "MSE", "by run"]) < 0.01


def test_every_table_has_our_figure_for_both_splits_beside_the_papers(tmp_path):
    tables = reproduce(tmp_path / "out", narrowing=16, epochs=1, runs=20, seeds=1)
    assert len(tables) == 7 == len(list((tmp_path / "out").glob("*.csv")))
    assert all(row["by window"] and row["by run"] for table in tables for row in table.rows())
    page = (tmp_path / "out/report.html").read_text()
    assert "92.14 ± 0.10" in page and "1/16 of the paper" in page and "stands in for" in page


def test_slicing_follows_a_speed_column_and_skips_standing_and_lateral_channels(tmp_path):
    vertical = np.r_[np.tile(knocking(0, 5), 3), 1 + knocking(1, 0).repeat(3)]
    table = np.c_[vertical, vertical[::-1], np.repeat([100, 0], 12_000)]
    np.savetxt(tmp_path / "a.csv", table, "%g", ",", header="left_z,left_y,speed_kmh", comments="")
    rows = label(tmp_path / "a.csv", tmp_path / "out", Hints(2000, "g", wheel_radius_m=0.43))
    assert {(row["channel"], row["speed_kmh"]) for row in rows} == {("left_z", 100)}
    assert len(rows) / 2 == pytest.approx(12_000 / REVOLUTION, rel=0.1)


def test_flats_of_unknown_depth_are_refused_for_paper_2(tmp_path):
    for run in range(6):
        np.save(tmp_path / f"{run}.npy", knocking(run, 5))
    write_manifest(tmp_path, [Entry(file=f"{run}.npy", label="flat") for run in range(6)])
    with pytest.raises(InputError, match="known depth"):
        reproduce(tmp_path / "out", (2,), data=tmp_path, hints=Hints(2000, "g", None, 100, 0.43))
