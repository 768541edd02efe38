"""The C that goes into a bundle's firmware, apart from a board's."""

import hashlib
from importlib import metadata
from pathlib import Path

from axle_core.bundle import C_FOLDER, Bundle
from axle_firmware.board import Board, board_names
from axle_firmware.sensing import can_watch

HERE = Path(__file__).parent


def node_sources(bundle: Bundle) -> list[Path]:
    folders = {"node": True, "node/front_end": bundle.signal, "node/watch": can_watch(bundle)}
    return [c for name, used in folders.items() if used for c in sorted(HERE.glob(f"{name}/*.c"))]


def firmware_sha256(bundle: Bundle, board: str) -> str:
    """Of the bundle's card and C as they lie on disk, and of the node's own for that board."""
    folders = Board.named(board).folders if board in board_names() else []
    paths = [
        *sorted((bundle.folder / C_FOLDER).glob("*.[chS]")),
        *sorted(HERE.glob("node/**/*.[ch]")),
    ]
    paths += [path for folder in folders for path in sorted(folder.iterdir()) if path.is_file()]
    settings = metadata.version("axlenode") + bundle.card.model_dump_json(include={"name", "model"})
    digest = hashlib.sha256(settings.encode())
    for path in paths:
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
