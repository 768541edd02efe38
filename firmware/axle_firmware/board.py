"""The boards. Each is a folder under `boards/` with its C and a `board.toml`."""

import shutil
import tomllib
from pathlib import Path
from typing import Self

from axle_core.errors import InputError
from axle_core.stored import Record

BOARDS = Path(__file__).parent / "boards"


class Board(Record):
    name: str
    compiler: str
    install: str
    """The Debian packages that bring the compiler."""
    flags: tuple[str, ...] = ()
    link_flags: tuple[str, ...] = ()
    qemu: list[str] | None = None
    """How QEMU stands in for the board. None if the image runs on this computer."""
    parts: tuple[str, ...] = ()
    """The folders under `boards/parts/` that it shares with other boards."""
    playback_address: int | None = None
    """Where QEMU is to load what its fake sensors play."""
    pyocd_target: str | None = None
    """None if it cannot be flashed."""

    @classmethod
    def named(cls, name: str) -> Self:
        if name not in (names := board_names()):
            raise InputError(f"There is no board {name!r}. Choose among {', '.join(names)}.")
        return cls(name=name, **tomllib.loads((BOARDS / name / "board.toml").read_text("utf-8")))

    @property
    def folder(self) -> Path:
        return BOARDS / self.name

    @property
    def folders(self) -> list[Path]:
        return [self.folder, *(BOARDS / "parts" / part for part in self.parts)]

    @property
    def linker_script(self) -> Path | None:
        """Only a board without an operating system has one."""
        return next(self.folder.glob("*.ld"), None)

    def find_compiler(self) -> str:
        return _find_program(self.compiler, self.install)

    def tool(self, name: str) -> str:
        """The compiler's companion, such as `size`, which shares its prefix."""
        return _find_program(
            self.compiler.removesuffix("cc").removesuffix("g") + name, self.install
        )


def board_names() -> list[str]:
    return sorted(path.parent.name for path in BOARDS.glob("*/board.toml"))


def find_qemu() -> str:
    return _find_program("qemu-system-arm", "qemu-system-arm")


def _find_program(name: str, packages: str) -> str:
    if path := shutil.which(name):
        return path
    raise InputError(f"{name} is not installed. On Debian: sudo apt-get install {packages}")
