"""A trained model's folder: the network, its card, and frames to calibrate and check it with."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat

from axle_core.arrays import Array, load_frames
from axle_core.errors import InputError
from axle_core.front_end import Signal
from axle_core.outputs import file_sha256
from axle_core.stored import Document, Record

TaskName = Literal["flat", "radius", "classes"]

HEALTHY = "healthy"
CAUTIOUS_ALARM = 0.8  # for a model with too few held-out runs to set its own
SHIPPED = {task: Path(__file__).parent / "shipped" / task for task in ("flat", "radius")}

CARD = "card.json"
NETWORK = "model.onnx"
WEIGHTS = "weights.npz"
TRAINED_ON = "trained_on.npy"
CALIBRATION_FRAMES = "calibration.npy"
CHECK_FRAMES = "frames.npy"


class Scores(Record):
    """Results on held-out runs. A run's score is the mean of its telling windows' logits."""

    window_accuracy: float
    run_accuracy: float
    run_recall: float | None = None
    run_false_alarms: float | None = None
    """Each is None without such wheels, or if no class is the healthy one."""
    size_error_mm: float | None = None


class EpochResult(Record):
    stage: str
    loss: float
    training_accuracy: float | None
    held_out_accuracy: float | None
    """On a sample of windows. It is only recorded: nothing is chosen by it."""


class Training(Record):
    architecture: str
    size: str = "node"
    parameters: int
    epochs: int
    seed: int
    started_from: str | None = None
    """The hash of the network whose weights it began with."""
    sources: list[str]
    training_runs: int
    held_out_runs: int
    held_out: Scores
    curve: list[EpochResult] = Field(default_factory=list)


class Sizing(Record):
    """Of a network with a second output, the fault's size."""

    unit_mm: PositiveFloat
    interval: tuple[float, float]
    """Times the estimate, it held nine true sizes in ten on the held-out runs."""


class Known(Record):
    """The range of the training data. Outside it, the model has no answer."""

    quietest_g: NonNegativeFloat = 0.0
    """Only for other classes: a rolling wheel's is a matter of physics."""
    loudest_g: PositiveFloat = 100.0
    speeds_kmh: tuple[float, float] = (20, 300)


class ModelCard(Document):
    """Everything that a later stage must know about a model."""

    format_version: int = 2
    task: TaskName = "flat"
    classes: list[str] = Field(min_length=2)
    output: Literal["logits"] = "logits"
    threshold: float = Field(default=0.5, gt=0, lt=1)
    """The probability of the fault at which the scores were taken."""
    sharpness: PositiveFloat = 1.0
    """Times the mean logits of a run, it gives calibrated probabilities."""
    alarm_from: float = Field(default=CAUTIOUS_ALARM, ge=0.5, le=1)
    """The probability from which the verdict is the fault."""
    sizing: Sizing | None = None
    known: Known = Known()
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

    @property
    def network_path(self) -> Path:
        return self.folder / NETWORK

    def frames(self, name: str) -> Array:
        return load_frames(self.folder / name, "int16", self.card.signal.frame_values)
