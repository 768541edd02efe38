"""The `axlenode` command."""

import logging
import signal
import sys

import click

from axle_core.errors import CheckError, InputError
from axle_host.commands import bench, data, field, models, node, setup
from axle_host.commands.options import BAD_INPUT, CHECK_FAILED, INTERRUPTED

COMMANDS = [
    command
    for module in (data, models, node, bench, field, setup)
    for command in vars(module).values()
    if isinstance(command, click.Command)
]


@click.group(
    commands=COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="axlenode")
def axlenode() -> None:
    """Find wheel faults on a microcontroller, and prove that it computes what was trained.

    Start with `axlenode doctor`, and then `axlenode demo`.

    Exit status: 0 success, 1 a check failed, 2 bad input or use.
    """


def main() -> None:
    log = logging.getLogger("axlenode")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    # Unwinding stops the emulator and removes unfinished outputs.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        sys.exit(axlenode(standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(BAD_INPUT)
    except click.Abort:
        sys.exit(INTERRUPTED)
    except (CheckError, InputError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(CHECK_FAILED if isinstance(error, CheckError) else BAD_INPUT)
    except MemoryError:
        click.echo("Error: Memory ran out. Free some, or give less data at once.", err=True)
        sys.exit(BAD_INPUT)
