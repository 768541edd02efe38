"""From a data set to a model folder."""

import hashlib
from pathlib import Path

import numpy as np
import torch

from axle_core import model
from axle_core.arrays import Array
from axle_core.dataset import Entry, read_manifest
from axle_core.errors import InputError
from axle_core.front_end import Signal
from axle_core.hints import Hints
from axle_core.model import SHIPPED, EpochResult, Known, Model, ModelCard, Scores, Sizing, Training
from axle_core.outputs import file_sha256, output_folder
from axle_core.progress import log
from axle_train.calibration import WIDE_INTERVAL, fit_sharpness, size_interval
from axle_train.checkpoint import Checkpoint
from axle_train.evaluation.outcomes import Outcomes
from axle_train.examples import Example, group_runs, load_examples, split_runs
from axle_train.fitting import fit, torch_network
from axle_train.network import ResNet
from axle_train.recipes import ARCHITECTURES, RECIPES, Stage
from axle_train.storing import read_weights, write_onnx, write_weights
from axle_train.tasks import SIZE_UNITS_MM, Task
from axle_train.windows import Windows

CALIBRATION_FRAMES = 192
CHECK_FRAMES = 64
CURVE_FRAMES = 512
LOUDNESS_MARGIN = 2
WAVELET_LEVELS = 3
SCRATCH = "scratch"
UNSCORED = Scores(window_accuracy=0, run_accuracy=0, run_recall=0, run_false_alarms=0)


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
    if (
        architecture not in ARCHITECTURES
        or size not in RECIPES
        or (epochs is not None and epochs < 2)
    ):
        raise InputError(
            f"Train one of {', '.join(ARCHITECTURES)}, of size {' or '.join(RECIPES)}, "
            "for at least 2 epochs."
        )
    recipe, hints, entries = RECIPES[size], hints or Hints(), read_manifest(data)
    epochs, goal = epochs or recipe.default_epochs, Task.of(task, data, entries)
    signal = _signal(recipe.signal(goal.name), goal, data, entries, hints, wavelet, vertical_only)
    with output_folder(out, "model") as folder, torch.random.fork_rng():
        origin = _origin(start, goal, signal, architecture, size)
        rng = np.random.default_rng(seed)
        examples = load_examples(data, entries, goal, signal, hints)
        training_runs, held_out_runs = split_runs(group_runs(examples), goal.classes, rng)
        training, held_out = (
            [e for run in runs for e in run] for runs in (training_runs, held_out_runs)
        )
        sized = any(e.label and np.isfinite(e.size_mm) for e in training)
        sizing = (
            Sizing(unit_mm=SIZE_UNITS_MM[goal.name], interval=WIDE_INTERVAL)
            if sized or (origin and origin.card.sizing)
            else None
        )

        torch.manual_seed(seed)
        thresholds = architecture != "resnet"
        network = ResNet(recipe.shape, signal.planes, len(goal.classes), thresholds, bool(sizing))
        if origin:
            read_weights(network, origin.folder / model.WEIGHTS)
        card = ModelCard(
            task=goal.name,
            classes=goal.classes,
            sizing=sizing,
            known=_known(training, signal, origin),
            signal=signal,
            onnx_sha256="",
            training=Training(
                architecture=architecture,
                size=size,
                parameters=sum(parameter.numel() for parameter in network.parameters()),
                epochs=epochs,
                seed=seed,
                started_from=origin.card.onnx_sha256 if origin else None,
                sources=sorted({e.subject.entry.source or "unstated" for e in examples}),
                training_runs=len(training_runs),
                held_out_runs=len(held_out_runs),
                held_out=UNSCORED,
            ),
        )
        job = card.model_dump_json() + str([(e.fingerprint, e.label, e.size_mm) for e in training])
        checkpoint = Checkpoint(out, hashlib.sha256(job.encode()).hexdigest())
        windows = [Windows(side, signal) for side in (training, held_out)]
        stages = recipe.stages(epochs, architecture, pretrained=origin is not None, sized=sized)
        curve = _fit_and_record(network, card, stages, windows, checkpoint)

        write_onnx(network, signal, folder / model.NETWORK)
        write_weights(network, folder / model.WEIGHTS)
        np.save(
            folder / model.TRAINED_ON,
            np.unique(np.array([e.fingerprint for e in training], np.uint64)),
        )
        np.save(folder / model.CALIBRATION_FRAMES, windows[0].draw(rng, CALIBRATION_FRAMES).frames)
        np.save(folder / model.CHECK_FRAMES, windows[1].draw(rng, CHECK_FRAMES).frames)
        outcomes = Outcomes.of(card, torch_network(network, signal), held_out)
        card = card.model_copy(
            update={
                "sharpness": fit_sharpness(outcomes),
                "sizing": sizing
                and sizing.model_copy(update={"interval": size_interval(outcomes)}),
                "onnx_sha256": file_sha256(folder / model.NETWORK),
                "training": card.training.model_copy(
                    update={"held_out": outcomes.scores(), "curve": curve}
                ),
            }
        )
        card.write(folder / model.CARD)
    checkpoint.remove()
    return card


def _signal(
    usual: Signal,
    task: Task,
    data: Path,
    entries: list[Entry],
    hints: Hints,
    wavelet: bool | None,
    vertical_only: bool,
) -> Signal:
    fields = usual.model_dump()
    if wavelet is not None:
        fields["front_end"]["levels"] = WAVELET_LEVELS if wavelet else 0
    if task.name == "radius":
        lateral = any(not entry.is_vertical for entry in entries) or (
            not entries[0].channel and len(entries[0].read(data, hints).channels) >= 4
        )
        fields["channels"] = 4 if lateral and not vertical_only else 2
    if task.name == "classes":  # at the lowest rate, or the band would betray a class
        rates = (entry.rate_hz or entry.read(data, hints).rate_hz for entry in entries)
        fields["rate_hz"] = int(np.clip(round(min(rates)), 200, 100_000))
    return Signal.model_validate(fields)


def _origin(
    start: Path | str | None, task: Task, signal: Signal, architecture: str, size: str
) -> Model | None:
    folder = SHIPPED.get(task.name) if start is None else None if start == SCRATCH else Path(start)
    if folder is None:
        return None
    origin = Model.open(folder)
    card = origin.card
    ours = (task.classes, signal, architecture, size)
    if (card.classes, card.signal, card.training.architecture, card.training.size) == ours:
        return origin
    if start is not None:
        raise InputError(
            f"{folder} has other classes, input or network than this training. Give another --start."
        )
    return None


def _known(training: list[Example], signal: Signal, origin: Model | None) -> Known:
    """What the model began with stays known."""
    stretches = [stretch for example in training for stretch in example.subject.stretches]
    loudest = max(
        float(signal.windows(frames).std(axis=2, dtype=np.float32).max())
        for stretch in stretches
        for frames in stretch.frames(signal)
    )
    loudest_g = LOUDNESS_MARGIN * loudest / signal.counts_per_g
    speeds: Array = np.concatenate([stretch.speeds_kmh for stretch in stretches])
    if origin:
        loudest_g = max(loudest_g, origin.card.known.loudest_g)
        speeds = np.r_[speeds, origin.card.known.speeds_kmh]
    speeds = speeds[np.isfinite(speeds)]
    span = (speeds.min().round(), speeds.max().round()) if len(speeds) else Known().speeds_kmh
    return Known(loudest_g=float(f"{max(loudest_g, 1e-6):.3g}"), speeds_kmh=span)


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
