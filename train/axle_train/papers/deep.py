"""Paper 1's Tables 3 to 5 and its figures: the three networks, on both faults."""

from collections import defaultdict, deque
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
import torch

from axle_core.arrays import Array
from axle_core.front_end import Signal
from axle_core.model import HEALTHY, TaskName
from axle_core.pages import Section
from axle_core.progress import log
from axle_train.evaluation import plots, probes
from axle_train.evaluation.outcomes import r_squared
from axle_train.fitting import accuracy, fit, torch_network
from axle_train.network import ResNet
from axle_train.papers.results import SPLITS, TEST_SHARE, Comparison
from axle_train.recipes import ARCHITECTURES, RECIPES, Stage, adam, one_cycle
from axle_train.simulator.runs import batch_size, simulate_batch
from axle_train.simulator.settings import Campaign
from axle_train.tasks import SIZE_UNITS_MM, Task
from axle_train.windows import Batch, FixedWindows

PAPER = RECIPES["paper"]
# Training and test accuracy for each architecture, then MSE (mm²), MAE (mm) and R² of the size.
PUBLISHED: dict[TaskName, tuple[list[tuple[str, str]], tuple[str, str, str]]] = {
    "radius": (
        [
            ("99.67 ± 0.22", "89.59 ± 0.41"),
            ("99.83 ± 0.11", "91.63 ± 0.21"),
            ("99.89 ± 0.11", "92.14 ± 0.10"),
        ],
        ("4.35", "1.6", "0.76"),
    ),
    "flat": (
        [
            ("99.83 ± 0.12", "95.97 ± 0.22"),
            ("99.92 ± 0.06", "96.88 ± 0.14"),
            ("99.97 ± 0.03", "97.36 ± 0.09"),
        ],
        ("4.21", "1.5", "0.83"),
    ),
}
TABLE_NUMBERS = {"radius": 3, "flat": 4}
ACCURACIES = ("training accuracy, %", "test accuracy, %", "the same in noise of 0 dB, %")
SIZE_MEASURES = ("MSE, mm²", "MAE, mm", "R²")


class Trial(NamedTuple):
    accuracies: dict[str, float]
    against_noise: list[float]
    size_errors: dict[str, float]


@dataclass(frozen=True)
class Scale:
    """How far the study is cut down."""

    narrowing: int
    epochs: int
    runs: int
    seeds: int

    def stages(self, architecture: str) -> list[Stage]:
        stages = PAPER.stages(
            self.epochs, architecture, False, sized=architecture == ARCHITECTURES[-1]
        )
        if self.epochs >= PAPER.default_epochs:
            return stages
        return [replace(s, optimiser=adam, batch=32, learning_rate=one_cycle(3e-3)) for s in stages]

    def __str__(self) -> str:
        text = f"Our simulator stands in for SIMPACK: {self.runs} runs of 4.1 s, "
        text += "vertical channels only, each with a new vehicle and track. "
        if self.narrowing > 1:
            text += f"The network has 1/{self.narrowing} of the paper's widths. "
        if self.epochs < PAPER.default_epochs:
            text += f"Each stage has {self.epochs} epochs of AdamW, "
            text += "and not 50 of SGD, which would not converge in so few. "
        return (
            text + f"Figures are for windows, as mean ± standard deviation over {self.seeds} seeds."
        )


def deep_tables(scale: Scale) -> tuple[list[Comparison], list[Section]]:
    sizes = Comparison(
        "paper1_table5",
        "Paper 1, Table 5: the fault's size",
        f"{scale} Sizes are those of faulty wheels; a flat's is its length. The paper's errors "
        "have no unit, and are taken to be in metres. For flats they may be of the depth.",
        {
            (task, m): f
            for task in PUBLISHED
            for m, f in zip(SIZE_MEASURES, PUBLISHED[task][1], strict=True)
        },
        digits=2,
    )
    tables, figures = zip(*(_study(task, scale, sizes) for task in PUBLISHED), strict=True)
    return [*tables, sizes], list(figures)


def _study(task: TaskName, scale: Scale, sizes: Comparison) -> tuple[Comparison, Section]:
    number = TABLE_NUMBERS[task]
    published = {
        (architecture, measure): figure
        for architecture, figures in zip(ARCHITECTURES, PUBLISHED[task][0], strict=True)
        for measure, figure in zip(ACCURACIES, (*figures, ""), strict=True)
    }
    table = Comparison(
        f"paper1_table{number}", f"Paper 1, Table {number}: {task}", str(scale), published
    )
    figures = Section(
        f"Paper 1's figures: {task}",
        "Split by run. Noise is over all seeds, and the rest of the first.",
    )
    signal = PAPER.signal(task).model_copy(update={"channels": 2 if task == "radius" else 1})
    windows, runs = _simulate(Task(task, [HEALTHY, task]), signal, scale.runs)
    noise = defaultdict(list)
    for split, seed, architecture in product(SPLITS, range(scale.seeds), ARCHITECTURES):
        log.info("Paper 1, %s, split %s, seed %d: %s", task, split, seed, architecture)
        sides = _split(windows, runs if split == "by run" else np.arange(len(runs)), seed)
        shown = figures if (split, seed) == ("by run", 0) else None
        trial = _train_once(task, architecture, scale, signal, sides, seed, shown)
        table.add(architecture, split, trial.accuracies)
        sizes.add(task, split, trial.size_errors)
        noise[split, architecture].append(trial.against_noise)
    means = {name: np.mean(noise["by run", name], axis=0).tolist() for name in ARCHITECTURES}
    plots.plot_noise(figures, "Accuracy against added noise", means)
    table.remark += " " + _effects(table)
    return table, figures


def _split(windows: Batch, groups: Array, seed: int) -> list[Batch]:
    """Training and test windows. No group is on both sides."""
    count = groups.max() + 1
    tested = np.isin(
        groups, np.random.default_rng(seed).permutation(count)[: round(TEST_SHARE * count)]
    )
    return [Batch(*(part[side] for part in windows)) for side in (~tested, tested)]


def _train_once(
    task: TaskName,
    architecture: str,
    scale: Scale,
    signal: Signal,
    sides: list[Batch],
    seed: int,
    shown: Section | None,
) -> Trial:
    """Its plots go to `shown`."""
    (training, test), unit_mm = sides, SIZE_UNITS_MM[task]
    torch.manual_seed(seed)
    shape = PAPER.shape.narrowed(scale.narrowing)
    network = ResNet(shape, signal.planes, 2, architecture != "resnet", sized=True)
    *classifying, sizing = scale.stages(architecture)
    source, run = FixedWindows(training, signal), torch_network(network, signal)
    epochs = fit(network, source, classifying, unit_mm, seed)
    curve = [epoch.result(network, signal, *sides) for epoch in epochs if shown]
    noisy = probes.noise_accuracy(
        run, signal, test.frames, test.labels, np.random.default_rng(seed)
    )
    shares = [
        *(accuracy(network, signal, side) for side in sides),
        noisy[probes.NOISE_RATIOS_DB.index(0)],
    ]
    trial = Trial({m: 100 * share for m, share in zip(ACCURACIES, shares, strict=True)}, noisy, {})
    if shown:
        pooling = torch_network(network, signal, pooled=True)
        plots.plot_curve(shown, architecture, curve)
        plots.plot_insides(shown, architecture, [HEALTHY, task], signal, pooling, test)
    if not sizing.epochs:
        return trial

    deque(fit(network, source, [sizing], unit_mm, seed), maxlen=0)
    faulty = test.labels > 0
    true, estimated = test.sizes_mm[faulty], run(test.frames[faulty])[1][:, 0] * unit_mm
    if shown:
        plots.plot_sizes(shown, "Estimated against true size", true, estimated)
    errors = np.abs(true - estimated)
    figures = (np.square(errors).mean(), errors.mean(), r_squared(true, estimated) or 0)
    return trial._replace(size_errors=dict(zip(SIZE_MEASURES, map(float, figures), strict=True)))


def _simulate(task: Task, signal: Signal, count: int) -> tuple[Batch, Array]:
    """Disjoint windows, and the run that each is from."""
    campaign = Campaign.model_validate({"fault": task.name, "runs": count})
    size = batch_size(campaign)
    runs = [
        run
        for at in range(0, count, size)
        for run in simulate_batch(campaign, range(at, min(at + size, count)))
    ]
    vertical = np.array([run.samples.reshape(len(run.samples), -1).T[::2] for run in runs])
    windows = (
        signal.to_counts(vertical).reshape(count, signal.channels, -1, signal.window).swapaxes(1, 2)
    )
    each = windows.shape[1]
    labels = np.repeat([int(run.rows[0].label != HEALTHY) for run in runs], each)
    sizes_mm = np.repeat([task.size_mm(run.rows[0], None) for run in runs], each).astype(np.float32)
    return Batch(windows.reshape(count * each, -1), labels, sizes_mm), np.arange(count).repeat(each)


def _effects(table: Comparison) -> str:
    """Whether SE and SCL help, by run: a gain counts if it is over twice its standard error."""
    plain, se, scl = (np.array(table.ours[a, ACCURACIES[1], "by run"]) for a in ARCHITECTURES)
    sentences = []
    for name, gains in (("SE", se - plain), ("SCL", scl - se)):
        clear = len(gains) > 1 and abs(gains.mean()) > 2 * gains.std(ddof=1) / np.sqrt(len(gains))
        effect = (
            ("helps" if gains.mean() > 0 else "harms") if clear else "makes no clear difference"
        )
        sentences.append(f"Split by run, {name} {effect} ({gains.mean():+.1f} points).")
    return " ".join(sentences)
