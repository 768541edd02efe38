"""Commands that take a model to a node."""

import sys
from pathlib import Path
from typing import Any

import click

from axle_host.commands.options import (
    BOARDS,
    CHECK_FAILED,
    EXISTING,
    FOLDER,
    MODEL,
    baud_option,
    json_option,
    needs_extra,
    out_option,
    recording_options,
    show,
)
from axle_host.reports import node as reports


@click.command()
@click.option("--out", type=FOLDER, default="axlenode-demo", help="Where to leave the results.")
@click.option("--runs", type=click.IntRange(10, 10**6), default=1000, help="Runs to simulate.")
@click.option("--epochs", type=click.IntRange(2), default=9, help="Passes over the runs.")
@needs_extra("train")
def demo(out: Path, runs: int, epochs: int) -> None:
    """Take the whole path, from simulation to an emulated board."""
    from axle_host.demo import demo

    sys.exit(0 if demo(out, runs, epochs, click.echo).passed else CHECK_FAILED)


@click.command()
@click.argument("model", type=MODEL, required=False)
@click.option("--int8", is_flag=True, expose_value=False, help="The only precision, so optional.")
@out_option("bundle")
@click.option(
    "--cpu", metavar="cortex-m4|cortex-m55|generic", default="cortex-m4", help="What to tune for."
)
@click.option("--name", default="model", help="The prefix of the C files and functions.")
@click.option("--calibration", type=EXISTING, help="For an .onnx file: inputs, as a .npy file.")
@click.option("--optimize", metavar="speed|size", default="speed", help="Size is that in flash.")
@json_option
def export(model: Path | None, out: Path, as_json: bool, **options: Any) -> None:
    """Compile a model to an int8 .tflite and to C.

    MODEL is a trained folder, an .onnx file or an int8 .tflite; or a shipped model, flat or radius.
    Left out, it is flat.
    """
    from axle_host.exporting import export_and_measure

    show(reports.export_report(export_and_measure(model, out, **options)), as_json)


@click.command()
@click.argument("bundle", type=EXISTING)
@click.option("--board", required=True, help=BOARDS)
@json_option
def build(bundle: Path, board: str, as_json: bool) -> None:
    """Build the node's firmware, into BUNDLE/firmware/BOARD."""
    from axle_firmware.build import build

    show(reports.image_report(build(bundle, board)), as_json)


@click.command()
@click.argument("bundle", type=EXISTING)
@click.option("--board", required=True, help=BOARDS)
@click.option("--play", type=EXISTING, help="A recording for its sensor to play, over and over.")
@recording_options
def emulate(**options: Any) -> None:
    """Run a virtual node until stopped, and print its serial port."""
    from axle_host.serving import serve

    serve(announce=click.echo, **options)


@click.command()
@click.argument("bundle", type=EXISTING)
@click.option("--board", required=True, help="nucleo-f429zi.")
@click.option("--probe", metavar="ID", help="Part of a probe's id, if several are connected.")
@click.option("--port", help="The node's serial port.  [default: the probe's own]")
@click.option("--under-reset", is_flag=True, help="For a chip that sleeps, and seems dead.")
@baud_option
@json_option
@needs_extra("flash")
def flash(bundle: Path, as_json: bool, **options: Any) -> None:
    """Build the firmware, write it to a board, and read it back."""
    from axle_host.flashing import flash

    show(reports.flash_report(flash(bundle, **options)), as_json)
