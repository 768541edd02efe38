"""Reports on models and their verdicts."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from axle_host.reports import Report

if TYPE_CHECKING:
    from axle_core.model import ModelCard
    from axle_host.diagnosis.result import Diagnosis
    from axle_train.evaluation import Evaluation
    from axle_train.papers.results import Comparison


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
    ]
    if (found := scores.run_recall) is not None and (alarms := scores.run_false_alarms) is not None:
        rows.append(("", f"{found:.1%} of faults found, {alarms:.1%} false alarms"))
    if scores.size_error_mm is not None:
        rows.append(("", f"their size within {scores.size_error_mm:.2g} mm on average"))
    if training.started_from:
        rows.insert(1, ("start", f"the weights of model {training.started_from[:12]}"))
    if card.task == "classes":
        rows.insert(1, ("classes", f"{', '.join(card.classes)}, at {card.signal.rate_hz} Hz"))
    return Report(f"Wrote {out}", rows, {"model": out, **card.model_dump()})


def evaluation_report(evaluation: Evaluation) -> Report:
    int8, exact = evaluation.int8.figures(), evaluation.exact.figures()
    rows = [("wheels", f"{len(evaluation.int8.labels):,}")]
    rows += [("left out", f"{evaluation.trained_on:,} that it was trained on")] * bool(
        evaluation.trained_on
    )
    rows += [("", f"{'int8':>8} {'float':>8}")]
    rows += [("", f"{ours:>8} {theirs:>8}  {name}") for name, ours, theirs in evaluation.summary()]
    fields = {
        "report": evaluation.report,
        "wheels": len(evaluation.int8.labels),
        "int8": int8,
        "float": exact,
    }
    return Report(
        f"Wrote {evaluation.report}", rows, fields | {"trained_on": evaluation.trained_on}
    )


def reproduction_report(tables: list[Comparison], out: Path) -> Report:
    rows = [(table.name.replace("_table", " T"), table.title) for table in tables]
    return Report(
        f"Wrote {out}",
        rows,
        {"folder": out, "tables": {table.name: table.rows() for table in tables}},
    )


def diagnosis_report(diagnosis: Diagnosis) -> Report:
    finding, figures = diagnosis.finding, diagnosis.fields()
    words = [finding.reason] if finding.reason else [f"{finding.probability:.1%} for a fault"]
    if finding.onset_s is not None:
        if finding.size_mm is not None:
            words.append(
                "{size_mm:.1f} mm ({size_low_mm:.1f} to {size_high_mm:.1f})".format(**figures)
            )
        words += [f"from {finding.onset_s:.1f} s", f"action: {diagnosis.action}"]
    title = f"{diagnosis.file}, {diagnosis.channel}: {finding.verdict.upper()}; {'; '.join(words)}"
    left_out = [("left out", defect) for defect in diagnosis.defects if not finding.reason]
    return Report(title, left_out, figures)
