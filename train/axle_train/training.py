"""From a data set to a model folder."""

import ast
import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch

from axle_core import model
from axle_core.errors import InputError
from axle_core.front_end import PLANES, Signal
from axle_core.model import ModelCard, Scores, Training
from axle_core.outputs import file_sha256, output_folder
from axle_core.recording import Hints
from axle_core.spool import parts
from axle_train.fitting import Windows, fit
from axle_train.network import ResNet
from axle_train.wheels import CLASSES, Wheel, group_runs, load_wheels, split_runs

ARCHITECTURES = ("resnet", "resnet-se", "resnet-se-scl")
CALIBRATION_FRAMES = 256
CHECK_FRAMES = 64
SCORING_BATCH = 256
THRESHOLD = 0.5


def train(
    data: Path,
    out: Path,
    architecture: str = "resnet-se-scl",
    epochs: int = 24,
    seed: int = 0,
    hints: Hints | None = None,
) -> ModelCard:
    """Train a flat detector on four fifths of the runs, score it on the rest, and write it."""
    if architecture not in ARCHITECTURES or epochs < 2:
        raise InputError(f"Train one of {', '.join(ARCHITECTURES)} for at least 2 epochs.")
    signal, rng = Signal(), np.random.default_rng(seed)
    with output_folder(out, "model") as folder, torch.random.fork_rng():
        wheels = load_wheels(data, signal, hints or Hints())
        training_runs, held_out_runs = split_runs(group_runs(wheels), rng)
        training = Windows([wheel for run in training_runs for wheel in run], signal, rng)
        held_out = Windows([wheel for run in held_out_runs for wheel in run], signal, rng)

        torch.manual_seed(seed)
        network = ResNet(len(CLASSES), thresholds=architecture != "resnet")
        fit(network, training, epochs, contrastive=architecture == "resnet-se-scl")

        _write_onnx(network, signal, folder / model.NETWORK)
        np.save(folder / model.CALIBRATION_FRAMES, training.draw(CALIBRATION_FRAMES)[0])
        np.save(folder / model.CHECK_FRAMES, held_out.draw(CHECK_FRAMES)[0])
        card = ModelCard(
            classes=CLASSES,
            threshold=THRESHOLD,
            signal=signal,
            onnx_sha256=file_sha256(folder / model.NETWORK),
            training=Training(
                architecture=architecture,
                parameters=sum(parameter.numel() for parameter in network.parameters()),
                epochs=epochs,
                seed=seed,
                sources=sorted({wheel.source for wheel in wheels}),
                training_runs=len(training_runs),
                held_out_runs=len(held_out_runs),
                held_out=_score(network, held_out.wheels, signal),
            ),
        )
        card.write(folder / model.CARD)
    return card


@torch.no_grad()
def _score(network: ResNet, wheels: list[Wheel], signal: Signal) -> Scores:
    windows_right, alarms = [], []
    for wheel in wheels:
        batches = (
            signal.float_input(frames[part])
            for frames in map(signal.frames, wheel.stretches)
            for part in parts(frames, rows=SCORING_BATCH)
        )
        logits = torch.cat([network(torch.from_numpy(batch)) for batch in batches])
        probabilities = logits.softmax(dim=1)[:, 1].numpy()
        windows_right += list((probabilities > THRESHOLD) == wheel.label)
        alarms.append(probabilities.mean() > THRESHOLD)
    alarmed, faulty = np.array(alarms), np.array([wheel.label for wheel in wheels], bool)
    return Scores(
        window_accuracy=round(np.mean(windows_right), 4),
        run_accuracy=round(np.mean(alarmed == faulty), 4),
        run_recall=round(alarmed[faulty].mean(), 4),
        run_false_alarms=round(alarmed[~faulty].mean(), 4),
    )


def _write_onnx(network: ResNet, signal: Signal, path: Path) -> None:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it asks for torchvision
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            network,
            (torch.zeros(2, len(PLANES), signal.window),),
            input_names=["planes"],
            output_names=["logits"],
            dynamic_shapes=[{0: "batch"}],
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:
        # Reports then say `blocks.2/relu_7`, which can be found in the network.
        modules = ast.literal_eval(node.metadata_props.get("pkg.torch.onnx.name_scopes", "[]"))[
            1:-1
        ]
        if modules and not node.outputs[0].is_graph_output():
            node.outputs[0].name = f"{modules[-1]}/{node.outputs[0].name}"
    proto = program.model_proto
    # The exporter notes stack traces on every node: paths that must not travel with a model.
    for part in (proto.graph, *proto.graph.node, *proto.graph.value_info, *proto.graph.initializer):
        part.ClearField("metadata_props")
    onnx.save(proto, path)
