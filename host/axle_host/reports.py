"""Each stage's result twice: as lines for a person, and as fields for a program."""

from __future__ import annotations

import textwrap
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from axle_firmware.protocol import Clock

if TYPE_CHECKING:  # a report must not make every command import every stage
    from axle_core.dataset import Entry
    from axle_core.importing import Imported
    from axle_core.model import ModelCard
    from axle_core.recording import Recording
    from axle_export.export import ExportReport
    from axle_firmware.build import Image
    from axle_host.validate import Validation

Rows = list[tuple[str, str]]

LABEL_WIDTH = 12
LISTED = 100  # places of one kind of defect
CLOCK_SOURCES = {
    "emulated": "counted by the emulator",
    "host": "on this computer",
    "cycles": "on the board",
}


@dataclass(frozen=True)
class Report:
    title: str
    rows: Rows
    fields: dict[str, Any]

    def __str__(self) -> str:
        return "\n".join(
            [self.title, *(f"  {key:{LABEL_WIDTH}} {text}" for key, text in self.rows)]
        )


def recording_report(recording: Recording, plot: Path | None) -> Report:
    length = max(map(len, recording.channels.values()))
    seconds = length / recording.rate_hz
    rows = [("rate", f"{recording.rate_hz:g} Hz, {length:,} samples, {seconds:,.6g} s")]
    speed, radius = recording.speed_kmh, recording.wheel_radius_m
    rows += [("speed", "not stated" if speed is None else f"{speed:.0f} km/h")]
    rows += [("radius", f"{radius:g} m")] if radius else []
    channels = []
    for name, survey in recording.surveys.items():
        level = "no values" if survey.rms_g is None else f"{survey.rms_g:.3g} g RMS"
        rows.append(("channel", f"{name}: {level}"))
        rows += [("  defect", line) for line in recording.describe_defects(name)]
        defects = [
            {"kind": kind, "places": len(spans), "spans": spans[:LISTED].tolist()}
            for kind, spans in survey.defects.items()
        ]
        channels.append(
            {"name": name, "samples": survey.samples, "rms_g": survey.rms_g, "defects": defects}
        )
    rows += [("not read", textwrap.shorten(", ".join(recording.unread), 200))] * bool(
        recording.unread
    )
    rows += [("plot", str(plot))] if plot else []
    fields = {"file": recording.path, "rate_hz": recording.rate_hz, "channels": channels}
    return Report(
        str(recording.path),
        rows,
        fields | {"speed_kmh": speed, "wheel_radius_m": radius, "unread": recording.unread},
    )


def import_report(imported: Imported, out: Path) -> Report:
    entries, unmatched = imported.entries, imported.unmatched
    wheels = [entry for entry in entries if entry.is_vertical]
    labels = Counter(entry.label or "unlabelled" for entry in wheels)
    sources = Counter(entry.source for entry in wheels)
    files = len({entry.file for entry in entries})
    runs = len({entry.run or entry.file for entry in entries})
    rows = [
        ("recordings", f"{files:,}, in {runs:,} runs"),
        ("wheels", ", ".join(f"{count:,} {label}" for label, count in labels.items())),
        ("source", ", ".join(f"{count:,} {source}" for source, count in sources.items())),
        *_first_rows("defect", imported.defects),
        *_first_rows("left out", [f"{file} fits no pattern" for file in unmatched]),
    ]
    fields = {"data": out, "files": files, "runs": runs, "labels": labels, "sources": sources}
    return Report(
        f"Wrote {out}", rows, fields | {"defects": imported.defects, "unmatched": unmatched}
    )


def _first_rows(key: str, lines: list[str], shown: int = 5) -> Rows:
    more = [f"and {len(lines) - shown:,} more; --json lists all"] * (len(lines) > shown)
    return [(key, line) for line in lines[:shown] + more]


def simulation_report(entries: list[Entry], out: Path) -> Report:
    runs = len({entry.run for entry in entries})
    labels = Counter(entry.label for entry in entries if entry.axis != "lateral")
    rows = [
        ("runs", f"{runs:,}"),
        ("wheels", ", ".join(f"{count:,} {label}" for label, count in labels.items())),
    ]
    return Report(f"Wrote {out}", rows, {"data": out, "runs": runs, "labels": labels})


def training_report(card: ModelCard, out: Path) -> Report:
    training, scores = card.training, card.training.held_out
    rows = [
        ("network", f"{training.architecture}, {training.parameters:,} parameters"),
        ("runs", f"{training.training_runs:,} to train on, {training.held_out_runs:,} held out"),
        ("source", ", ".join(training.sources)),
        (
            "held out",
            f"{scores.run_accuracy:.1%} of wheels right, {scores.window_accuracy:.1%} of windows",
        ),
        ("", f"{scores.run_recall:.1%} of flats found, {scores.run_false_alarms:.1%} false alarms"),
    ]
    return Report(f"Wrote {out}", rows, {"model": out, **card.model_dump()})


def export_report(report: ExportReport, flash_bytes: int | None, out: Path) -> Report:
    constants = f"{report.constant_bytes:,} bytes of constants"
    flash = (
        f"{flash_bytes:,} bytes on a Cortex-M4, with {constants}"
        if flash_bytes
        else f"{constants}, and code (install arm-none-eabi-gcc to measure it)"
    )
    rows = [
        ("RAM", f"{report.arena_bytes:,} bytes of arena"),
        ("flash", flash),
        (
            "operations",
            f"{report.macs:,} MACs; {report.operators} operators in {report.kernels} kernels",
        ),
    ]
    if report.error and report.card.budget:
        rows.append(("float", report.card.budget.describe(report.error)))
        worst = max(report.layer_errors, key=report.layer_errors.__getitem__)
        rows.append(("worst layer", f"{worst}, off by {report.layer_errors[worst]:.1%} of its RMS"))
    else:
        rows.append(("float", "not compared: the model was already int8"))
    fields = asdict(report) | {"card": report.card.model_dump(), "flash_bytes": flash_bytes}
    return Report(f"Wrote {out} for {report.card.cpu}", rows, {"bundle": out, **fields})


def image_report(image: Image) -> Report:
    rows = [("flash", f"{image.flash_bytes:,} bytes"), ("RAM", f"{image.ram_bytes:,} bytes")]
    return Report(f"Wrote {image.elf}", rows, asdict(image))


def validation_report(result: Validation) -> Report:
    node, error = result.node, result.float_error
    timing = _timing(result) if result.answered_frames else None
    rows = [("node", f"{node.board}, model {node.tflite_sha256[:12]}")] if node else []
    rows += _verdict_rows(result)
    rows += _timing_rows(timing, result.window_s) if timing else []
    rows += [("problem", problem) for problem in result.problems]
    fields = {
        "passed": result.passed,
        "frames": result.frames,
        "answered_frames": result.answered_frames,
        "exact_frames": result.exact_frames,
        "float_agreement": error.agreement if error else None,
        "float_error": asdict(error) if error else None,
        "budget": result.budget.model_dump() if result.budget else None,
        "board": node.board if node else None,
        "timing": asdict(timing) if timing else None,
        "problems": result.problems,
    }
    return Report("PASSED" if result.passed else "FAILED", rows, fields)


def _verdict_rows(result: Validation) -> Rows:
    def verdict(holds: bool, evidence: str) -> str:
        return f"{'pass' if holds else 'FAIL'}: {evidence}"

    count = f"{result.exact_frames:,} of {result.frames:,} frames equal the integer reference"
    rows = [("exact", verdict(result.exact_frames == result.frames, count))]
    if (budget := result.budget) is None:
        rows.append(("float", "not compared: the bundle has no float model"))
    elif error := result.float_error:
        rows.append(("float", verdict(budget.allows(error), budget.describe(error))))
        if error.agreement is not None:
            rows.append(("", f"the same largest output in {error.agreement:.1%} of frames"))
    return rows


@dataclass(frozen=True)
class _Timing:
    """Of the slowest frame. An emulator's clock gives a count, never a time."""

    clock: str
    clock_hz: int
    unit: str
    front_end: int
    model: int


def _timing(result: Validation) -> _Timing:
    assert result.node is not None
    clock, clock_hz = Clock(result.node.clock), result.node.ticks_per_second
    unit, per_second = ("instructions", 1e9) if clock is Clock.EMULATED else ("us", 1e6)
    ticks = (result.front_end_ticks, result.model_ticks)
    return _Timing(
        clock.name.lower(), clock_hz, unit, *(round(t * per_second / clock_hz) for t in ticks)
    )


def _timing_rows(timing: _Timing, window_s: float | None) -> Rows:
    model = f"model {timing.model:,} {timing.unit}, {CLOCK_SOURCES[timing.clock]}"
    if window_s is None:
        return [("slowest", model)]
    total = timing.front_end + timing.model
    if timing.clock == "emulated":
        each = window_s * timing.clock_hz / total
        pace = f"a window at {timing.clock_hz / 1e6:g} MHz leaves {each:.0f} cycles an instruction"
    else:
        pace = f"{total / 1e6 / window_s:.2%} of the {window_s:g} s that a window lasts"
    return [("slowest", f"front end {timing.front_end:,}, {model}"), ("pace", pace)]
