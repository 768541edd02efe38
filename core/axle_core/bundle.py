"""A bundle's folder: an int8 model as `.tflite` and as C, and all that is needed to check it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import Field, PositiveInt

from axle_core.arrays import Array, load_frames
from axle_core.budget import Budget
from axle_core.front_end import Signal
from axle_core.model import ModelCard
from axle_core.stored import Document

CARD = "bundle.json"
TFLITE = "model.tflite"
FLOAT_MODEL = "float.onnx"
CHECK_FRAMES = "frames.npy"
C_FOLDER = "c"
TFLM_FOLDER = "tflm"
NAME_PATTERN = r"^[A-Za-z][A-Za-z0-9_]{0,39}$"
RESERVED_NAMES = r"(?i)axle_|axle$|(std(int|def|lib|io|bool)|strings?|features|arm_acle)$"


class BundleCard(Document):
    format_version: int = 2
    name: str = Field(pattern=NAME_PATTERN)
    """The prefix of the C files and of their public names."""
    cpu: str
    input_bytes: PositiveInt
    budget: Budget | None
    """None when the source was already int8, so that there is no float model."""
    model: ModelCard | None
    """None when the source was a bare network, which takes tensors instead of sensor frames."""
    calibration_sha256: str | None = None
    """Of the file that an `.onnx` model was calibrated on. A trained folder holds its own."""


@dataclass(frozen=True)
class Bundle:
    folder: Path
    card: BundleCard

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(folder, BundleCard.read(folder / CARD, written_by="export"))

    @property
    def signal(self) -> Signal | None:
        return self.card.model.signal if self.card.model else None

    def frames(self) -> Array:
        """What to send a node: windows of sensor counts, or the input tensors' bytes in order."""
        if self.signal:
            return load_frames(self.folder / CHECK_FRAMES, "int16", self.signal.frame_values)
        return load_frames(self.folder / CHECK_FRAMES, "int8", self.card.input_bytes)
