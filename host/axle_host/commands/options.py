"""The options that several commands share, and how they print."""

import functools
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from axle_host.reports import Report

Command = Callable[..., None]


class _ModelPath(click.Path):
    """A path, or the name of a shipped model, unless a model of the user's has that name."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        from axle_core import bundle, model

        if not any(Path(value, card).exists() for card in (model.CARD, bundle.CARD)):
            value = model.SHIPPED.get(value, value)
        return super().convert(value, param, ctx)


CHECK_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
BOARDS = "nucleo-f429zi, mps3-an547 or native."
FILE = click.Path(dir_okay=False, path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)
MODEL = _ModelPath(exists=True, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
port_option = click.option("--port", required=True, help="The node's serial port.")
baud_option = click.option(
    "--baud", type=click.IntRange(1200, 10**8), metavar="N", default=115200, help="The line's rate."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32), metavar="N", default=0, help="For all random choices."
)


def out_option(what: str) -> Callable[[Command], Command]:
    return click.option("--out", type=FOLDER, required=True, help=f"The {what} to write.")


def recording_options(command: Command) -> Command:
    """Adds the options for what a file does not say, and passes them on as `hints`."""

    def positive(_context: object, _option: object, value: float | None) -> float | None:
        if value is not None and not 0 < value < math.inf:
            raise click.BadParameter("it must be a positive number")
        return value

    number: dict[str, Any] = {"type": float, "callback": positive}

    @click.option("--rate", metavar="HZ", help="The sampling rate.", **number)
    @click.option(
        "--unit", metavar="g|m/s2", help="The unit of the acceleration, or a scale: '0.1 g'."
    )
    @click.option("--channel", metavar="NAME", help="Read only this column.")
    @click.option("--speed", metavar="KMH", help="The train's speed.", **number)
    @click.option("--radius", metavar="M", help="The wheel's radius.", **number)
    @functools.wraps(command)
    def with_hints(**options: Any) -> None:
        from axle_core.hints import Hints

        given = (options.pop(name) for name in ("rate", "unit", "channel", "speed", "radius"))
        command(hints=Hints(*given), **options)

    return with_hints


def needs_extra(extra: str) -> Callable[[Command], Command]:
    """Refuses at the start, where an import could fail after an hour's work."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def checked(**options: Any) -> None:
            from axle_core.extras import require_extra

            require_extra(extra)
            command(**options)

        return checked

    return decorate


def cluster_options(command: Command) -> Command:
    workers = click.option(
        "--workers", type=click.IntRange(1, 1024), help="Local threads.  [default: one a core]"
    )
    scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    return workers(scheduler(command))


def show(report: Report, as_json: bool) -> None:
    click.echo(json.dumps(report.fields, default=str) if as_json else report)
