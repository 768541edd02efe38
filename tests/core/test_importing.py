import shutil

import numpy as np
import pytest

from axle_core.dataset import Entry, read_manifest, write_manifest
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.importing import import_recordings


def record(path, header="time_s\tay [m/s2]\taz [m/s2]"):
    path.parent.mkdir(parents=True, exist_ok=True)
    values = np.random.default_rng(list(str(path).encode())).normal(size=(50, 2))
    np.savetxt(path, np.c_[np.arange(50) / 2000, values], "%.4f", "\t", header=header, comments="")


def imported(tmp_path, names, patterns, **options):
    for name in names:
        record(tmp_path / "depot" / name)
    result = import_recordings([tmp_path / "depot"], tmp_path / "data", patterns, **options)
    assert read_manifest(tmp_path / "data") == result.entries
    return result


def test_a_folder_for_each_case_with_eight_wheels(tmp_path):
    cases = ["R0.46_W3_flat0p4", "R0.457_W6_flat0", "Normal_01"]
    entries = imported(
        tmp_path,
        [f"{case}/Wheel{wheel}.tsv" for case in cases for wheel in range(1, 9)],
        [
            "R{faulty_radius_m}_W{faulty_wheel}_flat{flat_depth_mm}/wheel{wheel}",
            "{label}_*/wheel{wheel}.tsv",
        ],
        hints=Hints(wheel_radius_m=0.46),
    ).entries
    assert [(e.channel, e.axis) for e in entries] == [("ay", "lateral"), ("az", "vertical")] * 24
    assert {entry.run for entry in entries} == {f"depot/{case}" for case in cases}
    assert [
        (e.file, e.axle, e.side, e.label, e.flat_depth_mm, e.radius_difference_mm)
        for e in entries
        if e.is_vertical and e.label != "healthy"
    ] == [
        ("depot/R0.457_W6_flat0/Wheel5.tsv", "3", "left", "radius", 0, 3),
        ("depot/R0.457_W6_flat0/Wheel6.tsv", "3", "right", "radius", 0, 3),
        ("depot/R0.46_W3_flat0p4/Wheel3.tsv", "2", "left", "flat", 0.4, 0),
    ]


def test_files_labelled_by_their_names(tmp_path):
    names = ["0.2mm_100kmh.csv", "0mm_80kmh (2).txt", "rig/10,5MM_60kmh.csv", "sketch.csv"]
    result = imported(
        tmp_path,
        names,
        ["{flat_depth_mm}mm_{speed_kmh}kmh*"],
        source="rig",
        hints=Hints(channel="az"),
    )
    assert [(e.flat_depth_mm, e.speed_kmh, e.label, e.source) for e in result.entries] == [
        (0.2, 100, "flat", "rig"),
        (0, 80, "healthy", "rig"),
        (10.5, 60, "flat", "rig"),
    ]
    assert len({entry.run for entry in result.entries}) == 3
    assert [file.name for file in result.unmatched] == ["sketch.csv"]


def test_the_wheels_of_a_case_in_one_folder_share_a_run(tmp_path):
    names = [f"case{case}_flat_2R_{wheel}.csv" for case in (1, 2) for wheel in ("1R", "2L", "2R")]
    entries = imported(tmp_path, names, ["case*_{label}_{faulty_wheel}_{axle}{side}"]).entries[1::2]
    assert [entry.label for entry in entries] == ["healthy", "healthy", "flat"] * 2
    assert [len({e.run for e in part}) for part in (entries[:3], entries[3:], entries)] == [1, 1, 2]


def test_nameless_columns_get_their_axes_from_the_user(tmp_path):
    record(tmp_path / "a.txt", header="")
    hints = Hints(2000, "g", channel="2")
    result = import_recordings(
        [tmp_path / "a.txt"], tmp_path / "data", [], "normal", None, "1", hints
    )
    assert [(e.channel, e.axis, e.label) for e in result.entries] == [
        ("2", "vertical", "healthy"),
        ("1", "lateral", "healthy"),
    ]


def test_merged_sets_keep_their_sources_and_need_their_origins_no_more(tmp_path):
    record(tmp_path / "outside.csv")
    for place, source in (("a/set", "simulated"), ("b/set", None)):
        record(tmp_path / place / "run.csv")
        rows = [
            Entry(file=f, source=source, notes={"train": "7"})
            for f in ("run.csv", "../../outside.csv")
        ]
        write_manifest(tmp_path / place, rows)
    originals = [
        (tmp_path / name).read_bytes() for name in ("a/set/run.csv", "outside.csv", "b/set/run.csv")
    ]
    import_recordings([tmp_path / "a/set", tmp_path / "b/set"], tmp_path / "out/both")
    moved = shutil.move(tmp_path / "out/both", tmp_path / "moved")
    entries = read_manifest(moved)
    assert [(e.source, e.notes) for e in entries] == [
        (s, {"train": "7"}) for s in ("simulated", "set") for _ in "12"
    ]
    assert [(moved / entry.file).read_bytes() for entry in entries] == [*originals, originals[1]]


@pytest.mark.parametrize(
    ("patterns", "message"),
    [
        ([], "--pattern"),
        (["{depth}mm"], r"has \{depth\}"),
        (["flat{flat_depth_mm}"], "One is ok_0.4.csv"),
        (["{label}_{flat_depth_mm}"], "named healthy"),
        (["*_{faulty_radius_m}"], "--radius"),
        (["*_{faulty_wheel}"], r"needs \{wheel\}"),
    ],
)
def test_a_bad_pattern_is_refused_and_nothing_is_written(patterns, message, tmp_path):
    with pytest.raises(InputError, match=message):
        imported(tmp_path, ["ok_0.4.csv"], patterns)
    assert [path.name for path in tmp_path.iterdir()] == ["depot"]


@pytest.mark.parametrize(
    ("name", "message"), [("W9/wheel1.csv", "none of its files"), ("W1/wheel0.csv", "count from 1")]
)
def test_wheels_that_are_numbered_otherwise_are_refused(name, message, tmp_path):
    with pytest.raises(InputError, match=message):
        imported(tmp_path, [name], ["W{faulty_wheel}/wheel{wheel}"], label="flat")


def test_a_name_that_fits_only_loosely_is_left_out_and_not_labelled(tmp_path):
    names = ["a0.4mm.csv", "a0_4mm.csv", "R0.457_x/b.csv"]
    result = imported(tmp_path, names, ["*{flat_depth_mm}mm", "{label}_*/*"], label="healthy")
    assert ({entry.flat_depth_mm for entry in result.entries}, len(result.unmatched)) == ({0.4}, 2)


def test_a_folder_for_each_class_holds_many_runs_and_a_magnitude_is_no_wheel(tmp_path):
    for name in ("a", "b"):
        record(tmp_path / f"depot/flat/{name}.csv", "time_s\tAbsolute [g]\tVertAcc [g]")
    entries = imported(tmp_path, [], ["{label}/*"]).entries
    assert [(e.run, e.channel) for e in entries] == [(f"depot/flat/{n}", "VertAcc") for n in "ab"]


def test_a_data_set_can_grow_but_loses_no_recording(tmp_path):
    (first, _) = imported(tmp_path, ["a.csv"], [], label="healthy").entries
    record(tmp_path / "b.csv")
    with pytest.raises(InputError, match=r"a\.csv would be lost"):
        import_recordings([tmp_path / "b.csv"], tmp_path / "data", label="flat")
    import_recordings([tmp_path / "data", tmp_path / "b.csv"], tmp_path / "data", label="flat")
    entries = read_manifest(tmp_path / "data")
    assert (entries[0], entries[-1].file, entries[-1].label) == (first, "b.csv", "flat")
    with pytest.raises(InputError, match="overlap"):
        import_recordings([tmp_path], tmp_path / "data", label="flat")


def test_adding_a_recording_again_neither_repeats_nor_relabels_it(tmp_path):
    data, hints = tmp_path / "data", Hints(2000, "g")
    for seed in range(2):
        np.save(tmp_path / f"{seed}.npy", np.random.default_rng(seed).normal(size=99))
    first, second = sorted(tmp_path.glob("*.npy"))
    import_recordings([first], data, label="healthy", hints=hints)
    grown = import_recordings([first, data, second], data, label="ok", hints=hints)
    assert [entry.file for entry in grown.entries] == ["0.npy", "1.npy"]
    with pytest.raises(InputError, match=r"already, as 0\.npy, with another label"):
        import_recordings([data, first], data, label="flat", hints=hints)
