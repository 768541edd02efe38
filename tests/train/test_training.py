import math

import numpy as np
import pytest
import pywt
import torch
from axle_train.wheels import group_runs, load_wheels, split_runs
from hypothesis import given
from hypothesis import strategies as st

from axle_core.dataset import Entry, write_manifest
from axle_core.errors import InputError
from axle_core.front_end import Signal
from axle_core.model import SHIPPED_MODEL, Model
from axle_core.recording import Hints
from axle_export.onnx_import.float_model import FloatModel
from axle_train.contrastive import TEMPERATURE, supervised_contrastive_loss
from axle_train.network import SoftThreshold
from axle_train.simulator.campaign import simulate
from axle_train.training import train


def load(folder, rows):
    """Wheels from manifest rows. A file's first letter seeds its samples."""
    for row in rows:
        np.save(folder / row["file"], np.random.default_rng(ord(row["file"][0])).normal(size=1024))
    write_manifest(folder, [Entry(**row) for row in rows])
    return load_wheels(folder, Signal(), Hints(2000, "g"))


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
    block, features = SoftThreshold(8).train(training), torch.randn(2, 8, 30)
    block.rounded.eval()
    magnitude = features.abs().mean(dim=2)
    thresholds = (magnitude * block.share(magnitude))[..., None].numpy()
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
    training, held_out = split_runs(runs, np.random.default_rng(seed))
    assert sorted(map(id, training + held_out)) == sorted(map(id, runs))
    assert sorted(wheel.label for run in held_out for wheel in run) == [0, 0, 1, 1]


def test_too_few_runs_are_refused(runs):
    with pytest.raises(InputError, match="too few runs with a flat"):
        split_runs(runs[:3], np.random.default_rng(0))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({}, "has no label"),
        ({"label": "squeaky"}, "not known"),
        ({"label": "Healthy", "flat_length_mm": 30}, "disagree"),
    ],
)
def test_a_doubtful_label_is_never_taken_for_healthy(row, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load(tmp_path, [{"file": "a.npy", **row}])


def test_one_signal_with_both_labels_is_refused(tmp_path):
    with pytest.raises(InputError, match="both healthy and flat"):
        load(tmp_path, [{"file": "a.npy", "label": label} for label in ("healthy", "flat")])


@pytest.mark.parametrize("architecture", ["resnet", "resnet-se-scl"])
def test_training_repeats_exactly_and_writes_no_paths(architecture, tmp_path):
    simulate(tmp_path / "data", 10)
    first, second = (train(tmp_path / "data", tmp_path / n, architecture, 2) for n in "ab")
    assert first == second == Model.open(tmp_path / "a").card
    assert b".py" not in (tmp_path / "a/model.onnx").read_bytes()


def test_the_shipped_model_tells_deep_flats_from_healthy_wheels_that_it_has_not_seen(tmp_path):
    entries, card = simulate(tmp_path / "data", 80, seed=77), Model.open(SHIPPED_MODEL).card
    network, right = FloatModel(SHIPPED_MODEL / "model.onnx"), []
    for entry in (entry for entry in entries if not 0 < entry.flat_depth_mm < 0.3):
        (counts,) = entry.read(tmp_path / "data", Hints()).counts("0", card.signal)
        (logits,) = network.run(card.signal.float_input(card.signal.frames(counts)))
        right.append(card.classes[logits.mean(axis=0).argmax()] == entry.label)
    assert np.mean(right) >= 0.95
