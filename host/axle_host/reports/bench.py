"""Reports on validations and benchmarks."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from axle_firmware.protocol import Sensor, Storage
from axle_host.reports import Report, Rows, layer_title
from axle_host.reports.node import node_name
from axle_host.timing import CYCLES_PER_INSTRUCTION, FRONT_END, MODEL, SOURCES, Timing

if TYPE_CHECKING:
    from axle_host.bench import Benchmark
    from axle_host.validate import Validation


def validation_report(result: Validation, saved_frame: Path | None = None) -> Report:
    node, error, timing = result.node, result.float_error, result.timing
    rows = [("node", node_name(node))] if node else []
    rows += _verdict_rows(result)
    rows += _timing_rows(timing, result.window_s) if timing else []
    if node and node.watches_for and (status := result.status):
        states = (Sensor(status.sensor).name.lower(), Storage(status.storage).name.lower())
        rows.append(("health", "sensor {}, settings {} (no part of the verdict)".format(*states)))
    if result.losses or result.resets:
        rows.append(("line", f"{result.losses:,} losses and {result.resets:,} resets, made good"))
    rows += [("problem", problem) for problem in result.problems]
    rows += [("frame", f"saved; send it again with --replay {saved_frame}")] * bool(saved_frame)
    fields = {
        "passed": result.passed,
        "frames": result.frames,
        "answered_frames": result.answered_frames,
        "exact_frames": result.exact_frames,
        "float_agreement": error.agreement if error else None,
        "float_error": asdict(error) if error else None,
        "budget": result.budget.model_dump() if result.budget else None,
        "board": node.board if node else None,
        "timing": _timing_fields(timing) if timing else None,
        "losses": result.losses,
        "resets": result.resets,
        "problems": result.problems,
        "failed_frame": saved_frame,
    }
    return Report("PASSED" if result.passed else "FAILED", rows, fields)


def benchmark_report(result: Benchmark) -> Report:
    rows = [("node", f"{result.board}, {result.frames:,} frames")]
    if result.load is not None:
        pace = _pace(result.load, result.unit)
        margin = f"yes, {1 / result.load:.1f} times over" if result.keeps_up else "NO"
        rows.append(("keeps up", f"{margin}: {pace}"))
    if result.ram_bytes:
        rows.append(("flash", f"{result.flash_bytes:,} bytes"))
        stack = f"{result.stack_headroom_bytes:,} bytes of the stack were never used"
        rows.append(("RAM", f"{result.ram_bytes:,} bytes; {stack}"))
    stages = [*result.stages, *result.layers]
    names = [layer_title(stage.name) for stage in stages]
    width = max(map(len, names))
    rows.append(("latency", f"in {result.unit}, {result.source}"))
    rows.append(("", f"{'':{width}} {'median':>11} {'99 %':>11} {'worst':>11}"))
    for place, (name, stage) in enumerate(zip(names, stages, strict=True)):
        figures = f"{stage.median:11,} {stage.percentile_99:11,} {stage.worst:11,}"
        rows.append(("layers" * (place == len(result.stages)), f"{name:{width}} {figures}"))
    rows += [("problem", problem) for problem in result.problems]
    return Report("PASSED" if result.passed else "FAILED", rows, result.model_dump())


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


def _timing_fields(timing: Timing) -> dict[str, object]:
    """Of the slowest frame. An emulator's clock gives a count, never a time."""
    return {
        "clock": timing.clock.name.lower(),
        "clock_hz": timing.node.ticks_per_second,
        "unit": timing.unit,
        "front_end": timing.spread(FRONT_END).worst,
        "model": timing.spread(MODEL).worst,
    }


def _timing_rows(timing: Timing, window_s: float | None) -> Rows:
    model = f"model {timing.spread(MODEL).worst:,} {timing.unit}, {SOURCES[timing.clock]}"
    if window_s is None:
        return [("slowest", model)]
    return [
        ("slowest", f"front end {timing.spread(FRONT_END).worst:,}, {model}"),
        ("pace", _pace(timing.load(window_s), timing.unit)),
    ]


def _pace(load: float, unit: str) -> str:
    if unit == "instructions":
        assumed = f"{CYCLES_PER_INSTRUCTION} cycles an instruction"
        return f"an estimated {load:.1%} of a window, at {assumed}"
    return f"the slowest frame takes {load:.2%} of a window"
