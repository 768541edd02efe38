"""From a bundle to a board that runs it."""

from pathlib import Path

from serial.tools import list_ports

from axle_core.bundle import Bundle
from axle_core.errors import CheckError, InputError
from axle_core.progress import log
from axle_firmware import flash as programming
from axle_firmware.board import Board
from axle_firmware.build import build
from axle_firmware.protocol import Identity
from axle_firmware.sources import firmware_sha256
from axle_host.link import BAUD, connect


def flash(
    bundle: Path,
    board: str,
    probe: str | None = None,
    port: str | None = None,
    under_reset: bool = False,
    baud: int = BAUD,
) -> Identity:
    """Build, write and read back the firmware. Returns who the node then says it is."""
    source, target = Bundle.open(bundle), Board.named(board)
    if target.pyocd_target is None:
        raise InputError(f"{board} is no real board, and cannot be flashed. Use `emulate`.")
    found = programming.find_probe(probe)
    own = (line.device for line in list_ports.comports() if line.serial_number == found.unique_id)
    if (port := port or next(own, None)) is None:
        raise InputError(f"The probe {found.unique_id} has no serial port. Give the node's --port.")
    segments = programming.segments_of(build(bundle, board).elf)
    log.info("Writing %s bytes", f"{sum(len(content) for _, content in segments):,}")
    programming.write_flash(target, segments, found, under_reset)
    with connect(port, baud) as link:
        node = link.identity
    if node.firmware_sha256 != (expected := firmware_sha256(source, board)):
        raise CheckError(
            f"The flash is right, but {port} answers as {node.board} with firmware "
            f"{node.firmware_sha256[:12]}, not {expected[:12]}. "
            "Check that it is this board's port."
        )
    return node
