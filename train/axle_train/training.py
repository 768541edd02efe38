"""From a data set to a model folder."""

import hashlib
from pathlib import Path

import numpy as np
import torch

from axle_core import model
from axle_core.arrays import npy_bytes
from axle_core.bundle import TFLITE
from axle_core.dataset import read_manifest
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.model import EpochResult, Model, ModelCard, Scores, Sizing, Training
from axle_core.outputs import file_sha256, output_folder, reading
from axle_core.progress import log
from axle_export.conversion import trained_tflite
from axle_train.calibration import WIDE_INTERVAL, alarm_probability, fit_sharpness, size_interval
from axle_train.checkpoint import Checkpoint
from axle_train.evaluation.outcomes import Outcomes
from axle_train.examples import group_runs, load_examples, split_runs, trained_on
from axle_train.fitting import fit, torch_network
from axle_train.network import ResNet
from axle_train.preparation import choose_origin, choose_signal, known_range
from axle_train.recipes import ARCHITECTURES, RECIPES, Stage
from axle_train.storing import read_weights, write_onnx, write_weights
from axle_train.tasks import SIZE_UNITS_MM, Task
from axle_train.windows import Windows

CALIBRATION_FRAMES = 192
CHECK_FRAMES = 64
CURVE_FRAMES = 512
UNSCORED = Scores(window_accuracy=0, run_accuracy=0)


def train(
    data: Path,
    out: Path,
    architecture: str = "resnet-se-scl",
    epochs: int | None = None,
    seed: int = 0,
    hints: Hints | None = None,
    *,
    task: str = "flat",
    size: str = "node",
    start: Path | str | None = None,
    wavelet: bool | None = None,
    vertical_only: bool = False,
) -> ModelCard:
    """Train on four fifths of the runs, score and calibrate on the rest, and write the model.

    `start` is a model folder whose weights to begin with, or "scratch". Left out, it is the shipped
    model where that has the same network and input. `epochs` and `wavelet` default to the size's.
    """
    if architecture not in ARCHITECTURES or size not in RECIPES:
        raise InputError(f"Train one of {', '.join(ARCHITECTURES)}, of size node or paper.")
    recipe, hints = RECIPES[size], hints or Hints()
    if (epochs := recipe.default_epochs if epochs is None else epochs) < 2:
        raise InputError("Train for at least 2 epochs.")
    inputs = reading(data, Path(start) if start else None)
    with output_folder(out, "model") as folder, inputs, torch.random.fork_rng():
        entries = read_manifest(data)
        goal, rng = Task.of(task, data, entries), np.random.default_rng(seed)
        signal = choose_signal(
            recipe.signal(goal.name), goal, data, entries, hints, wavelet, vertical_only
        )
        origin = choose_origin(start, goal, signal, architecture, size)
        examples = load_examples(data, entries, goal, signal, hints)
        seen = trained_on(origin.folder) if origin else set()
        split = split_runs(group_runs(examples), goal.classes, rng, seen)
        sized = any(e.label and np.isfinite(e.size_mm) for e in split.training)
        sizing = origin.card.sizing if origin else None
        if sized:
            sizing = Sizing(unit_mm=SIZE_UNITS_MM[goal.name], interval=WIDE_INTERVAL)

        torch.manual_seed(seed)
        thresholds = architecture != "resnet"
        network = ResNet(recipe.shape, signal.planes, len(goal.classes), thresholds, bool(sizing))
        sources = {example.subject.entry.source or "unstated" for example in examples}
        if origin:
            read_weights(network, origin.folder / model.WEIGHTS)
            sources.update(origin.card.training.sources)
        card = ModelCard(
            task=goal.name,
            classes=goal.classes,
            sizing=sizing,
            known=known_range(split.training, goal, signal, origin),
            signal=signal,
            onnx_sha256="",
            training=Training(
                architecture=architecture,
                size=size,
                parameters=sum(parameter.numel() for parameter in network.parameters()),
                epochs=epochs,
                seed=seed,
                started_from=origin.card.onnx_sha256 if origin else None,
                sources=sorted(sources),
                training_runs=split.training_runs,
                held_out_runs=split.held_out_runs,
                held_out=UNSCORED,
            ),
        )
        job = card.model_dump_json() + str([(e.fingerprint, e.label, e.size_mm) for e in examples])
        checkpoint = Checkpoint(out, hashlib.sha256(job.encode()).hexdigest())
        windows = [Windows(side, signal) for side in (split.training, split.held_out)]
        stages = recipe.stages(epochs, architecture, pretrained=origin is not None, sized=sized)
        curve = _fit_and_record(network, card, stages, windows, checkpoint)

        write_onnx(network, signal, folder / model.NETWORK)
        write_weights(network, folder / model.WEIGHTS)
        seen.update(example.fingerprint for example in split.training)
        for name, array in (
            (model.TRAINED_ON, np.array(sorted(seen), np.uint64)),
            (model.CALIBRATION_FRAMES, windows[0].draw(rng, CALIBRATION_FRAMES).frames),
            (model.CHECK_FRAMES, windows[1].draw(rng, CHECK_FRAMES).frames),
        ):
            (folder / name).write_bytes(npy_bytes(array))
        outcomes = Outcomes.of(card, torch_network(network, signal), split.held_out)
        card = _completed(card, outcomes, curve, file_sha256(folder / model.NETWORK))
        card.write(folder / model.CARD)
        (folder / TFLITE).write_bytes(trained_tflite(Model(folder, card)))
    checkpoint.remove()
    return card


def _completed(
    card: ModelCard, held_out: Outcomes, curve: list[EpochResult], sha256: str
) -> ModelCard:
    training = card.training.model_copy(update={"held_out": held_out.scores(), "curve": curve})
    sharpness = fit_sharpness(held_out)
    changes = {
        "sharpness": sharpness,
        "alarm_from": alarm_probability(held_out, sharpness),
        "onnx_sha256": sha256,
        "training": training,
    }
    if card.sizing:
        changes["sizing"] = card.sizing.model_copy(update={"interval": size_interval(held_out)})
    return card.model_copy(update=changes)


def _fit_and_record(
    network: ResNet,
    card: ModelCard,
    stages: list[Stage],
    windows: list[Windows],
    checkpoint: Checkpoint,
) -> list[EpochResult]:
    seed, resume = card.training.seed, checkpoint.load()
    curve = [EpochResult.model_validate(result) for result in resume["curve"]] if resume else []
    samples = [
        side.draw(np.random.default_rng(seed), min(CURVE_FRAMES, side.per_epoch))
        for side in windows
    ]
    unit_mm = card.sizing.unit_mm if card.sizing else 1
    for epoch in fit(network, windows[0], stages, unit_mm, seed, resume):
        curve.append(epoch.result(network, card.signal, *samples))
        held_out = curve[-1].held_out_accuracy
        right = "" if held_out is None else f", {held_out:.1%} of held-out windows right"
        log.info("%s: loss %.3f%s", epoch.title, epoch.loss, right)
        checkpoint.save(epoch.state | {"curve": [result.model_dump() for result in curve]})
    return curve
