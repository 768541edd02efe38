"""Commands for a node that watches a wheel."""

from itertools import islice
from pathlib import Path
from typing import Any

import click

from axle_host.commands.options import FILE, baud_option, json_option, port_option, show
from axle_host.reports import field as reports


@click.command()
@port_option
@click.option("--log", type=FILE, help="Append each reading to this file, as a line of JSON.")
@click.option(
    "--speed", "speed_kmh", type=click.FloatRange(0, 1000), metavar="KMH", help="Tell the node."
)
@click.option("--count", type=click.IntRange(1), help="Stop after this many readings.")
@baud_option
@json_option
def monitor(count: int | None, as_json: bool, **options: Any) -> None:
    """Show a node's verdicts and health as they come, until stopped."""
    from axle_host.monitor import monitor

    for reading in islice(monitor(**options), count):
        show(reports.reading_line(reading), as_json)


@click.command()
@port_option
@click.option("--wheel", metavar="NAME", help="The wheel's name.")
@click.option("--radius", "radius_m", type=float, metavar="M", help="Its radius, or 0 for none.")
@click.option(
    "--limits", "limits_mm", type=(float, float), metavar="PLAN REMOVE", help="In millimetres."
)
@click.option("--clear-alarm", is_flag=True, help="As after a repair.")
@baud_option
@json_option
def configure(as_json: bool, **options: Any) -> None:
    """Change a node's settings, and show them."""
    from axle_host.field import configure

    show(reports.settings_report("Saved on the node", configure(**options)), as_json)


@click.command()
@port_option
@click.option("--out", type=FILE, required=True, help="The CSV file to write.")
@baud_option
@json_option
def fetch(port: str, out: Path, baud: int, as_json: bool) -> None:
    """Save the raw window behind a node's alarm."""
    from axle_host.field import fetch

    show(reports.settings_report(f"Wrote {out}", fetch(port, out, baud)), as_json)
