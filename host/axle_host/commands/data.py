"""Commands that make and show data."""

from pathlib import Path
from typing import Any

import click

from axle_host.commands.options import (
    EXISTING,
    cluster_options,
    json_option,
    out_option,
    recording_options,
    show,
)
from axle_host.reports import data as reports


@click.command()
@click.argument("campaign", type=EXISTING, required=False)
@out_option("data set")
@click.option("--fault", type=click.Choice(["flat", "radius", "both"]), help="[default: flat]")
@click.option("--runs", type=int, help="[default: 2000]")
@click.option("--seed", type=int, help="[default: 0]")
@cluster_options
@json_option
def simulate(out: Path, as_json: bool, **options: Any) -> None:
    """Simulate labelled runs, half of them with the fault.

    CAMPAIGN is a TOML file of settings, which the options override. If the command is interrupted,
    give it again and it resumes.
    """
    from axle_train.simulator.campaign import simulate

    show(reports.simulation_report(simulate(out, **options), out), as_json)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--plot", type=click.Path(path_type=Path), help="Draw it, to a .png, .svg or .pdf.")
@json_option
@recording_options
def inspect(file: Path, plot: Path | None, as_json: bool, hints: Any) -> None:
    """Say what was understood of a recording, and list its defects."""
    from axle_host.inspecting import inspect

    show(reports.recording_report(inspect(file, hints, plot), plot), as_json)


@click.command("import")
@click.argument("paths", type=EXISTING, nargs=-1, required=True)
@out_option("data set")
@click.option(
    "--pattern", "patterns", multiple=True, help="How paths give labels. May be repeated."
)
@click.option("--label", help="For all recordings whose pattern gives none, such as healthy.")
@click.option("--source", help="Where the recordings are from.  [default: their folder's name]")
@click.option("--lateral", metavar="NAME", help="The lateral column, if its name does not say so.")
@json_option
@recording_options
def import_(as_json: bool, **options: Any) -> None:
    """Build a data set from recordings, or merge data sets.

    \b
    A folder for each case, with a file for each wheel:
      --pattern 'flat{flat_depth_mm}_W{faulty_wheel}/wheel{wheel}'
    Files labelled by their names:
      --pattern '{flat_depth_mm}mm_{speed_kmh}kmh*'
    """
    from axle_core.importing import import_recordings

    show(reports.import_report(import_recordings(**options), options["out"]), as_json)


@click.command()
@click.argument("data", type=EXISTING)
@out_option("folder for slices.csv")
@json_option
@recording_options
def label(data: Path, out: Path, as_json: bool, hints: Any) -> None:
    """Cut each revolution into a fault slice and a normal one."""
    from axle_train.papers.labelling import label

    show(reports.label_report(label(data, out, hints), out), as_json)
