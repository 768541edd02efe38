"""Output folders that appear whole or not at all, and replace only what axlenode wrote."""

import hashlib
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from axle_core.errors import InputError

LEDGER = ".axlenode.json"
LEDGER_VERSION = 1
PREVIOUS = "previous"
FIRMWARE_IMAGE = "firmware image"  # made from the bundle around it, and replaced with it


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def output_folder(destination: Path, kind: str) -> Iterator[Path]:
    """Yield an empty folder that becomes `destination` when the block succeeds.

    An earlier result is replaced only if it is of the same `kind` and nobody has touched it.
    """
    destination = destination.resolve()
    check_replaceable(destination, kind)
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".axlenode-", dir=destination.parent) as scratch:
        fresh = Path(scratch, "fresh")
        fresh.mkdir()
        yield fresh
        publish(fresh, destination, kind)


def publish(fresh: Path, destination: Path, kind: str) -> None:
    """Move a finished folder into place. What it replaces goes to `previous` beside `fresh`."""
    ledger = {"format_version": LEDGER_VERSION, "kind": kind, "files": _hashes(fresh)}
    (fresh / LEDGER).write_text(json.dumps(ledger, indent=1) + "\n")
    check_replaceable(destination, kind)  # the work may have taken hours
    previous = fresh.with_name(PREVIOUS)
    try:
        if destination.exists():
            destination.rename(previous)
        fresh.rename(destination)
    finally:
        if previous.exists() and not destination.exists():
            previous.rename(destination)


def check_replaceable(destination: Path, kind: str) -> None:
    """Refuse a destination that holds anything but an untouched result of this `kind`."""
    mend = "Choose another --out, or move it away."
    if not destination.exists():
        return
    if destination.resolve() == Path.cwd():
        raise InputError(f"{destination} is the current folder. Name a new one inside it.")
    if destination.is_dir() and not any(destination.iterdir()):
        return
    if written_as(destination) != kind:
        raise InputError(f"{destination} exists and is not a {kind} that axlenode wrote. {mend}")
    written = {
        folder / name: digest
        for folder in (ledger.parent for ledger in destination.rglob(LEDGER))
        if folder == destination or written_as(folder) == FIRMWARE_IMAGE
        for name, digest in _read_ledger(folder)[1].items()
    }
    for name, digest in _hashes(destination).items():
        if written.get(destination / name) != digest:
            raise InputError(f"{destination / name} was added or edited, and would be lost. {mend}")


def written_as(folder: Path) -> str | None:
    """The kind of result that axlenode wrote there, if any."""
    return _read_ledger(folder)[0]


def _hashes(folder: Path) -> dict[str, str]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.name != LEDGER)
    return {path.relative_to(folder).as_posix(): file_sha256(path) for path in files}


def _read_ledger(folder: Path) -> tuple[str | None, dict[str, str]]:
    """The kind and the file hashes of a result. An unreadable ledger vouches for nothing."""
    try:
        ledger = json.loads((folder / LEDGER).read_bytes())
        return ledger["kind"], dict(ledger["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return None, {}


MAKER = "Made by axlenode"


@contextmanager
def output_file(destination: Path) -> Iterator[Path]:
    """Yield a path that becomes `destination` when the block succeeds.

    The block must put `MAKER` in the file, since only a file that holds it is ever replaced.
    """
    check_replaceable_file(destination)
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".axlenode-", dir=destination.parent) as scratch:
        yield (fresh := Path(scratch, destination.name))
        fresh.replace(destination)


def check_replaceable_file(destination: Path) -> None:
    if destination.exists() and (
        not destination.is_file() or MAKER.encode() not in destination.read_bytes()
    ):
        raise InputError(
            f"{destination} exists, and axlenode did not write it. Choose another name."
        )
