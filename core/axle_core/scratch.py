"""Folders for unfinished work. What a killed command leaves, the next one there clears away."""

import errno
import fcntl
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from axle_core.errors import InputError

PREFIX = ".axlenode-scratch-"
LOCK, WORK = "lock", "work"
ASIDE = "aside"
"""What lies in this part of a scratch folder goes back beside it, unless its place is taken."""
TEMPORARY = "The temporary folder (TMPDIR)"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
NO_RIGHT = (errno.EACCES, errno.EPERM, errno.EROFS)


@contextmanager
def writing(what: object, causes: tuple[int, ...] = NO_ROOM + NO_RIGHT) -> Iterator[None]:
    """Say what could not be written, which the system's error does not."""
    try:
        yield
    except OSError as error:
        if error.errno not in causes:
            raise
        mend = "Make room there" if error.errno in NO_ROOM else "Allow it"
        raise InputError(
            f"{what} cannot be written ({error.strerror}). {mend}, or choose another place."
        ) from error


@contextmanager
def scratch_folder(
    beside: Path | None = None, key: str | None = None, room: int = 0
) -> Iterator[Path]:
    """Yield an empty folder on the disk of `beside`, or else in the temporary folder.

    Of the commands that give the same `key` there, only one runs at a time. `room` is the bytes
    to make sure of first, for a program that would blame a full disk on its input.
    """
    parent = beside.parent if beside else Path(tempfile.gettempdir())
    folder = parent / (PREFIX + (key or secrets.token_hex(8)))
    with ExitStack() as stack:
        with writing(beside or TEMPORARY):
            parent.mkdir(parents=True, exist_ok=True)
            _sweep(parent)
            folder.mkdir(0o700, exist_ok=True)
            stack.enter_context(_owned(folder, beside))
            (folder / WORK).mkdir()
            with tempfile.TemporaryFile(dir=folder / WORK) as probe:
                probe.write(bytes(room))
        with writing(beside or TEMPORARY, NO_ROOM):
            yield folder / WORK


def is_scratch(path: Path) -> bool:
    return any(part.startswith(PREFIX) for part in path.parts)


@contextmanager
def exclusive(lock: Path, what: object) -> Iterator[None]:
    """Hold the file `lock`, or refuse. The system lets go when the process ends, however it does.

    A folder would not do: NFS shares only the locks of files between machines.
    """
    with ExitStack() as stack:
        try:
            file = stack.enter_context(lock.open("ab"))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            ours = os.path.samestat(os.fstat(file.fileno()), lock.stat())  # or it was just removed
        except (BlockingIOError, FileNotFoundError):
            ours = False
        if not ours:
            raise InputError(
                f"Another command is writing {what}. Wait for it, or choose another place."
            )
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)


@contextmanager
def _owned(folder: Path, what: object) -> Iterator[None]:
    try:
        with exclusive(folder / LOCK, what):
            try:
                yield
            finally:
                for kept in (folder / WORK / ASIDE).glob("*"):
                    if not (folder.parent / kept.name).exists():
                        kept.rename(folder.parent / kept.name)
                shutil.rmtree(folder / WORK, ignore_errors=True)
    finally:
        with suppress(OSError):
            folder.rmdir()


def _sweep(parent: Path) -> None:
    """An owner makes `WORK` once it holds the lock, so one that is just starting is left alone."""
    for folder in parent.glob(f"{PREFIX}*"):
        with suppress(InputError, OSError):
            if folder.lstat().st_uid == os.getuid() and (folder / WORK).is_dir():
                with _owned(folder, folder):
                    pass
