"""The `axlenode` command. Stages are imported when they are used, so that it starts at once."""

import functools
import json
import logging
import math
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from axle_core.errors import CheckError, InputError
from axle_host import reports

Command = Callable[..., None]

CHECK_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
EXISTING = click.Path(exists=True, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
BOARDS = "nucleo-f429zi or native."
TRAINING_PACKAGES = ("torch", "onnxscript")

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
seed_option = click.option("--seed", type=click.IntRange(0, 2**32), default=0)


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


def show(report: reports.Report, as_json: bool) -> None:
    click.echo(json.dumps(report.fields, default=str) if as_json else report)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="axlenode")
def axlenode() -> None:
    """Find wheel flats on a microcontroller, and prove that it computes what was trained.

    Start with `axlenode demo`. Exit status: 0 success, 1 a check failed, 2 bad input or use.
    """


@axlenode.command()
@click.option("--out", type=FOLDER, default="axlenode-demo", help="Where to leave the results.")
@click.option("--runs", type=click.IntRange(10, 10**6), default=1000, help="Runs to simulate.")
@click.option("--epochs", type=click.IntRange(2), default=9)
def demo(out: Path, runs: int, epochs: int) -> None:
    """Take the whole path, from simulation to an emulated board."""
    from axle_host.demo import demo

    sys.exit(0 if demo(out, runs, epochs, click.echo).passed else CHECK_FAILED)


@axlenode.command()
@click.argument("campaign", type=EXISTING, required=False)
@out_option("data set")
@click.option("--fault", type=click.Choice(["flat", "radius", "both"]), help="[default: flat]")
@click.option("--runs", type=int, help="[default: 2000]")
@click.option("--seed", type=int, help="[default: 0]")
@click.option(
    "--workers", type=click.IntRange(1, 1024), help="Local threads.  [default: one a core]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead.")
@json_option
def simulate(out: Path, as_json: bool, **options: Any) -> None:
    """Simulate labelled runs, half of them with the fault.

    CAMPAIGN is a TOML file of settings, which the options override. If the command is interrupted,
    give it again and it resumes.
    """
    from axle_train.simulator.campaign import simulate

    show(reports.simulation_report(simulate(out, **options), out), as_json)


@axlenode.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--plot", type=click.Path(path_type=Path), help="Draw it, to a .png, .svg or .pdf.")
@json_option
@recording_options
def inspect(file: Path, plot: Path | None, as_json: bool, hints: Any) -> None:
    """Say what was understood of a recording, and what is wrong with it."""
    from axle_core.recording import read_recording

    recording = read_recording(file, hints)
    if plot:
        from axle_core.recording.plot import plot_recording

        plot_recording(recording, plot)
    show(reports.recording_report(recording, plot), as_json)


@axlenode.command("import")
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
    """Build a data set from recordings labelled by their names, and merge data sets.

    \b
    A folder for each case, with a file for each wheel:
      --pattern 'flat{flat_depth_mm}_W{faulty_wheel}/wheel{wheel}'
    Files labelled by their names:
      --pattern '{flat_depth_mm}mm_{speed_kmh}kmh*'
    """
    from axle_core.importing import import_recordings

    show(reports.import_report(import_recordings(**options), options["out"]), as_json)


@axlenode.command()
@click.argument("data", type=EXISTING)
@out_option("model folder")
@click.option("--task", type=click.Choice(["flat"]), default="flat", expose_value=False)
@click.option("--arch", metavar="resnet|resnet-se|resnet-se-scl", default="resnet-se-scl")
@click.option("--size", type=click.Choice(["node"]), default="node", expose_value=False)
@click.option("--epochs", type=click.IntRange(2), default=24)
@seed_option
@json_option
@recording_options
def train(
    data: Path, out: Path, arch: str, epochs: int, seed: int, as_json: bool, hints: Any
) -> None:
    """Train a flat detector on a data set."""
    from axle_train.training import train

    show(reports.training_report(train(data, out, arch, epochs, seed, hints), out), as_json)


@axlenode.command()
@click.argument("model", type=EXISTING, required=False)
@click.option("--int8", is_flag=True, expose_value=False, help="The only precision, so optional.")
@out_option("bundle")
@click.option("--cpu", metavar="cortex-m4|cortex-m55|generic", default="cortex-m4")
@click.option("--name", default="model", help="The prefix of the C files and functions.")
@click.option("--calibration", type=EXISTING, help="For an .onnx file: inputs, as a .npy file.")
@json_option
def export(
    model: Path | None, out: Path, cpu: str, name: str, calibration: Path | None, as_json: bool
) -> None:
    """Compile a model to an int8 .tflite and to C.

    MODEL is a trained folder, an .onnx file or an int8 .tflite. Left out, it is the shipped model.
    """
    from axle_export.export import export
    from axle_firmware.build import model_flash_bytes

    report = export(model, out, cpu, name, calibration)
    show(reports.export_report(report, model_flash_bytes(out), out), as_json)


@axlenode.command()
@click.argument("bundle", type=EXISTING)
@click.option("--board", required=True, help=BOARDS)
@json_option
def build(bundle: Path, board: str, as_json: bool) -> None:
    """Build the node's firmware, into BUNDLE/firmware/BOARD."""
    from axle_firmware.build import build

    show(reports.image_report(build(bundle, board)), as_json)


@axlenode.command()
@click.argument("bundle", type=EXISTING)
@click.option("--board", required=True, help=BOARDS)
def emulate(bundle: Path, board: str) -> None:
    """Run a virtual node until stopped, and print its serial port."""
    from axle_firmware.emulator import emulate

    with emulate(bundle, board) as node:
        click.echo(node.port)
        raise CheckError(f"The node ended by itself, with status {node.process.wait()}.")


@axlenode.command()
@click.argument("bundle", type=EXISTING)
@click.option("--port", help="The serial port of a node.")
@click.option("--emulate", metavar="BOARD", help=f"Start a virtual node: {BOARDS}")
@click.option(
    "--data", type=EXISTING, multiple=True, help="A recording or a folder. May be repeated."
)
@json_option
@recording_options
def validate(bundle: Path, as_json: bool, **options: Any) -> None:
    """Check a node against the integer reference and the float model."""
    from axle_host.validate import validate

    result = validate(bundle, **options)
    show(reports.validation_report(result), as_json)
    sys.exit(0 if result.passed else CHECK_FAILED)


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
    except ModuleNotFoundError as error:
        if error.name not in TRAINING_PACKAGES:
            raise
        click.echo(f"Error: training needs {error.name}. Run: pip install '.[train]'", err=True)
        sys.exit(BAD_INPUT)
