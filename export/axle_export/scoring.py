"""A trained model's answers on the host, in int8 or in float, without torch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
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
from axle_export.graph import Graph, Shortcuts
from axle_export.tflite.reader import load_tflite, parse_tflite

FEWEST_FRAMES = 32  # in a call whose own cost is small beside theirs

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
        graph, shortcuts = _prepared(self.tflite)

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


@lru_cache(4)
def _prepared(tflite: bytes) -> tuple[Graph, Shortcuts]:
    """It costs as much as judging a minute of signal, and an archive may have many short files."""
    from axle_export.shortcuts import find_shortcuts  # numba takes a while to import

    graph = parse_tflite(tflite, "The model")
    return graph, find_shortcuts(graph)


def score(
    card: ModelCard, network: Network, subjects: Sequence[Subject], title: str | None = None
) -> list[WindowScores]:
    """Every window of subjects that have one. Short ones share a call of the network.

    With a `title` it shows its progress.
    """
    signal, stretches = card.signal, [part for subject in subjects for part in subject.stretches]
    speeds_kmh, done = np.concatenate([stretch.speeds_kmh for stretch in stretches]), 0
    batches = _joined(frames for part in stretches for frames in part.frames(signal))
    if title:
        batches = progress(batches, title, len(speeds_kmh), len)
    results = []
    for frames in batches:
        doubts = screen(card, frames, speeds_kmh[done : done + len(frames)])
        results.append([doubts, *network(frames)])
        done += len(frames)
    ends = np.cumsum([subject.windows for subject in subjects[:-1]], dtype=int)
    columns = (np.split(np.concatenate(column), ends) for column in zip(*results, strict=True))
    return [_scores(card, *row) for row in zip(subjects, *columns, strict=True)]


def _joined(batches: Iterator[Array]) -> Iterator[Array]:
    for batch in batches:
        while len(batch) < FEWEST_FRAMES and (more := next(batches, None)) is not None:
            batch = np.concatenate([batch, more])
        yield batch


def _scores(
    card: ModelCard, subject: Subject, doubts: Array, logits: Array, *sizes: Array
) -> WindowScores:
    starts = [
        part.start_s + np.arange(len(part.speeds_kmh)) * card.signal.window_s
        for part in subject.stretches
    ]
    sizes_mm = sizes[0][:, 0] * card.sizing.unit_mm if card.sizing else None
    return WindowScores(np.concatenate(starts), logits, sizes_mm, doubts, subject.loss(card.signal))
