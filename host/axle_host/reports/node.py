"""Reports on bundles, images and nodes."""

from __future__ import annotations

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from axle_firmware.protocol import Clock
from axle_host.reports import Report, Rows

if TYPE_CHECKING:
    from axle_export.export import ExportReport
    from axle_firmware.build import Image
    from axle_host.validate import Validation

NAME_WIDTH = 36
CLOCK_SOURCES = {
    "emulated": "counted by the emulator",
    "host": "on this computer",
    "cycles": "on the board",
}


def export_report(report: ExportReport, flash_bytes: int | None, out: Path) -> Report:
    constants = f"{report.constant_bytes:,} bytes of constants"
    flash = (
        f"{flash_bytes:,} bytes by Arm GCC, with {constants}"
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
    rows.append(("estimate", f"{sum(layer.cost for layer in report.layers):,} {report.cost_unit}"))
    rows += [("", line) for line in _layer_table(report)]
    fields = asdict(report) | {"card": report.card.model_dump(), "flash_bytes": flash_bytes}
    return Report(f"Wrote {out} for {report.card.cpu}", rows, {"bundle": out, **fields})


def _layer_table(report: ExportReport) -> list[str]:
    """Each name loses its start, which converters fill with the path of every layer before."""
    names = [re.sub(r"[^ -~]", "?", layer.name)[-NAME_WIDTH:] for layer in report.layers]
    width, unit = max(map(len, ["layer", *names])), report.cost_unit.split()[-1]
    lines = [f"{'layer':{width}} {'error':>6} {'RAM':>8} {'flash':>8} {unit:>12}  operators"]
    for name, layer in zip(names, report.layers, strict=True):
        error = report.layer_errors.get(layer.name)
        lines.append(
            f"{name:{width}} {'' if error is None else f'{error:.1%}':>6} {layer.ram_bytes:8,} "
            f"{layer.flash_bytes:8,} {layer.cost:12,}  {layer.kind}"
        )
    return lines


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
