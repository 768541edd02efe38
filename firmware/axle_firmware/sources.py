"""The C that goes into a bundle's firmware, apart from a board's."""

import hashlib
from pathlib import Path

from axle_core.bundle import C_FOLDER, Bundle
from axle_firmware.sensing import can_watch

HERE = Path(__file__).parent


def node_sources(bundle: Bundle) -> list[Path]:
    folders = {"node": True, "node/front_end": bundle.signal, "node/watch": can_watch(bundle)}
    return [c for name, used in folders.items() if used for c in sorted(HERE.glob(f"{name}/*.c"))]


def firmware_sha256(bundle: Bundle) -> str:
    """Of the bundle's card and C as they lie on disk, and of the node's own. It is on any board."""
    digest = hashlib.sha256(bundle.card.model_dump_json(include={"name", "model"}).encode())
    for path in [
        *sorted((bundle.folder / C_FOLDER).glob("*.[chS]")),
        *sorted(HERE.glob("node/**/*.[ch]")),
    ]:
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
