import math

import numpy as np
import pytest
import pywt
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from axle_core.dataset import Entry, write_manifest
from axle_core.errors import InputError
from axle_core.front_end import Signal
from axle_core.model import SHIPPED, Model
from axle_core.recording import Hints
from axle_export.export import export
from axle_host.validate import validate
from axle_train import checkpoint
from axle_train.calibration import alarm_probability, fit_sharpness
from axle_train.contrastive import TEMPERATURE, supervised_contrastive_loss
from axle_train.evaluation import evaluate
from axle_train.evaluation.outcomes import Outcomes
from axle_train.examples import group_runs, load_examples, split_runs
from axle_train.network import ResNet, SoftThreshold
from axle_train.recipes import RECIPES
from axle_train.simulator.campaign import simulate
from axle_train.tasks import Task
from axle_train.training import train

CLASSES = ["healthy", "flat"]


def load(folder, rows):
    """Wheels from manifest rows. A file's first letter seeds its samples."""
    for row in rows:
        np.save(folder / row["file"], np.random.default_rng(ord(row["file"][0])).normal(size=1024))
    entries = [Entry(**row) for row in rows]
    return load_examples(
        folder, entries, Task.of("flat", folder, entries), Signal(), Hints(2000, "g")
    )


def test_the_contrastive_loss_is_the_papers_formula():
    embeddings = torch.randn(6, 4, generator=torch.Generator().manual_seed(0))
    labels = [0, 1, 0, 1, 1, 0]
    z = (embeddings / embeddings.norm(dim=1, keepdim=True)).numpy()
    total = 0
    for r in range(6):
        weights = {k: math.exp(z[r] @ z[k] / TEMPERATURE) for k in range(6) if k != r}
        alike = [weight for e, weight in weights.items() if labels[e] == labels[r]]
        total -= sum(math.log(weight / sum(weights.values())) for weight in alike) / len(alike)
    loss = supervised_contrastive_loss(embeddings, torch.tensor(labels))
    assert loss.item() == pytest.approx(total / 6, rel=1e-4)


@pytest.mark.parametrize("training", [True, False])
@torch.no_grad()
def test_both_forms_of_the_block_are_a_soft_threshold(training):
    torch.manual_seed(0)
    block, features = SoftThreshold(8).train(training), torch.randn(2, 8, 1, 30)
    magnitude = features.abs().mean(dim=(2, 3))
    thresholds = (magnitude * block.share(magnitude))[..., None, None].numpy()
    expected = pywt.threshold(features.numpy(), thresholds, "soft")
    np.testing.assert_allclose(block(features), expected, atol=1e-6)


def test_wheels_of_one_run_one_file_or_the_same_samples_stay_together(tmp_path):
    rows = [("a.npy", "x"), ("b.npy", "X"), ("b.npy", "y"), ("c.npy", "y"), ("c copy.npy", None)]
    rows += [("d.npy", None), ("e.npy", None)]
    wheels = load(tmp_path, [{"file": file, "run": run, "label": "flat"} for file, run in rows])
    assert [len(run) for run in group_runs(wheels)] == [5, 1, 1]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    rows = [
        {"file": f"{chr(97 + i)}.npy", "run": str(i // 2), "flat_depth_mm": i // 2 % 2}
        for i in range(20)
    ]
    return group_runs(load(tmp_path_factory.mktemp("data"), rows))


@given(st.integers(0, 10**6))
def test_a_split_keeps_runs_whole_and_holds_out_both_classes(runs, seed):
    seen = {run[0].fingerprint for run in runs[:4]}
    training, held_out, *_ = split_runs(runs, CLASSES, np.random.default_rng(seed), seen)
    assert sorted(map(id, training + held_out)) == sorted(id(e) for run in runs for e in run)
    assert sorted(wheel.label for wheel in held_out) == [0, 0, 1, 1]
    names = [{wheel.subject.entry.run for wheel in side} for side in (training, held_out)]
    assert not names[0] & names[1] and names[0] >= set("0123")


def test_too_few_runs_are_refused(runs):
    with pytest.raises(InputError, match="too few runs with a flat"):
        split_runs(runs[:3], CLASSES, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({}, "has no label"),
        ({"label": "squeaky"}, "1 kinds of label"),
        ({"label": "Healthy", "flat_length_mm": 30}, "disagree"),
    ],
)
def test_a_doubtful_label_is_never_taken_for_healthy(row, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load(tmp_path, [{"file": "a.npy", **row}])


def test_one_signal_with_both_labels_is_refused(tmp_path):
    with pytest.raises(InputError, match="both healthy and flat"):
        load(tmp_path, [{"file": "a.npy", "label": label} for label in ("healthy", "flat")])


def test_unknown_is_no_class_and_ok_is_healthy(tmp_path):
    entries = [Entry(file="a.npy", label=label) for label in ("OK", "flat", "Unknown", "unknown")]
    assert Task.of("flat", tmp_path, entries[:2]).classes == ["healthy", "flat"]
    with pytest.raises(InputError, match="no class to learn"):
        Task.of("flat", tmp_path, entries)


def test_a_slip_among_wheel_labels_is_no_new_class(tmp_path):
    rows = [
        {"file": f"{n}.npy", "label": label} for n, label in enumerate(["flat", "healthy", "flta"])
    ]
    with pytest.raises(InputError, match="'flta' is not known"):
        load(tmp_path, rows)


def test_the_papers_network_has_the_sizes_of_its_table_2():
    network = ResNet(RECIPES["paper"].shape, 2, 2, thresholds=True, sized=False).eval()
    features, shapes = network.stem(torch.zeros(1, 2, 1, 1024)), []
    for block in network.blocks:
        shapes.append(tuple((features := block(features)).shape[1::2]))
    assert shapes == [s for s in ((64, 1024), (128, 512), (256, 256), (512, 128)) for _ in "12"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    simulate(folder := tmp_path_factory.mktemp("flats") / "data", 20, seed=5)
    return folder


@pytest.mark.parametrize("stop_after", [1, 2])
def test_an_interrupted_training_resumes_to_the_same_model(stop_after, data, tmp_path, monkeypatch):
    whole, saves, save = (
        train(data, tmp_path / "a", epochs=3, start="scratch"),
        [],
        checkpoint.Checkpoint.save,
    )

    def save_and_stop(self, state):
        save(self, state)
        saves.append(state["done"])
        if len(saves) == stop_after:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint.Checkpoint, "save", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        train(data, tmp_path / "b", epochs=3, start="scratch")
    with pytest.raises(InputError, match="not of this training"):
        train(data, tmp_path / "b", epochs=4, start="scratch")
    assert train(data, tmp_path / "b", epochs=3, start="scratch") == whole
    assert len(saves) == 3 and sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]
    assert b".py" not in (tmp_path / "a/model.onnx").read_bytes()


def test_training_starts_from_the_shipped_model_and_evaluation_skips_what_it_saw(data, tmp_path):
    card = train(data, tmp_path / "model", epochs=2)
    assert card.training.started_from == Model.open(SHIPPED["flat"]).card.onnx_sha256
    assert card.training.curve[0].training_accuracy > 0.8
    evaluation = evaluate(tmp_path / "model", data, tmp_path / "report.html")
    assert (len(evaluation.int8.labels), evaluation.trained_on) == (4, 16)
    assert evaluation.exact.scores().run_accuracy == card.training.held_out.run_accuracy
    with pytest.raises(InputError, match="other classes, input or network"):
        train(data, tmp_path / "plain", "resnet", start=tmp_path / "model")


def test_a_pair_of_vertical_channels_trains_for_radius(tmp_path):
    simulate(tmp_path / "data", 10, fault="radius")
    card = train(
        tmp_path / "data",
        tmp_path / "m",
        "resnet",
        2,
        task="radius",
        vertical_only=True,
        wavelet=True,
    )
    assert (card.classes, card.signal.channels, card.signal.front_end.levels) == (
        ["healthy", "radius"],
        2,
        3,
    )
    assert (card.training.training_runs, card.training.held_out_runs) == (8, 2)


def test_other_classes_at_another_rate_go_all_the_way_to_the_node(tmp_path):
    rng, entries = np.random.default_rng(0), []
    for number, (label, hertz) in enumerate(
        [("Normal", 300), ("inner", 1500), ("outer", 3000)] * 5
    ):
        rate = 48_000 if label == "Normal" else 12_000
        tone = np.sin(2 * np.pi * hertz * np.arange(3 * rate) / rate)
        np.save(tmp_path / f"{number}.npy", 0.1 * tone + rng.normal(0, 0.05, len(tone)))
        entries.append(Entry(file=f"{number}.npy", rate_hz=rate, unit="g", label=label))
    write_manifest(tmp_path, entries)
    card = train(tmp_path, tmp_path / "model", "resnet-se", 10)
    assert (card.classes, card.signal.rate_hz) == (["healthy", "inner", "outer"], 12_000)
    assert card.training.held_out.run_accuracy == 1
    export(tmp_path / "model", tmp_path / "bundle")
    assert validate(tmp_path / "bundle", emulate="native").passed


@pytest.mark.parametrize(("overconfidence", "runs"), [(0.5, 4000), (2.5, 4000)])
def test_calibration_undoes_overconfidence_and_sets_the_alarm(overconfidence, runs):
    rng = np.random.default_rng(0)
    labels = np.arange(runs) % 2
    true_log_odds = rng.normal(4 * labels - 2, 2)  # of two unit normals, two apart
    faults = expit(overconfidence * true_log_odds)
    unused = np.zeros(runs)
    outcomes = Outcomes(
        labels, unused, unused, np.c_[1 - faults, faults], *[unused] * 4, labels >= 0
    )
    sharpness = fit_sharpness(outcomes)
    assert sharpness == pytest.approx(1 / overconfidence, rel=0.08)
    assert alarm_probability(outcomes, sharpness) == pytest.approx(expit(2 * 2.054 - 2), abs=0.03)
