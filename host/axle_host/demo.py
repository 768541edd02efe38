"""The whole path, from a simulated train to a validated node, with a word on each step."""

import shlex
import textwrap
from collections.abc import Callable
from pathlib import Path

from axle_core.outputs import check_replaceable
from axle_firmware.board import Board, find_qemu
from axle_firmware.build import build, check_compiler
from axle_host.exporting import export_and_measure
from axle_host.reports import bench as bench_reports
from axle_host.reports import data as data_reports
from axle_host.reports import models as model_reports
from axle_host.reports import node as reports
from axle_host.validate import Validation, validate
from axle_train.simulator.campaign import simulate
from axle_train.training import train

BOARD = "nucleo-f429zi"
STEPS = 5


def demo(
    out: Path, runs: int = 1000, epochs: int = 9, say: Callable[[str], None] = print
) -> Validation:
    """Take every step in turn, leaving `data`, `model` and `bundle` in `out`."""
    data, model, bundle = out / "data", out / "model", out / "bundle"
    # Whatever would stop the last step should stop the first.
    check_compiler(Board.named(BOARD))
    find_qemu()
    check_replaceable(model, "model")
    check_replaceable(bundle, "bundle")

    def step(number: int, command: list[object], purpose: str) -> None:
        say(f"\n[{number}/{STEPS}] axlenode {shlex.join(map(str, command))}")
        say(textwrap.fill(purpose, 96, initial_indent="  ", subsequent_indent="  ") + "\n")

    step(
        1,
        ["simulate", "--runs", runs, "--out", data],
        "A physical model rolls wheels over rough track, with joints, welds and corrugation. "
        "Every second wheel has a flat.",
    )
    say(str(data_reports.simulation_report(simulate(data, runs), data)))

    step(
        2,
        ["train", data, "--epochs", epochs, "--start", "scratch", "--out", model],
        "A ResNet with learned soft thresholds trains on whitened windows: first to tell pairs "
        "apart, then to find and size the flat. It is scored on runs that it has not seen.",
    )
    say(
        str(
            model_reports.training_report(train(data, model, epochs=epochs, start="scratch"), model)
        )
    )

    step(
        3,
        ["export", model, "--int8", "--out", bundle],
        "The network becomes an int8 .tflite, and C tuned for the Cortex-M4.",
    )
    say(str(reports.export_report(export_and_measure(model, bundle))))

    step(
        4,
        ["build", bundle, "--board", BOARD],
        "That C, the front end and the serial protocol become the node's firmware.",
    )
    say(str(reports.image_report(build(bundle, BOARD))))

    step(
        5,
        ["validate", bundle, "--emulate", BOARD],
        "QEMU runs the firmware, and gets raw sensor frames over a serial port. Each answer must "
        "equal the integer reference, and stay close to the float model.",
    )
    result = validate(bundle, emulate=BOARD)
    say(str(bench_reports.validation_report(result)))
    say("\nThe wheels were simulated and the board was emulated.")
    return result
