"""The test engineer's commands: is the node right, and is it quick enough?"""

import sys
from typing import Any

import click

from axle_host.commands.options import (
    BOARDS,
    CHECK_FAILED,
    EXISTING,
    FILE,
    Command,
    baud_option,
    json_option,
    recording_options,
    show,
)


def _node_options(command: Command) -> Command:
    options = (
        click.argument("bundle", type=EXISTING),
        click.option("--port", help="The serial port of a node."),
        click.option("--emulate", metavar="BOARD", help=f"Start a virtual node: {BOARDS}"),
        click.option(
            "--data", type=EXISTING, multiple=True, help="A recording or a folder. May be repeated."
        ),
        baud_option,
        json_option,
        recording_options,
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.option("--replay", type=EXISTING, help="Send only the frame that a failure saved.")
@click.option("--junit", type=FILE, help="Write the verdicts as JUnit XML.")
@click.option("--html", type=FILE, help="Write a report with plots.")
@_node_options
def validate(as_json: bool, **options: Any) -> None:
    """Check a node against the integer reference and the float model."""
    from axle_host.acceptance import validate_and_record
    from axle_host.reports.bench import validation_report

    recorded = validate_and_record(**options)
    show(validation_report(recorded.validation, recorded.failed_frame), as_json)
    sys.exit(0 if recorded.validation.passed else CHECK_FAILED)


@click.command()
@click.option("--budget", type=click.FloatRange(0), help="For the slowest frame, in its unit.")
@click.option("--baseline", type=EXISTING, help="What an earlier run printed with --json.")
@click.option("--tolerance", type=click.FloatRange(0), default=5, help="Growth allowed, in %.")
@_node_options
def bench(as_json: bool, tolerance: float, **options: Any) -> None:
    """Time each stage on a node, and say whether it keeps up."""
    from axle_host.bench import bench
    from axle_host.reports.bench import benchmark_report

    result = bench(tolerance=tolerance / 100, **options)
    show(benchmark_report(result), as_json)
    sys.exit(0 if result.passed else CHECK_FAILED)
