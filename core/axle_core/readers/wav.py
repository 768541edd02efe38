"""WAV. Integer samples are fractions of full scale, and the channels are named 0, 1, ..."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from soundfile import SoundFile

from axle_core.arrays import Array
from axle_core.columns import Column
from axle_core.hints import Hints
from axle_core.readers.base import Table, block_rows

UNKNOWN_SIZE = b"\xff" * 4  # as a program writes it to a pipe
TAG_BYTES = 1024  # that may follow the audio


def tables(path: Path, stack: ExitStack) -> list[Table]:
    sound = stack.enter_context(SoundFile(path))
    exact_type = "float64" if sound.subtype in ("DOUBLE", "PCM_32") else "float32"

    def read(places: list[int]) -> Iterator[list[Array]]:
        sound.seek(0)
        for block in sound.blocks(block_rows(sound.channels), dtype=exact_type, always_2d=True):
            yield [block[:, place] for place in places]

    columns = [Column.parse(str(index)) for index in range(sound.channels)]
    stated = Hints(rate_hz=sound.samplerate)
    return [Table(columns, read, sound.frames, stated, is_cut=_is_cut(path))]


def _is_cut(path: Path) -> bool:
    """libsndfile reads the shorter of the file and what its header says, and does not tell."""
    with path.open("rb") as file:
        header = file.read(28)
    size = {b"RIFF": header[4:8], b"RF64": header[20:]}.get(header[:4], UNKNOWN_SIZE)
    excess = path.stat().st_size - int.from_bytes(size, "little")
    return size != UNKNOWN_SIZE and not 0 <= excess <= TAG_BYTES
