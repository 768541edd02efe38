"""A virtual node for other programs to talk to."""

from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from axle_core.errors import CheckError
from axle_core.hints import Hints
from axle_firmware.emulator import emulate
from axle_firmware.playback import Playback


def serve(
    bundle: Path,
    board: str,
    play: Path | None = None,
    hints: Hints | None = None,
    announce: Callable[[str], None] = print,
) -> NoReturn:
    """Start a virtual node, `announce` its serial port, and run it until interrupted.

    Its sensors `play` a recording over and over. A node that ends by itself raises `CheckError`.
    """
    playback = Playback.of_recording(bundle, play, hints) if play else None
    with emulate(bundle, board, playback) as node:
        announce(node.port)
        raise CheckError(f"The node ended by itself, with status {node.process.wait()}.")
