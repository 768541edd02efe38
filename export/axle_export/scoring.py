"""A trained model's answers on the host, in int8 or in float, without torch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from axle_core import bundle
from axle_core.arrays import Array
from axle_core.bundle import Bundle
from axle_core.errors import InputError
from axle_core.model import Model, ModelCard
from axle_core.progress import progress
from axle_core.screening import screen
from axle_core.subjects import Subject
from axle_core.verdict import WindowScores
from axle_export.tflite.reader import load_tflite, parse_tflite

Network = Callable[[Array], list[Array]]
"""From frames to each output, [frames, values]."""


@dataclass(frozen=True)
class Int8Model:
    """It pickles, so that it can travel to a worker."""

    card: ModelCard
    tflite: bytes
    float_path: Path

    @classmethod
    def open(cls, folder: Path) -> Self:
        """From a model folder or a bundle."""
        if (folder / bundle.CARD).is_file():
            card, float_path = Bundle.open(folder).card.model, folder / bundle.FLOAT_MODEL
            if card is None:
                raise InputError(f"{folder} has no front end for recordings. Give a trained model.")
        else:
            trained = Model.open(folder)
            card, float_path = trained.card, trained.network_path
            if card.format_version == 1:  # which stored no int8 form
                from axle_export.conversion import trained_tflite  # loads ONNX Runtime

                return cls(card, trained_tflite(trained), float_path)
        tflite = load_tflite(folder / bundle.TFLITE)
        graph = parse_tflite(tflite, str(folder / bundle.TFLITE))
        outputs = [len(card.classes), 1][: 2 if card.sizing else 1]
        if graph.sizes != [[card.signal.window * card.signal.planes], outputs]:
            raise InputError(f"{folder} mixes files of several models. Restore it.")
        return cls(card, tflite, float_path)

    def network(self) -> Network:
        """Its outputs are the node's, to the byte."""
        from axle_export.shortcuts import find_shortcuts  # numba takes a while to import

        graph = parse_tflite(self.tflite, "The model")
        shortcuts = find_shortcuts(graph)

        def run(frames: Array) -> list[Array]:
            outputs = graph.run([self.card.signal.int8_input(frames)], shortcuts)
            pairs = zip(graph.outputs, outputs, strict=True)
            return [t.int8.dequantize(steps).reshape(len(frames), -1) for t, steps in pairs]

        return run

    def float_network(self) -> Network:
        from axle_export.onnx_import.float_model import FloatModel

        model = FloatModel(self.float_path)
        return lambda frames: [
            output.reshape(len(frames), -1)
            for output in model.run(self.card.signal.float_input(frames))
        ]


def score(
    card: ModelCard, network: Network, subject: Subject, show_progress: bool = False
) -> WindowScores:
    """Every window of a subject that has one."""
    signal, stretches, outputs, doubts = card.signal, subject.stretches, [], []
    speeds_kmh, done = np.concatenate([stretch.speeds_kmh for stretch in stretches]), 0
    batches: Iterator[Array] = (frames for part in stretches for frames in part.frames(signal))
    if show_progress:
        batches = progress(batches, f"Windows of {subject.name}", len(speeds_kmh), len)
    for frames in batches:
        outputs.append(network(frames))
        doubts.append(screen(card, frames, speeds_kmh[done : done + len(frames)]))
        done += len(frames)
    starts = [
        part.start_s + np.arange(len(part.speeds_kmh)) * signal.window_s for part in stretches
    ]
    logits, *sizes = map(np.concatenate, zip(*outputs, strict=True))
    sizes_mm = sizes[0][:, 0] * card.sizing.unit_mm if card.sizing else None
    return WindowScores(
        np.concatenate(starts), logits, sizes_mm, np.concatenate(doubts), subject.loss(signal)
    )
