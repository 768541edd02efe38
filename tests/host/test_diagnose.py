"""`diagnose` with the shipped models, on runs that they have not seen."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import butter, lfilter

from axle_core.actions import Action, Limits, action_for
from axle_core.dataset import Entry, write_manifest
from axle_core.hints import Hints
from axle_core.importing import import_recordings
from axle_core.model import SHIPPED
from axle_core.verdict import Finding
from axle_export.export import export
from axle_host.diagnosis import diagnose
from axle_host.validate import validate
from axle_train.evaluation import evaluate
from axle_train.papers.labelling import label
from axle_train.simulator.campaign import simulate
from support.tools import axlenode

STORED = Path(__file__).parents[1] / "stored"
IN_G = Hints(2000, "g")
NOISE = np.random.default_rng(0).normal(size=20_000)
HUM = np.sin(np.arange(20_000) * np.pi / 20)


def campaign(folder, text, runs):
    (folder / "campaign.toml").write_text(text)
    return simulate(folder / "data", runs, 77, campaign=folder / "campaign.toml")


def one(folder, values, hints=IN_G, model=None):
    np.save(folder / "run.npy", values)
    (diagnosis,) = diagnose([folder / "run.npy"], model, hints)
    return diagnosis.finding


@pytest.mark.parametrize(
    "settings",
    [
        "",
        "[speed]\nkmh = [15, 25]",
        "[speed]\nchanging_share = 1\nkmh = [40, 160]",
        "[sensor]\nrate_hz = 1000\nhalf_rate_share = 0\n[speed]\nkmh = [30, 160]",
    ],
)
def test_flats_are_found_and_sized_and_healthy_wheels_are_not_condemned(settings, tmp_path):
    entries = campaign(tmp_path, f"[flat]\nlength_mm = [30, 90]\n{settings}", 60)
    findings = [diagnosis.finding for diagnosis in diagnose([tmp_path / "data"])]
    healthy, flats = findings[::2], list(zip(findings[1::2], entries[1::2], strict=True))
    assert sum(f.verdict == "flat" for f in healthy) <= 2
    assert sum(f.verdict == "healthy" for f in healthy) > 18
    errors = [f.size_mm / entry.flat_length_mm - 1 for f, entry in flats if f.verdict == "flat"]
    assert len(errors) >= 28 and np.median(np.abs(errors)) < 0.15


def test_a_wheelset_gets_a_verdict_for_each_wheel_and_one_for_its_radii(tmp_path):
    entries = simulate(tmp_path / "data", 40, 77, fault="radius")
    diagnoses = diagnose([tmp_path / "data"])
    assert [d.channel for d in diagnoses[:3]] == ["0", "2", "axle 1"]
    pairs = list(zip((d.finding.verdict for d in diagnoses[2::3]), entries[::4], strict=True))
    assert sum(verdict == entry.label for verdict, entry in pairs) >= 30
    assert sum(verdict not in (entry.label, "unknown") for verdict, entry in pairs) <= 4


def test_four_bare_columns_are_not_guessed_to_be_an_axle(wheel, tmp_path):
    np.save(tmp_path / "four.npy", wheel[0][:40_000].reshape(4, -1).T)
    assert [d.channel for d in diagnose([tmp_path / "four.npy"], hints=IN_G)] == list("0123")


def test_the_onset_is_where_the_flat_begins(wheel, tmp_path):
    finding = one(tmp_path, np.r_[wheel[0], wheel[1][:40_000]])
    assert (finding.verdict, finding.onset_s) == ("flat", pytest.approx(60, abs=1.1))
    assert finding.size_interval_mm[0] < 40 < finding.size_interval_mm[1]


@pytest.mark.parametrize("cycles", [0.02, 0.1, 0.25, 0.48])
def test_a_wheel_that_knocks_all_the_time_is_never_cleared(cycles, tmp_path):
    since = np.arange(len(NOISE)) % 1100
    knocks = 8 * np.exp(-since / 15) * np.cos(2 * np.pi * cycles * since)
    assert one(tmp_path, knocks + 0.02 * NOISE).verdict != "healthy"


def test_gravity_polarity_and_the_unit_change_no_verdict(wheel, tmp_path):
    for values, verdict in zip(wheel, ("healthy", "flat"), strict=True):
        assert one(tmp_path, 9.81 * (1 - values), Hints(2000, "m/s2")).verdict == verdict


@pytest.mark.parametrize(
    ("spoil", "hints", "reason"),
    [
        (lambda z: 0 * z + 1, IN_G, "dead sensor"),
        (lambda z: np.r_[z[:1500], np.full(9000, z[1500])], IN_G, "dead sensor"),
        (lambda z: (100 * z).clip(-16, 16), IN_G, "clipping"),
        (lambda z: z[:900], IN_G, "lasts 0.45 s"),
        (lambda z: z, Hints(2000, "g", speed_kmh=1), "standing"),
        (lambda z: z, Hints(2000, "g", speed_kmh=900), "faster"),
        (lambda z: z / 1000, IN_G, "too quiet"),
        (lambda z: z * 1000, IN_G, "louder"),
        (lambda z: z[::4], Hints(500, "g"), "500 Hz"),
        (lambda z: 1 + 0.3 * NOISE, IN_G, "only noise"),
        (lambda z: 0.3 * NOISE, Hints(1000, "g"), "only noise"),
        (lambda z: HUM + 0.01 * NOISE, IN_G, "single tone"),
        (lambda z: HUM + 0.8 * HUM**3 + 0.1 * NOISE, IN_G, "single tone"),
        (lambda z: 0.1 * HUM + 0.1 * NOISE, IN_G, "only noise"),
        (lambda z: lfilter(*butter(6, 0.3), 0.1 * NOISE), IN_G, "only noise"),
        (lambda z: lfilter(*butter(2, 0.1), NOISE), IN_G, "only noise"),
        (lambda z: lfilter([0.05], [1, -0.999], NOISE), IN_G, "only noise"),
        (lambda z: np.r_[z[:20_000], np.zeros(100_000)], IN_G, "dead sensor"),
        (lambda z: np.r_[z, np.zeros(10_000)], IN_G, "dead sensor"),
    ],
)
def test_what_cannot_be_judged_is_unknown_with_the_reason(spoil, hints, reason, wheel, tmp_path):
    finding = one(tmp_path, spoil(wheel[0]), hints)
    assert (finding.verdict, finding.probability, finding.size_mm) == ("unknown", None, None)
    assert reason in finding.reason


@pytest.mark.parametrize(
    ("high", "action"), [(22, Action.WATCH), (23, Action.PLAN), (34, Action.REMOVE)]
)
def test_the_action_allows_for_a_flat_worn_to_its_longest(high, action):
    assert action_for("flat", Finding("flat", None, 0.99, 20, (15, high)), Limits()) is action


def test_a_fleet_report_has_the_worst_wheel_first_and_outlives_a_bad_file(wheel, tmp_path):
    archive = tmp_path / "archive"
    files = {"a_2026-05-04": 0, "a_2026-06-04": 0, "=<b>_2026-05-04": 0, "=<b>_20260604": 1}
    (archive / "train 7").mkdir(parents=True)
    for name, faulty in files.items():
        np.save(archive / "train 7" / f"{name}.npy", wheel[faulty][:20_000])
    np.save(archive / "train 7/=<b>_2026-07-04.npy", np.zeros(20_000))
    (archive / "broken.wav").write_text("not a recording")
    for _ in range(2):  # the second time, the report lies in the archive
        done = axlenode(
            "diagnose", ".", "--rate", 2000, "--unit", "g", "--out", "report", "--json", cwd=archive
        )
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        assert (done.returncode, len(lines)) == (0, 6) and "broken.wav" in done.stderr
    with (archive / "report/diagnoses.csv").open() as file:
        rows = [(row["wheel"], row["date"], row["verdict"]) for row in csv.DictReader(file)]
    worst = "train 7/=<b>, 0"
    assert rows[:4] == [
        (worst, "2026-05-04", "healthy"),
        (worst, "2026-06-04", "flat"),
        (worst, "2026-07-04", "unknown"),
        ("broken", "", "unknown"),
    ]
    page = (archive / "report/report.html").read_text()
    assert "=&lt;b&gt;" in page and "<b>" not in page and page.count("<svg") == 2


@pytest.mark.parametrize(
    ("recordings", "summary"),
    [
        ({"a_2026-01-01": 0, "a_2026-02-01": None}, "1 check"),
        ({"a_2026-01-01": 1, "a_2026-02-01": None}, "1 remove"),
        ({"a_2026-01-01": 1, "a_2026-02-01T1204": 0}, "1 none"),
        ({"2026-03-01_1204": 1, "2026-03-02_1205": 0}, "1 remove, 1 none"),
        ({"a_20260301_120400": 1, "a_20260301_130000": 0}, "1 remove"),
        ({"date 2026-01-09": 0, "date 2026-3-7": 1}, "1 remove"),
        ({"date 2026-01-09": 1, "date 07.03.2026": 0}, "1 none"),
        ({"date 2026-05-09": 0, "date March": 1}, "1 remove"),
    ],
)
def test_no_healthy_recording_hides_what_may_be_later(recordings, summary, wheel, tmp_path):
    for name, faulty in recordings.items():
        np.save(
            tmp_path / f"{name}.npy", np.zeros(9000) if faulty is None else wheel[faulty][:9000]
        )
    if dates := [name[5:] for name in recordings if name.startswith("date")]:
        rows = [Entry(file=f"date {d}.npy", notes={"wheel": "w", "date": d}) for d in dates]
        write_manifest(tmp_path, rows)
    diagnose([tmp_path], hints=IN_G, out=tmp_path / "report")
    assert f"axles: {summary}." in (tmp_path / "report/report.html").read_text()


def test_lateral_channels_are_no_wheels_and_loose_ones_clear_no_axle(tmp_path):
    entry = simulate(tmp_path / "data", 2, 77, fault="radius")[-1]
    values = np.load(tmp_path / "data" / entry.file)
    values[:, 1::2] = 0.03 * NOISE[: values.size // 2].reshape(-1, 2)
    assert "only noise" in one(tmp_path, values, model=SHIPPED["radius"]).reason
    np.savetxt(tmp_path / "y.csv", values[:, 0], header="acc_y", comments="")
    assert "no vertical channel" in diagnose([tmp_path / "y.csv"], hints=IN_G)[0].finding.reason
    (asked,) = diagnose([tmp_path / "y.csv"], hints=Hints(2000, "g", channel="acc_y"))
    assert asked.channel == "acc_y"


def test_evaluate_finds_a_late_flat_as_diagnose_does(wheel, tmp_path):
    np.save(tmp_path / "late.npy", np.r_[wheel[0], wheel[1][:40_000]])
    write_manifest(tmp_path, [Entry(file="late.npy", flat_length_mm=40)])
    figures = evaluate(SHIPPED["flat"], tmp_path, tmp_path / "r.html", IN_G).int8.figures()
    assert (figures["run_recall"], figures["run_false_alarms"]) == (1, None)
    assert figures["size_error_mm"] < 10


def test_a_manifests_missing_file_stops_nothing_else(wheel, tmp_path):
    np.save(tmp_path / "a.npy", wheel[1][:9000])
    write_manifest(tmp_path, [Entry(file="gone.npy"), Entry(file="a.npy")])
    assert [d.finding.verdict for d in diagnose([tmp_path], hints=IN_G)] == ["unknown", "flat"]


def test_a_bundle_gives_its_models_verdict_and_no_torch_is_loaded(wheel, shipped_bundle, tmp_path):
    by_bundle, by_default = (one(tmp_path, wheel[1], model=m) for m in (shipped_bundle, None))
    assert by_bundle.size_mm == pytest.approx(by_default.size_mm, rel=0.02)
    script = "import sys, axle_host.cli\ntry: axle_host.cli.main()\n"
    script += "finally: print('torch' in sys.modules)"
    command = [
        sys.executable,
        "-c",
        script,
        "diagnose",
        tmp_path / "run.npy",
        "--rate=2000",
        "--unit=g",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert ("FLAT" in done.stdout, done.stdout.split()[-1], done.stderr) == (True, "False", "")


@pytest.mark.parametrize("version", [1, 2])
def test_earlier_releases_models_and_bundles_still_work(version, wheel, tmp_path):
    export(STORED / f"model-{version}", bundle := tmp_path / "bundle")
    shutil.copy(STORED / f"bundle-{version}.json", bundle / "bundle.json")
    assert validate(bundle, emulate="native").passed
    for model in (STORED / f"model-{version}", bundle):
        assert [one(tmp_path, z, model=model).verdict for z in wheel] == ["healthy", "flat"]


def test_others_recordings(shared):
    def findings(folder):
        return {
            (d.file.name[:11], d.channel): d.finding for d in diagnose([shared / "data" / folder])
        }

    assert [f.verdict for f in findings("measured-corrugation").values()] == ["healthy"] * 4
    simpack = findings("simpack-flats")
    flat = simpack.pop(("L030_TI_Hig", "az WITH FLAT"))
    assert (flat.verdict, flat.size_mm) == ("flat", pytest.approx(30, rel=0.25))
    assert len(simpack) == 5 and all(finding.verdict != "flat" for finding in simpack.values())
    cabin = diagnose([shared / "data/tram-cabin"], hints=Hints(500, "m/s2"))
    assert [(d.channel, d.finding.verdict) for d in cabin] == [("z", "unknown")] * 3


def test_the_report_is_one_file_whose_figures_are_scikit_learns(tmp_path):
    from sklearn import metrics

    simulate(tmp_path / "data", 60, 78)
    evaluation = evaluate(
        SHIPPED["flat"],
        tmp_path / "data",
        tmp_path / "r.html",
    )
    outcomes, figures = evaluation.int8, evaluation.int8.figures()
    assert figures["auc"] == pytest.approx(
        metrics.roc_auc_score(outcomes.labels, outcomes.fault_probabilities)
    )
    alarms, found, _ = metrics.roc_curve(outcomes.labels, outcomes.fault_probabilities)
    assert figures["recall_at_1_percent"] == pytest.approx(found[alarms <= 0.01].max())
    assert figures["size_r2_of_faults"] == pytest.approx(
        metrics.r2_score(outcomes.true_sizes_mm[1::2], outcomes.sizes_mm[1::2])
    )
    assert figures["size_error_mm"] == pytest.approx(
        evaluation.exact.figures()["size_error_mm"], abs=0.3
    )
    page = (tmp_path / "r.html").read_text()
    assert page.count('src="data:image/png') == 7 == page.count("src=") and "href" not in page


def test_short_files_that_are_scored_together_keep_their_own_results(wheel, tmp_path):
    rng = np.random.default_rng(0)
    for number in range(24):
        start, length = rng.integers(90_000), rng.choice([900, 2100, 5000, 9000, 30_000])
        np.save(tmp_path / f"{number:02}.npy", wheel[number % 2][start : start + length])
    (tmp_path / "07.npy").write_text("torn")
    together = [d.fields() for d in diagnose([tmp_path], hints=IN_G)]
    alone = [diagnose([path], hints=IN_G)[0].fields() for path in sorted(tmp_path.iterdir())]
    assert together == alone
    assert {d["verdict"] for d in together} == {"healthy", "flat", "unknown"}


def test_our_own_tables_in_an_archive_are_no_recordings(wheel, tmp_path):
    (archive := tmp_path / "archive").mkdir()
    for name, speed in (("rolling", 80), ("standing", 0)):
        table = np.c_[wheel[1][:9000], np.full(9000, speed)]
        np.savetxt(archive / f"{name}.csv", table, "%g", ",", header="z_g,speed_kmh", comments="")
    hints = Hints(2000, "g", wheel_radius_m=0.46)
    assert {row["file"] for row in label(archive, archive / "slices", hints)} == {"rolling.csv"}
    for _ in range(2):
        assert len(diagnose([archive], hints=hints, out=archive / "report")) == 2
    imported = import_recordings([archive], tmp_path / "data", label="flat", hints=hints)
    assert len(imported.entries) == 2


def test_a_diagnosis_of_nothing_leaves_the_earlier_report(wheel, tmp_path):
    np.save(run := tmp_path / "run.npy", wheel[1][:9000])
    diagnose([run], hints=IN_G, out=tmp_path / "report")
    earlier = (tmp_path / "report/diagnoses.csv").read_text()
    run.write_text("")
    assert diagnose([run], hints=IN_G, out=tmp_path / "report")[0].is_error
    assert (tmp_path / "report/diagnoses.csv").read_text() == earlier
