"""Build the node's firmware around a bundle's C, exactly as it lies on disk."""

import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import jinja2

from axle_core.bundle import C_FOLDER, Bundle
from axle_core.errors import InputError
from axle_core.outputs import FIRMWARE_IMAGE, output_folder
from axle_firmware import protocol
from axle_firmware.board import Board

HERE = Path(__file__).parent
FLAGS = ["-std=c11", "-O2", "-ffunction-sections", "-fdata-sections"]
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


def build(bundle: Path, board: str, out: Path | None = None) -> Image:
    """Write `node.elf`, and for a real board `node.bin`, to `out` or `BUNDLE/firmware/BOARD`."""
    source, target = Bundle.open(bundle), Board.named(board)
    out = out or bundle / "firmware" / board
    with output_folder(out, FIRMWARE_IMAGE) as folder, tempfile.TemporaryDirectory() as work:
        write_headers(source, target, Path(work))
        script = ["-T", target.linker_script] if target.linker_script else []
        includes = [f"-iquote{path}" for path in (work, HERE / "node", bundle.resolve())]
        _compile(
            target,
            *WARNINGS,
            *includes,
            *node_sources(source),
            *sorted(target.folder.glob("*.c")),
            _compile_model(source, target, Path(work), TRACE),
            *script,
            *target.link_flags,
            "-Wl,--gc-sections",
            "-o",
            folder / ELF,
        )
        if target.linker_script:
            _run(target.tool("objcopy"), "-O", "binary", folder / ELF, folder / BINARY)
        return Image(out / ELF, *_sizes(target, folder / ELF))


def model_flash_bytes(bundle: Path) -> int | None:
    """The model's own code and constants on its CPU, or for `generic` on a Cortex-M4.

    None if Arm GCC is not installed.
    """
    source, target = Bundle.open(bundle), Board.named("nucleo-f429zi")
    if source.card.cpu == "cortex-m55":
        target = target.model_copy(update={"flags": ("-mcpu=cortex-m55", "-mfloat-abi=hard")})
    if not shutil.which(target.compiler):
        return None
    with tempfile.TemporaryDirectory() as folder:
        return _sizes(target, _compile_model(source, target, Path(folder)))[0]


def write_headers(bundle: Bundle, board: Board, folder: Path) -> None:
    """The protocol and the model card's settings, as C."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    for header in ("protocol.h", "settings.h"):
        text = templates.get_template(f"{header}.j2").render(
            protocol=protocol,
            constants=_front_end_constants() if bundle.signal else {},
            name=bundle.card.name,
            signal=bundle.signal,
            board=board.name,
        )
        (folder / header).write_text(text, encoding="utf-8")


def node_sources(bundle: Bundle) -> list[Path]:
    return sorted(HERE.glob("node/**/*.c" if bundle.signal else "node/*.c"))


def _front_end_constants() -> dict[str, object]:
    """The reference's own, so that the two cannot differ."""
    from axle_core import front_end
    from axle_core.front_end import planes, rhythm, scaling, wavelet

    modules = (front_end, wavelet, scaling, rhythm)
    found = {name: v for module in modules for name, v in vars(module).items() if type(v) is int}
    facts = {name: "{}, {}".format(*getattr(planes, name)) for name in planes.FACTS}
    filters = str(rhythm.PHASE_FILTERS.tolist()).replace("[", "{").replace("]", "}")
    return {**found, **facts, "PHASE_FILTERS": filters}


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


def _run(*command: object) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(
        words, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_S
    )
    if done.returncode == 0:
        return done.stdout
    if overflows := [line for line in done.stderr.splitlines() if "overflowed by" in line]:
        regions = "; ".join(line.rpartition(": ")[2] for line in overflows)
        raise InputError(f"The model does not fit the board: {regions}. Use a smaller model.")
    raise InputError(
        f"The firmware does not build. If the bundle was edited, export it again.\n"
        f"{done.stderr[:MAX_MESSAGE].rstrip()}"
    )
