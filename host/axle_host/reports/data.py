"""Reports on recordings and data sets."""

from __future__ import annotations

import textwrap
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from axle_host.reports import Report, Rows

if TYPE_CHECKING:
    from axle_core.dataset import Entry
    from axle_core.importing import Imported
    from axle_core.recording import Recording
    from axle_train.papers.labelling import Row

LISTED = 100  # places of one kind of defect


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


def label_report(slices: list[Row], out: Path) -> Report:
    labels = Counter(row["label"] for row in slices)
    rows = [("slices", ", ".join(f"{count:,} {label}" for label, count in labels.items()))]
    return Report(f"Wrote {out}", rows, {"folder": out, "slices": len(slices), "labels": labels})
