"""Write a node's firmware to a board through pyOCD, and read it back."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyocd.core import exceptions
from pyocd.core.session import Session
from pyocd.flash.loader import MemoryLoader
from pyocd.probe.aggregator import DebugProbeAggregator
from pyocd.target import TARGET
from usb.core import USBError

from axle_core.errors import CheckError, InputError
from axle_firmware.board import Board

Segments = list[tuple[int, bytes]]
"""Each address with its bytes."""


@contextlib.contextmanager
def isolated() -> Iterator[dict[str, Any]]:
    """Options for pyOCD, which otherwise runs scripts that it finds in the working folder.

    It also changes that folder, so the block ends by changing back.
    """
    with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):
        yield {"project_dir": empty, "no_config": True, "auto_unlock": False}


def find_probe(wanted: str | None) -> Any:
    """At once, where pyOCD would wait or ask."""
    with isolated():
        probes = DebugProbeAggregator.get_all_connected_probes()
    matching = [probe for probe in probes if (wanted or "").lower() in probe.unique_id.lower()]
    if len(matching) == 1:
        return matching[0]
    if not probes:
        raise InputError(
            "No debug probe is connected. Plug in the board's ST-LINK port. "
            "On Linux, also install pyOCD's udev rules, so that you may open it."
        )
    seen = ", ".join(f"{probe.unique_id} ({probe.description})" for probe in probes)
    raise InputError(f"The probes are {seen}. Choose one with --probe.")


def check_ranges(board: Board, segments: Segments) -> None:
    """pyOCD would write to RAM, where a reset loses it, and report success."""
    memory = TARGET[board.pyocd_target].MEMORY_MAP
    for start, content in segments:
        regions = memory.get_intersecting_regions(start, length=len(content))
        end = start + len(content)
        covered = sum(min(end, r.end + 1) - max(start, r.start) for r in regions if r.is_flash)
        if covered != len(content):
            raise InputError(
                f"The image has bytes from {start:#010x} to {end:#010x}, outside the flash of "
                f"{board.pyocd_target}. Mend the board's linker script."
            )


def write_flash(board: Board, segments: Segments, probe: Any, under_reset: bool) -> None:
    """Only the image's sectors are erased, so the node keeps its settings and its alarm."""
    check_ranges(board, segments)
    settings = {
        "target_override": board.pyocd_target,
        "connect_mode": "under-reset" if under_reset else "halt",
        "chip_erase": "sector",
    }
    try:
        with isolated() as options, Session(probe, options=options | settings) as session:
            session.target.reset_and_halt()
            loader = MemoryLoader(session, progress=lambda _: None)
            for start, content in segments:
                loader.add_data(start, content)
            loader.commit()
            for start, content in segments:
                _compare(
                    start, content, bytes(session.target.read_memory_block8(start, len(content)))
                )
            session.target.reset()
    except exceptions.Error as error:
        mend = "update the probe's firmware" if under_reset else "try --under-reset"
        raise CheckError(
            f"The probe could not program the chip ({error}). Check the board's power, or {mend}."
        ) from error
    except USBError as error:  # pyOCD passes these on as it opens a probe
        raise InputError(
            f"The probe cannot be opened ({error}). Close any debugger that uses it."
        ) from error


def _compare(start: int, written: bytes, found: bytes) -> None:
    if found != written:
        place = next(i for i in range(len(written)) if found[i : i + 1] != written[i : i + 1])
        raise CheckError(
            f"The flash reads back wrong at {start + place:#010x}. "
            "Flash again, and check the chip's write protection."
        )


def segments_of(elf: Path) -> Segments:
    from elftools.elf.elffile import ELFFile

    with elf.open("rb") as file:
        loaded = [part for part in ELFFile(file).iter_segments("PT_LOAD") if part["p_filesz"]]
        return [(part["p_paddr"], part.data()) for part in loaded]
