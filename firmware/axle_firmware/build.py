"""Build the node's firmware around a bundle's C, exactly as it lies on disk."""

import errno
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from axle_core.bundle import C_FOLDER, Bundle
from axle_core.errors import InputError
from axle_core.outputs import FIRMWARE_IMAGE, output_folder
from axle_core.progress import log
from axle_core.scratch import scratch_folder
from axle_firmware.board import Board
from axle_firmware.headers import write_headers
from axle_firmware.sources import HERE, node_sources

FLAGS = ["-std=c11", "-O2", "-fno-math-errno", "-ffunction-sections", "-fdata-sections"]
WARNINGS = ["-Wall", "-Wextra", "-Werror"]
TRACE = "-DAXLE_TRACE=axle_trace"
ELF, BINARY = "node.elf", "node.bin"
TIMEOUT_S = 600
MAX_MESSAGE = 2000


@dataclass(frozen=True)
class Image:
    elf: Path
    flash_bytes: int
    ram_bytes: int
    compiler: str
    flags: str


def build(bundle: Path, board: str, out: Path | None = None, flags: Sequence[str] = ()) -> Image:
    """Write `node.elf`, and for a real board `node.bin`, to `out` or `BUNDLE/firmware/BOARD`.

    `flags` go to the compiler after the board's own.
    """
    source, target = Bundle.open(bundle), Board.named(board)
    target = target.model_copy(update={"flags": (*target.flags, *flags)})
    out = out or bundle / "firmware" / board
    compiler = check_compiler(target)
    _warn_of_another_cpu(source, target)
    with output_folder(out, FIRMWARE_IMAGE) as folder, scratch_folder() as work:
        write_headers(source, target, work)
        script = ["-T", target.linker_script] if target.linker_script else []
        paths = (work, HERE / "node", *target.folders, bundle.resolve())
        _compile(
            target,
            *WARNINGS,
            *(f"-iquote{path}" for path in paths),
            *node_sources(source),
            *(path for part in target.folders for path in sorted(part.glob("*.c"))),
            _compile_model(source, target, work, TRACE),
            *(f"-L{part}" for part in target.folders),
            *script,
            *target.link_flags,
            "-lm",
            "-Wl,--gc-sections,--print-memory-usage",
            "-o",
            folder / ELF,
        )
        if target.linker_script:
            _run(target.tool("objcopy"), "-O", "binary", folder / ELF, folder / BINARY)
        options = " ".join([*FLAGS, *target.flags])
        return Image(out / ELF, *_sizes(target, folder / ELF), compiler, options)


def model_flash_bytes(bundle: Path) -> int | None:
    """The model's own code and constants on its CPU, or for `generic` on a Cortex-M4.

    None without a working Arm GCC.
    """
    source = Bundle.open(bundle)
    target = Board.named("mps3-an547" if source.card.cpu == "cortex-m55" else "nucleo-f429zi")
    try:
        check_compiler(target)
    except InputError:
        return None
    with scratch_folder() as folder:
        return _sizes(target, _compile_model(source, target, folder))[0]


def check_compiler(board: Board) -> str:
    """Its version, once it has linked an empty program: the C library is a package of its own."""
    compiler = board.find_compiler()
    empty = ["-include", "string.h", "-x", "c", os.devnull, "-nostartfiles", "-lm"]
    with scratch_folder() as folder:
        done = _attempt(compiler, *board.flags, *empty, *board.link_flags, "-o", folder / ELF)
    if done.returncode:
        cause = next((line for line in done.stderr.splitlines() if "error" in line), done.stderr)
        raise InputError(
            f"{board.compiler} cannot build for {board.name} ({cause[:MAX_MESSAGE].strip()}). "
            f"On Debian 12 or later: sudo apt-get install {board.install}"
        )
    return _run(compiler, "--version").partition("\n")[0]


def _warn_of_another_cpu(bundle: Bundle, board: Board) -> None:
    """It builds and is exact all the same, so nothing else would show it."""
    cpus = [flag.removeprefix("-mcpu=") for flag in board.flags if flag.startswith("-mcpu=")]
    if cpus and bundle.card.cpu not in ("generic", cpus[-1]):
        log.warning(
            "%s is tuned for %s, and will be slow on %s. Export it with --cpu %s.",
            *(bundle.folder, bundle.card.cpu, board.name, cpus[-1]),
        )


def _compile_model(bundle: Bundle, board: Board, folder: Path, *flags: str) -> Path:
    """Warnings do not stop it: a user's edit is judged by its results."""
    sources = sorted((bundle.folder / C_FOLDER).resolve().glob("*.[cS]"))
    _compile(board, *flags, *sources, "-r", "-nostdlib", "-o", folder / "model.o")
    return folder / "model.o"


def _compile(board: Board, *arguments: object) -> None:
    _run(board.find_compiler(), *FLAGS, *board.flags, *arguments)


def _sizes(board: Board, elf: Path) -> tuple[int, int]:
    """Flash and RAM."""
    text, data, bss = map(int, _run(board.tool("size"), elf).splitlines()[1].split()[:3])
    return text + data, data + bss


def _shortfall(usage: str, region: str, excess: int) -> str:
    """`usage` is the linker's table, whose first figure for a region is what it would take."""
    ((count, unit),) = re.findall(rf"{region}: +(\d+) ([KMG]?)B", usage)
    needed = int(count) << 10 * " KMG".index(unit or " ")
    return f"it needs {needed:,} bytes of {region}, and {needed - excess:,} are available"


def _attempt(*command: object) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    done = subprocess.run(
        words, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_S
    )
    if os.strerror(errno.ENOSPC) in done.stderr:
        raise InputError("The compiler found a disk full. Make room in TMPDIR and at the output.")
    return done


def _run(*command: object) -> str:
    done = _attempt(*command)
    if done.returncode == 0:
        return done.stdout
    if overflows := re.findall(r"region `(\w+)' overflowed by (\d+) bytes", done.stderr):
        needs = "; ".join(_shortfall(done.stdout, name, int(excess)) for name, excess in overflows)
        raise InputError(f"The model does not fit the board: {needs}. Use a smaller model.")
    raise InputError(
        f"The firmware does not build. If the bundle was edited, export it again.\n"
        f"{done.stderr[:MAX_MESSAGE].rstrip()}"
    )
