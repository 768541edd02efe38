"""Outputs that appear whole or not at all, and replace only what axlenode wrote and none reads."""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from axle_core.errors import InputError
from axle_core.progress import log
from axle_core.scratch import ASIDE, is_scratch, scratch_folder
from axle_core.stored import check_version

LEDGER = ".axlenode.json"
LEDGER_VERSION = 1
FIRMWARE_IMAGE = "firmware image"  # made from the bundle around it, and replaced with it
DATA_SET = "data set"  # the start of each such kind
MAKER = "Made by axlenode"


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
    with reading(destination.parent), _scratch_for(destination) as scratch:
        (fresh := scratch / "fresh").mkdir()
        yield fresh
        publish(fresh, destination, kind)


def publish(fresh: Path, destination: Path, kind: str) -> None:
    """Move a finished folder into place."""
    ledger = {"format_version": LEDGER_VERSION, "kind": kind, "files": _hashes(fresh)}
    (fresh / LEDGER).write_text(json.dumps(ledger, indent=1) + "\n")
    with _replaceable(destination, kind), scratch_folder(destination) as scratch:
        (aside := scratch / ASIDE).mkdir()
        if destination.exists():
            destination.rename(aside / destination.name)
        fresh.rename(destination)
        aside.rename(scratch / "replaced")


@contextmanager
def reading(*paths: Path | None) -> Iterator[None]:
    """Keep the results at and around `paths` from being replaced, so that none is read half new.

    Enter it inside `output_folder`, since a command may replace what it has read.
    """
    places = {place.resolve() for place in paths if place}
    with ExitStack() as stack:
        for folder in sorted({folder for place in places for folder in (place, *place.parents)}):
            if written_as(folder):
                stack.enter_context(_locked(folder, fcntl.LOCK_SH))
        yield


def check_replaceable(destination: Path, kind: str) -> None:
    """Refuse a destination that holds anything but an untouched result of this `kind`."""
    with _replaceable(destination, kind):
        pass


@contextmanager
def _replaceable(destination: Path, kind: str) -> Iterator[None]:
    mend = "Choose another --out, or move it away."
    if destination.resolve() == Path.cwd():
        raise InputError(f"{destination} is the current folder. Name a new one inside it.")
    if not destination.exists() or (destination.is_dir() and not any(destination.iterdir())):
        yield
        return
    if written_as(destination) != kind:
        raise InputError(f"{destination} exists and is not a {kind} that axlenode wrote. {mend}")
    with _locked(destination, fcntl.LOCK_EX):
        written: dict[Path, str] = {}
        for folder in (ledger.parent for ledger in destination.rglob(LEDGER)):
            if folder == destination or written_as(folder) == FIRMWARE_IMAGE:
                version, _, files = _read_ledger(folder)
                check_version(folder / LEDGER, version, LEDGER_VERSION)
                written |= {folder / name: digest for name, digest in files.items()}
        for name, digest in _hashes(destination).items():
            if written.get(path := destination / name) != digest:
                raise InputError(f"{path} was added or edited, and would be lost. {mend}")
        yield


@contextmanager
def _locked(folder: Path, mode: int) -> Iterator[None]:
    while True:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                log.warning("Waiting for another command that is using %s", folder)
                fcntl.flock(descriptor, mode)
            if os.path.samestat(os.fstat(descriptor), folder.stat()):  # or it was just replaced
                yield
                return
        finally:
            os.close(descriptor)


def _scratch_for(destination: Path) -> AbstractContextManager[Path]:
    """A second command with the same output is refused before it has done any work."""
    key = hashlib.sha256(os.fsencode(destination.name)).hexdigest()[:16]
    return scratch_folder(destination, key)


def written_as(folder: Path) -> str | None:
    """The kind of result that axlenode wrote there, if any."""
    return _read_ledger(folder)[1]


def holds_no_recordings(folder: Path) -> bool:
    """The tables and arrays of axlenode's other results would pass for some."""
    return not (written_as(folder) or DATA_SET).startswith(DATA_SET)


def _hashes(folder: Path) -> dict[str, str]:
    names = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    return {
        name.as_posix(): file_sha256(folder / name)
        for name in names
        if name.name != LEDGER and not is_scratch(name)
    }


def _read_ledger(folder: Path) -> tuple[int, str | None, dict[str, str]]:
    """Its version, and the result's kind and file hashes. An unreadable one vouches for nothing."""
    try:
        ledger = json.loads((folder / LEDGER).read_bytes())
        version = int(ledger["format_version"])
        return version, ledger["kind"], dict(ledger["files"] if version <= LEDGER_VERSION else {})
    except (OSError, ValueError, KeyError, TypeError):
        return LEDGER_VERSION, None, {}


@contextmanager
def output_file(destination: Path) -> Iterator[Path]:
    """Yield a path that becomes `destination` when the block succeeds.

    The block must put `MAKER` in the file, since only a file that holds it is ever replaced.
    """
    check_replaceable_file(destination)
    with reading(destination.parent), _scratch_for(destination) as scratch:
        yield (fresh := scratch / f"fresh{destination.suffix}")
        check_replaceable_file(destination)
        fresh.replace(destination)


def write_whole(path: Path, content: bytes) -> None:
    """For a file whose name says that it is axlenode's."""
    with scratch_folder(path) as scratch:
        (scratch / "fresh").write_bytes(content)
        (scratch / "fresh").replace(path)


def check_replaceable_file(destination: Path) -> None:
    if destination.exists() and (
        not destination.is_file() or MAKER.encode() not in destination.read_bytes()
    ):
        raise InputError(
            f"{destination} exists, and axlenode did not write it. Choose another name."
        )
