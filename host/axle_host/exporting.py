"""From a model to a bundle whose size on its CPU is known."""

from dataclasses import dataclass
from pathlib import Path

from axle_export.export import ExportReport, export
from axle_firmware.build import model_flash_bytes


@dataclass(frozen=True)
class Exported:
    bundle: Path
    report: ExportReport
    flash_bytes: int | None
    """The model's code and constants. None without Arm GCC."""


def export_and_measure(
    source: Path | None,
    out: Path,
    cpu: str = "cortex-m4",
    name: str = "model",
    calibration: Path | None = None,
    optimize: str = "speed",
) -> Exported:
    """Write a bundle as `axle_export.export.export` does, and compile it to measure its flash."""
    report = export(source, out, cpu, name, calibration, optimize)
    return Exported(out, report, model_flash_bytes(out))
