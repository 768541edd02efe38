"""Reports on bundles and images."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

from axle_host.reports import Report, layer_title

if TYPE_CHECKING:
    from axle_export.export import ExportReport
    from axle_firmware.build import Image
    from axle_firmware.protocol import Identity
    from axle_host.exporting import Exported


def export_report(exported: Exported) -> Report:
    report, flash_bytes, out = exported.report, exported.flash_bytes, exported.bundle
    constants = f"{report.constant_bytes:,} bytes of constants"
    flash = (
        f"{flash_bytes:,} bytes by Arm GCC, with {constants}"
        if flash_bytes
        else f"{constants}, and code (to measure it, install Arm GCC: see `axlenode doctor`)"
    )
    rows = [
        ("RAM", f"{report.arena_bytes:,} bytes of arena"),
        ("flash", flash),
        (
            "operations",
            f"{report.macs:,} MACs; {report.operators} operators in {report.kernels} kernels",
        ),
    ]
    rows.append(("", ", ".join(f"{n} {kind}" for kind, n in report.operator_kinds.items())))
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
    names = [layer_title(layer.name) for layer in report.layers]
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
    rows += [("compiler", image.compiler), ("flags", image.flags)]
    return Report(f"Wrote {image.elf}", rows, asdict(image))


def flash_report(node: Identity) -> Report:
    return Report("Flashed, read back, and running", [("node", node_name(node))], asdict(node))


def node_name(node: Identity) -> str:
    return f"{node.board}, model {node.tflite_sha256[:12]}, firmware {node.firmware_sha256[:12]}"
