"""The page that `evaluate` writes."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from sklearn.metrics import confusion_matrix, roc_curve

from axle_core.arrays import Array
from axle_core.model import ModelCard
from axle_core.pages import Grid, Section, decimal, percent, write_page
from axle_core.verdict import UNKNOWN
from axle_export.scoring import Int8Model
from axle_train.evaluation import Evaluation, probes
from axle_train.evaluation.outcomes import Outcomes
from axle_train.evaluation.plots import plot_curve, plot_insides, plot_noise, plot_sizes
from axle_train.examples import Example
from axle_train.windows import Windows

SPEEDS_KMH = (0, 30, 100, 200, 300, 500)
SIZES_MM = {"flat": (0, 19, 27, 38, 50, 65, 200), "radius": (0, 1, 1.5, 2, 3, 4, 6, 20)}
PROBE_FRAMES = 600


def write_report(
    path: Path, title: str, model: Int8Model, examples: list[Example], evaluation: Evaluation
) -> None:
    card, int8, rng = model.card, evaluation.int8, np.random.default_rng(0)
    windows = Windows(examples, card.signal)
    sample = windows.draw(rng, min(PROBE_FRAMES, windows.per_epoch))
    noise = probes.noise_accuracy(model.network(), card.signal, sample.frames, sample.labels, rng)
    sections = [
        _summary(card, examples, evaluation),
        _verdicts(card, int8),
        _confidence(evaluation),
        _breakdown("By speed", "km/h", int8, int8.speeds_kmh, SPEEDS_KMH),
        _by_size(card, int8),
        Section("Against added noise", "White noise is added to each window. This is int8."),
        Section("Inside the network", "This is the float model, on a sample of the windows."),
        Section("Training", "Accuracy on a sample of windows after each epoch."),
    ]
    plot_noise(sections[-3], "Accuracy against noise", {"": noise})
    plot_insides(sections[-2], "", card.classes, card.signal, probes.pooling_layer(model), sample)
    plot_curve(sections[-1], "Training", card.training.curve)
    write_page(path, title, [section for section in sections if section.grid or section.pictures])


def _summary(card: ModelCard, examples: list[Example], evaluation: Evaluation) -> Section:
    sources = sorted({example.subject.entry.source or "unstated" for example in examples})
    text = (
        f"{len(examples):,} {'wheelsets' if card.task == 'radius' else 'wheels'}, "
        f"{evaluation.int8.faulty.sum():,} of them faulty. Source: {', '.join(sources)}. "
        f"The model was trained on: {', '.join(card.training.sources)}. "
    )
    if evaluation.trained_on:
        text += (
            f"{evaluation.trained_on:,} more are left out, because it was trained on their runs. "
        )
    return Section(
        "Summary",
        text + "A wheel's answer is its likeliest class.",
        Grid(["", "int8", "float"], evaluation.summary()),
    )


def _verdicts(card: ModelCard, outcomes: Outcomes) -> Section:
    count = len(card.classes)
    likeliest = confusion_matrix(outcomes.labels, outcomes.predictions, labels=range(count))
    verdicts = [*card.classes, UNKNOWN]
    rows = [
        [name, *map(str, likeliest[label]), *(str(np.sum(given == v)) for v in verdicts)]
        for label, name in enumerate(card.classes)
        for given in [outcomes.verdicts[outcomes.labels == label]]
    ]
    header = [
        "truth",
        *(f"likeliest {c}" for c in card.classes),
        *(f"verdict {v}" for v in verdicts),
    ]
    return Section("Confusion", "In int8. The verdicts are those of diagnose.", Grid(header, rows))


def _confidence(evaluation: Evaluation) -> Section:
    section, int8 = Section("ROC and calibration"), evaluation.int8
    if int8.faulty.any() and not int8.faulty.all():
        with section.plot("ROC", "false alarms, %", "faults found, %") as axes:
            for name, outcomes in (("int8", int8), ("float", evaluation.exact)):
                alarms, found, _ = roc_curve(outcomes.faulty, outcomes.fault_probabilities)
                axes.plot(100 * alarms, 100 * found, label=name, lw=1)
            axes.set_xscale("symlog", linthresh=1)
            axes.xaxis.set_major_formatter("{x:g}")
        with section.plot("Calibration", "probability of a fault", "share that are faulty") as axes:
            bins = np.digitize(int8.fault_probabilities, np.linspace(0.1, 0.9, 9))
            groups = [int8.where(bins == number) for number in np.unique(bins)]
            stated = [group.fault_probabilities.mean() for group in groups]
            errors = [
                np.sqrt(p * (1 - p) / len(g.labels)) for p, g in zip(stated, groups, strict=True)
            ]
            axes.errorbar(stated, [group.faulty.mean() for group in groups], errors, fmt="o-")
            axes.axline((0, 0), slope=1, color="grey", lw=0.8)
    return section


def _by_size(card: ModelCard, outcomes: Outcomes) -> Section:
    faults, sized = outcomes.where(outcomes.faulty), outcomes.sized
    section = _breakdown(
        "By the fault's size", "mm", faults, faults.true_sizes_mm, SIZES_MM.get(card.task, ())
    )
    if len(sized.labels):
        plot_sizes(section, "Estimated against true size", sized.true_sizes_mm, sized.sizes_mm)
    return section


def _breakdown(
    title: str, unit: str, outcomes: Outcomes, values: Array, edges: Sequence[float]
) -> Section:
    rows = []
    for low, high in pairwise(edges):
        if (chosen := (low <= values) & (values < high)).any():
            part = outcomes.where(chosen)
            scores = part.scores()
            rows.append(
                [
                    f"{low:g} to {high:g}",
                    f"{chosen.sum():,}",
                    percent(scores.run_recall),
                    percent(scores.run_false_alarms),
                    decimal(scores.size_error_mm),
                ]
            )
    header = [unit, "wheels", "faults found", "false alarms", "size error, mm"]
    filled = [place for place in range(len(header)) if any(row[place] for row in rows)]
    header, *rows = ([row[place] for place in filled] for row in (header, *rows))
    return Section(title, grid=Grid(header, rows) if rows else None)
