"""A virtual node on a pseudo-terminal."""

import ctypes
import os
import pty
import re
import select
import signal
import subprocess
import sys
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from axle_core.errors import InputError
from axle_core.outputs import reading
from axle_core.scratch import scratch_folder
from axle_firmware.board import Board, find_qemu
from axle_firmware.build import build
from axle_firmware.playback import Playback

# With icount an instruction takes one nanosecond, so the node's timer counts instructions.
QEMU_OPTIONS = ["-display", "none", "-monitor", "none", "-nic", "none", "-icount", "shift=0"]
START_TIMEOUT_S = 20
PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class VirtualNode:
    port: str
    process: subprocess.Popen[bytes]


@contextmanager
def emulate(bundle: Path, board: str, play: Playback | None = None) -> Iterator[VirtualNode]:
    """Build the bundle's firmware, and run it until the block ends. Its sensors may `play`."""
    target = Board.named(board)
    if play and target.qemu and not target.playback_address:
        raise InputError(f"QEMU has no sensor for {board}. Play into native or mps3-an547.")
    with scratch_folder() as scratch:
        with reading(bundle):
            image = build(bundle, board, scratch / "image")
        with run_image(image.elf, target, play) as node:
            yield node


@contextmanager
def run_image(
    elf: Path, board: Board, play: Playback | None = None, flash: Path | None = None
) -> Iterator[VirtualNode]:
    """On `native`, the file `flash` keeps settings and alarms from one run to the next."""
    with ExitStack() as cleanup:
        samples = cleanup.enter_context(scratch_folder()) / "playback"
        if play:
            play.write(samples)
        if board.qemu is not None:
            name = str(samples).replace(",", ",,")
            loader = ["-device", f"loader,file={name},addr={board.playback_address},force-raw=on"]
            yield _start_qemu(cleanup, board.qemu + (loader if play else []), elf)
            return
        files = {"AXLENODE_PLAYBACK": play and samples, "AXLENODE_FLASH": flash}
        environment = os.environ | {name: str(path) for name, path in files.items() if path}
        node_end, host_end = pty.openpty()
        cleanup.callback(os.close, host_end)
        tty.setraw(host_end)
        with os.fdopen(node_end, "rb") as line:
            process = _start(cleanup, [str(elf)], stdin=line, stdout=line, env=environment)
        yield VirtualNode(os.ttyname(host_end), process)


def _start_qemu(cleanup: ExitStack, machine: list[str], elf: Path) -> VirtualNode:
    process = _start(
        cleanup,
        [find_qemu(), *machine, *QEMU_OPTIONS, "-kernel", str(elf)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert process.stdout is not None
    spoke, _, _ = select.select([process.stdout], [], [], START_TIMEOUT_S)
    line = process.stdout.readline().decode(errors="replace") if spoke else "it says nothing"
    if not (port := re.search(r"redirected to (\S+)", line)):
        raise InputError(f"QEMU did not start ({line.strip()}). Install version 7.2 or later.")
    # QEMU looks only once a second for a reader that has come back, so one always stays.
    cleanup.callback(os.close, os.open(port[1], os.O_RDWR | os.O_NOCTTY))
    return VirtualNode(port[1], process)


def _start(cleanup: ExitStack, command: list[str], **streams: Any) -> subprocess.Popen[bytes]:
    """Start a process that outlives neither `cleanup` nor, on Linux, a killed axlenode."""
    libc = ctypes.CDLL(None)

    def prepare() -> None:
        if sys.platform == "linux":
            libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        if sys.platform == "linux" and "qemu" in command[0]:
            # QEMU's two threads hand over at every byte, which is twice as fast on one core.
            os.sched_setaffinity(0, [libc.sched_getcpu()])

    process = cleanup.enter_context(subprocess.Popen(command, preexec_fn=prepare, **streams))
    cleanup.callback(process.kill)
    return process
