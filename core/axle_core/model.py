"""A trained model's folder: the network, its card, and frames to calibrate and check it with."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from axle_core.arrays import Array, load_frames
from axle_core.errors import InputError
from axle_core.front_end import Signal
from axle_core.outputs import file_sha256
from axle_core.stored import Document, Record

SHIPPED_MODEL = Path(__file__).parent / "shipped" / "flat"

CARD = "card.json"
NETWORK = "model.onnx"
CALIBRATION_FRAMES = "calibration.npy"
CHECK_FRAMES = "frames.npy"


class Scores(Record):
    """Results of the float model on held-out runs. A run's score is the mean of its windows'."""

    window_accuracy: float
    run_accuracy: float
    run_recall: float
    run_false_alarms: float


class Training(Record):
    architecture: str
    parameters: int
    epochs: int
    seed: int
    sources: list[str]
    training_runs: int
    held_out_runs: int
    held_out: Scores


class ModelCard(Document):
    """Everything that a later stage must know about a model."""

    task: Literal["flat"] = "flat"
    classes: list[str] = Field(min_length=2)
    output: Literal["logits"] = "logits"
    threshold: float = Field(default=0.5, gt=0, lt=1)
    """The probability of the fault at which the scores were taken."""
    signal: Signal
    onnx_sha256: str
    training: Training


@dataclass(frozen=True)
class Model:
    folder: Path
    card: ModelCard

    @classmethod
    def open(cls, folder: Path) -> Self:
        card = ModelCard.read(folder / CARD, written_by="train")
        if file_sha256(folder / NETWORK) != card.onnx_sha256:
            raise InputError(
                f"{folder / NETWORK} is not the network that {CARD} describes. "
                "Restore it, or export the .onnx file alone with --calibration."
            )
        return cls(folder, card)

    def frames(self, name: str) -> Array:
        return load_frames(self.folder / name, "int16", self.card.signal.window)
