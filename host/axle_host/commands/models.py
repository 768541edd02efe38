"""Commands that train models, measure them and use them."""

import sys
from pathlib import Path
from typing import Any

import click

from axle_host.commands.options import (
    BAD_INPUT,
    EXISTING,
    FOLDER,
    MODEL,
    cluster_options,
    json_option,
    needs_extra,
    out_option,
    recording_options,
    seed_option,
    show,
)
from axle_host.reports import models as reports


@click.command()
@click.argument("data", type=EXISTING)
@out_option("model folder")
@click.option(
    "--task", type=click.Choice(["flat", "radius"]), default="flat", help="The fault to find."
)
@click.option(
    "--arch",
    "architecture",
    metavar="resnet|resnet-se|resnet-se-scl",
    default="resnet-se-scl",
    help="se adds soft thresholds, and scl a contrastive first stage.",
)
@click.option(
    "--size",
    type=click.Choice(["node", "paper"]),
    default="node",
    help="A network that fits a board, or paper 1's own.",
)
@click.option(
    "--epochs", type=click.IntRange(2, 10**4), help="[default: 24; for paper, 50 a stage]"
)
@click.option(
    "--start",
    metavar="MODEL|scratch",
    help="The first weights.  [default: the shipped model's, if they fit]",
)
@click.option("--wavelet/--no-wavelet", default=None, help="Denoise.  [default: only for paper]")
@click.option("--vertical-only", is_flag=True, help="For radius: leave the lateral channels out.")
@seed_option
@json_option
@recording_options
@needs_extra("train")
def train(as_json: bool, **options: Any) -> None:
    """Train a detector on a data set. An interrupted training resumes."""
    from axle_train.training import train

    show(reports.training_report(train(**options), options["out"]), as_json)


@click.command()
@click.argument("source", metavar="MODEL", type=MODEL)
@click.argument("data", type=EXISTING)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="evaluation.html",
    help="The report.",
)
@json_option
@recording_options
@needs_extra("train")
def evaluate(as_json: bool, **options: Any) -> None:
    """Measure a model on a data set, in int8 and in float.

    MODEL is a trained folder, a bundle, or a shipped model: flat or radius.
    """
    from axle_train.evaluation import evaluate

    show(reports.evaluation_report(evaluate(**options)), as_json)


@click.command()
@click.option("--out", type=FOLDER, default="reproduction", help="The folder to write.")
@click.option(
    "--paper",
    "papers",
    type=click.IntRange(1, 2),
    multiple=True,
    default=(1, 2),
    help="1 has the networks, and 2 the slices.",
)
@click.option("--narrowing", type=int, default=8, help="Divides paper 1's widths.")
@click.option(
    "--epochs", type=int, default=8, help="For each stage. From 50, with the paper's SGD."
)
@click.option("--runs", type=int, default=256, help="For each of paper 1's tasks.")
@click.option("--seeds", type=int, default=3, help="How often each figure is measured.")
@click.option("--data", type=EXISTING, help="For paper 2: a data set, in place of simulated runs.")
@json_option
@recording_options
@needs_extra("train")
def reproduce(as_json: bool, **options: Any) -> None:
    """Write the two papers' tables, with our figures beside theirs."""
    from axle_train.papers.reproduce import reproduce

    show(reports.reproduction_report(reproduce(**options), options["out"]), as_json)


@click.command()
@click.argument("paths", type=EXISTING, nargs=-1, required=True)
@click.option(
    "--model", type=MODEL, help="A model folder or a bundle.  [default: the shipped ones]"
)
@click.option("--out", type=FOLDER, help="Write a table and an HTML report in this folder.")
@click.option(
    "--flat-limits",
    type=float,
    nargs=2,
    metavar="PLAN REMOVE",
    default=(40, 60),
    help="Visible length, mm.",
)
@click.option(
    "--radius-limits",
    type=float,
    nargs=2,
    metavar="PLAN REMOVE",
    default=(2, 4),
    help="Difference, mm.",
)
@cluster_options
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object for each wheel.")
@recording_options
def diagnose(
    flat_limits: tuple[float, float],
    radius_limits: tuple[float, float],
    as_json: bool,
    **options: Any,
) -> None:
    """Give each wheel a verdict, a size and an action.

    PATHS are recordings, data sets, or folders of them.
    """
    from axle_core.actions import Limits
    from axle_host.diagnosis import diagnose

    readable = False
    for diagnosis in diagnose(limits=Limits(flat_limits, radius_limits), **options):
        readable |= not diagnosis.is_error
        if diagnosis.is_error:
            click.echo(f"Error: {diagnosis.finding.reason}", err=True)
        if as_json or not diagnosis.is_error:
            show(reports.diagnosis_report(diagnosis), as_json)
    sys.exit(0 if readable else BAD_INPUT)
