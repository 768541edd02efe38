"""Whether this computer has what the commands need, and what to install if not."""

import grp
import os
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from serial.tools import list_ports

from axle_core.errors import InputError
from axle_core.extras import require_extra
from axle_firmware.board import Board, board_names, find_qemu
from axle_firmware.build import check_compiler

EXTRAS = {
    "train": "demo, train, evaluate and reproduce",
    "flash": "flash",
    "mf4": "MF4 recordings",
    "parquet": "Parquet recordings",
}
TIMEOUT_S = 20


@dataclass(frozen=True)
class Check:
    subject: str
    passed: bool
    text: str
    """What was found, or how to mend it."""
    optional: bool = False


@dataclass(frozen=True)
class Checkup:
    checks: list[Check]

    @property
    def passed(self) -> bool:
        return all(check.passed or check.optional for check in self.checks)


def doctor(port: str | None = None) -> Checkup:
    """Check each board's compiler and emulator, the extras, and the right to open serial ports.

    Those are `port`, or else every port on USB. None is opened, since that can reset a board.
    The result has `passed` even without the extras.
    """
    boards = [Board.named(name) for name in board_names()]
    ports = [port] if port else sorted(line.device for line in list_ports.comports() if line.vid)
    checks = [_check(f"compiler for {b.name}", partial(check_compiler, b)) for b in boards]
    checks += [_check(f"emulator of {b.name}", partial(_emulator, b)) for b in boards if b.qemu]
    checks += [_check(f"port {name}", partial(check_port, Path(name))) for name in ports]
    if not ports:
        checks.append(Check("serial ports", False, "There is none on USB to check.", optional=True))
    checks += [
        _check(f"extra for {use}", partial(_extra, extra), optional=True)
        for extra, use in EXTRAS.items()
    ]
    return Checkup(checks)


def _check(subject: str, examine: Callable[[], str], optional: bool = False) -> Check:
    try:
        return Check(subject, True, examine(), optional)
    except (InputError, OSError, subprocess.SubprocessError) as error:
        return Check(subject, False, str(error), optional)


def _emulator(board: Board) -> str:
    def ask(*arguments: str) -> str:
        return subprocess.check_output([find_qemu(), *arguments], text=True, timeout=TIMEOUT_S)

    assert board.qemu
    machine, version = board.qemu[board.qemu.index("-M") + 1], ask("--version").partition("\n")[0]
    if machine not in ask("-M", "help").split():
        raise InputError(f"{version} has no {machine}. Install version 7.2 or later.")
    return version


def check_port(path: Path) -> str:
    """Refuses, with the mend, unless the user may read and write it."""
    if not path.is_char_device():
        raise InputError("There is no such serial port. Check the cable and the port's name.")
    if os.access(path, os.R_OK | os.W_OK):
        return "you may read and write it"
    status = path.stat()
    group = next((g.gr_name for g in grp.getgrall() if g.gr_gid == status.st_gid), "root")
    if group == "root" or status.st_mode & 0o060 != 0o060:  # joining it would be wrong, or useless
        raise InputError("You may not open it. Give it to the group dialout with a udev rule.")
    raise InputError(
        f"You may not open it. Run: sudo usermod -aG {shlex.quote(group)} $USER, and log in again."
    )


def _extra(extra: str) -> str:
    return ", ".join(require_extra(extra))
