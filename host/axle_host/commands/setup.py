"""The command that checks an installation."""

import sys

import click

from axle_host.commands.options import CHECK_FAILED, json_option, show
from axle_host.reports.setup import checkup_report


@click.command()
@click.option("--port", help="The serial port to check.  [default: all on USB]")
@json_option
def doctor(port: str | None, as_json: bool) -> None:
    """Check the compilers, emulator, extras and serial ports."""
    from axle_host.doctor import doctor

    checkup = doctor(port)
    show(checkup_report(checkup), as_json)
    sys.exit(0 if checkup.passed else CHECK_FAILED)
