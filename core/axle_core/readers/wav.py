"""WAV. Integer samples are fractions of full scale, and the channels are named 0, 1, ..."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from soundfile import SoundFile

from axle_core.arrays import Array
from axle_core.columns import Column
from axle_core.hints import Hints
from axle_core.readers.base import Table, block_rows


def tables(path: Path, stack: ExitStack) -> list[Table]:
    sound = stack.enter_context(SoundFile(path))
    exact_type = "float64" if sound.subtype in ("DOUBLE", "PCM_32") else "float32"

    def read(places: list[int]) -> Iterator[list[Array]]:
        sound.seek(0)
        for block in sound.blocks(block_rows(sound.channels), dtype=exact_type, always_2d=True):
            yield [block[:, place] for place in places]

    columns = [Column.parse(str(index)) for index in range(sound.channels)]
    return [Table(columns, read, sound.frames, Hints(rate_hz=sound.samplerate))]
