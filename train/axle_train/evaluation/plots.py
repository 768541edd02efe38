"""The plots that `evaluate` and `reproduce` share."""

from collections.abc import Sequence

import numpy as np
from sklearn.manifold import TSNE

from axle_core.arrays import Array
from axle_core.front_end import Signal
from axle_core.model import EpochResult
from axle_core.pages import Section
from axle_export.scoring import Network
from axle_train.evaluation import probes
from axle_train.windows import Batch

TRANSFER_FRAMES = 48
WHEELSET_MODES_HZ = (140, 230, 320)


def plot_noise(section: Section, title: str, accuracies: dict[str, list[float]]) -> None:
    with section.plot(title, "signal over added noise, dB", "windows right, %") as axes:
        for name, accuracy in accuracies.items():
            axes.plot(probes.NOISE_RATIOS_DB, 100 * np.array(accuracy), "o-", label=name)
        axes.invert_xaxis()


def plot_insides(
    section: Section, name: str, classes: list[str], signal: Signal, pooling: Network, sample: Batch
) -> None:
    (features,) = pooling(sample.frames)
    if len(features) > 4:
        perplexity = min(30, len(features) / 4)
        points = TSNE(perplexity=perplexity, random_state=0).fit_transform(features)
        with section.plot(f"{name} t-SNE of the pooling layer".strip()) as axes:
            for label, text in enumerate(classes):
                x, y = points[sample.labels == label].T
                axes.scatter(x, y, s=6, label=text)
            axes.set(xticks=[], yticks=[])
    if len(faulty := sample.frames[sample.labels > 0][:TRANSFER_FRAMES]):
        hertz, moves = probes.transfer_function(pooling, signal, faulty)
        title = f"{name} Transfer function, on faults".strip()
        with section.plot(
            title, "band raised by 6 dB, Hz", "change of the pooled features, %"
        ) as axes:
            axes.plot(hertz, 100 * moves)
            if classes[-1] in ("flat", "radius"):
                modes = [mode for mode in WHEELSET_MODES_HZ if mode < hertz[-1]]
                axes.vlines(modes, 0, 100 * moves.max(), "grey", ":", label="modes in Chen et al.")


def plot_curve(section: Section, title: str, curve: Sequence[EpochResult]) -> None:
    scored = [
        (n, e.training_accuracy, e.held_out_accuracy)
        for n, e in enumerate(curve, 1)
        if e.held_out_accuracy
    ]
    if scored:
        epochs, trained, held_out = np.array(scored, float).T
        with section.plot(title, "epoch", "windows right, %") as axes:
            axes.plot(epochs, 100 * trained, label="training runs")
            axes.plot(epochs, 100 * held_out, label="held-out runs")


def plot_sizes(section: Section, title: str, true_mm: Array, estimated_mm: Array) -> None:
    with section.plot(title, "true size, mm", "estimate, mm") as axes:
        axes.scatter(true_mm, estimated_mm, s=5, alpha=0.5)
        axes.axline((true_mm.min(),) * 2, slope=1, color="grey", lw=0.8)
