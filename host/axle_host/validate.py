"""Prove over serial that a node computes what was trained."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from axle_core.arrays import Array
from axle_core.budget import Budget, FloatError
from axle_core.bundle import Bundle
from axle_core.dataset import find_recordings
from axle_core.errors import CheckError, InputError
from axle_core.progress import progress
from axle_core.recording import Hints
from axle_firmware import emulator
from axle_firmware.protocol import Identity
from axle_host.link import Link, connect
from axle_host.reference import Reference

FRAMES_PER_BATCH = 256


@dataclass
class Validation:
    frames: int
    budget: Budget | None
    window_s: float | None
    answered_frames: int = 0
    exact_frames: int = 0
    float_error: FloatError | None = None
    node: Identity | None = None
    front_end_ticks: int = 0
    """Of the slowest frame, on the node's clock, as is `model_ticks`."""
    model_ticks: int = 0
    problems: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return self.exact_frames == self.frames and not self.problems


@dataclass(frozen=True)
class _Expected:
    """One frame, and what the references make of it."""

    place: str
    frame: Array
    input_crc: int
    int8_outputs: Array
    float_outputs: Array | None


def validate(
    bundle: Path,
    port: str | None = None,
    emulate: str | None = None,
    data: Sequence[Path] = (),
    hints: Hints | None = None,
) -> Validation:
    """Send frames to the node on `port`, or to the board to `emulate`, and judge its answers.

    `data` are recordings, data sets or folders of recordings. Without any, the bundle's own frames
    are sent. A node that fails, in any way, gives a result that has not `passed`.
    """
    if (port is None) == (emulate is None):
        raise InputError("Say where the node is: give either --port or --emulate.")
    source = Bundle.open(bundle)
    reference, sets = Reference(source), _read_frames(source, data, hints or Hints())
    result = Validation(
        frames=sum(len(frames) for _, frames in sets),
        budget=source.card.budget,
        window_s=source.signal.window / source.signal.rate_hz if source.signal else None,
    )
    with ExitStack() as stack:
        port = port or stack.enter_context(emulator.emulate(bundle, emulate or "")).port
        try:
            link = stack.enter_context(connect(port))
            result.node = link.identity
            _check_identity(link.identity, reference, frame_bytes=sets[0][1][0].nbytes)
            _check_frames(link, reference, sets, result)
        except CheckError as error:
            result.problems.append(str(error))
    return result


def _read_frames(bundle: Bundle, data: Sequence[Path], hints: Hints) -> list[tuple[str, Array]]:
    """All of them, before the node starts: bad input should not show after an hour's work."""
    if not data:
        return [("the bundle's frames", bundle.frames())]
    if (signal := bundle.signal) is None:
        raise InputError(f"{bundle.folder} has no front end for recordings. Leave out --data.")
    entries = [(folder, entry) for folder, found in map(find_recordings, data) for entry in found]
    sets = []
    for folder, entry in progress(entries, "Reading", len(entries)):
        recording = entry.read(folder, hints)
        for channel in recording.channels:
            frames = signal.frames(recording.counts(channel, signal))
            sets.append((f"{recording.path}, channel {channel}", frames))
    return sets


def _check_identity(node: Identity, reference: Reference, frame_bytes: int) -> None:
    if node.tflite_sha256 != reference.tflite_sha256:
        raise CheckError(
            f"The node runs another model ({node.tflite_sha256[:12]!r}, not the bundle's "
            f"{reference.tflite_sha256[:12]!r}). Build and flash this bundle."
        )
    if (node.frame_bytes, node.output_bytes) != (frame_bytes, reference.output_bytes):
        raise CheckError(
            f"The node takes {node.frame_bytes} bytes and gives {node.output_bytes}, not "
            f"{frame_bytes} and {reference.output_bytes}. Build and flash this bundle."
        )


def _check_frames(
    link: Link, reference: Reference, sets: list[tuple[str, Array]], result: Validation
) -> None:
    answers, floats = [], []
    for expected in progress(_expectations(reference, sets), "Validating", result.frames):
        answer = link.run(expected.frame.tobytes())
        outputs = np.frombuffer(answer.data, np.int8)
        if outputs.shape != expected.int8_outputs.shape:
            raise CheckError(f"The node's answer to {expected.place} has {len(outputs)} bytes.")
        result.answered_frames += 1
        result.front_end_ticks = max(result.front_end_ticks, answer.front_end_ticks)
        result.model_ticks = max(result.model_ticks, answer.model_ticks)
        difference = _difference(expected, answer.input_crc, outputs)
        result.exact_frames += difference is None
        if difference and not result.problems:
            result.problems.append(f"The first difference is in {expected.place}: {difference}.")
        answers.append(outputs)
        floats.append(expected.float_outputs)
    if result.budget:
        result.float_error = reference.float_error(np.array(answers), np.array(floats))
        if not result.budget.allows(result.float_error):
            result.problems.append("The node is further from the float model than the budget.")


def _expectations(reference: Reference, sets: list[tuple[str, Array]]) -> Iterator[_Expected]:
    for name, frames in sets:
        for start in range(0, len(frames), FRAMES_PER_BATCH):
            batch = frames[start : start + FRAMES_PER_BATCH]
            inputs = reference.inputs(batch)
            integers = reference.int8_outputs(inputs)
            floats = reference.float_outputs(inputs) if reference.float_model else None
            for index, frame in enumerate(batch):
                yield _Expected(
                    f"frame {start + index} of {name}",
                    frame,
                    zlib.crc32(inputs[index].tobytes()),
                    integers[index],
                    None if floats is None else floats[index],
                )


def _difference(expected: _Expected, input_crc: int, outputs: Array) -> str | None:
    if input_crc != expected.input_crc:
        return "the node's front end gave the model another input"
    wrong = np.flatnonzero(outputs != expected.int8_outputs)
    if not wrong.size:
        return None
    return f"output byte {wrong[0]} is {outputs[wrong[0]]}, not {expected.int8_outputs[wrong[0]]}"
