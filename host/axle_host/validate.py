"""Prove over serial that a node computes what was trained."""

import zlib
from collections.abc import Sequence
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
from axle_core.spool import Spool
from axle_core.stretches import COUNTS_IN_MEMORY
from axle_core.subjects import group_entries, read_subjects
from axle_firmware import emulator
from axle_firmware.protocol import LAYER, Identity, Result
from axle_host.link import Link, connect
from axle_host.reference import Expected, Reference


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
    if bool(port) == bool(emulate):
        raise InputError("Say where the node is: give either --port or --emulate.")
    source = Bundle.open(bundle)
    reference, sets = Reference(source), _read_frames(source, data, hints or Hints())
    result = Validation(
        frames=sum(len(frames) for _, frames in sets),
        budget=source.card.budget,
        window_s=source.signal.window_s if source.signal else None,
    )
    with ExitStack() as stack:
        if emulate:
            port = stack.enter_context(emulator.emulate(bundle, emulate)).port
        assert port is not None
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
    groups = [
        (folder, group)
        for folder, entries in map(find_recordings, data)
        for group in group_entries(entries, signal)
    ]
    names, ends, spool = [], [], Spool(COUNTS_IN_MEMORY)
    for folder, group in progress(groups, "Reading", len(groups)):
        for subject in read_subjects(folder, group, signal, hints):
            subject.warn_of_what_is_left_out(signal)
            for frames in (batch for s in subject.stretches for batch in s.frames(signal)):
                spool.append(frames.ravel())
            names.append(f"{subject.path}, channel {subject.name}")
            ends.append(spool.length // signal.frame_values)
    every = np.split(spool.finish().reshape(-1, signal.frame_values), ends)
    sets = [(name, frames) for name, frames in zip(names, every, strict=False) if len(frames)]
    if not sets:
        raise InputError(
            f"The data has no window of {signal.window_s:.3g} s without a defect. "
            "Give other --data."
        )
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
    cases = (
        (f"frame {index} of {name}", frames[index], expected)
        for name, frames in sets
        for index, expected in enumerate(reference.expect(frames))
    )
    outputs, floats = [], []
    for place, frame, expected in progress(cases, "Validating", result.frames):
        answer = link.run(frame.tobytes())
        layer_bytes = len(answer.data) - reference.output_bytes
        if layer_bytes < 0 or layer_bytes % LAYER.size:
            raise CheckError(f"The node's answer to {place} has the wrong length.")
        result.answered_frames += 1
        result.front_end_ticks = max(result.front_end_ticks, answer.front_end_ticks)
        result.model_ticks = max(result.model_ticks, answer.model_ticks)
        outputs.append(np.frombuffer(answer.data, np.int8, reference.output_bytes))
        floats.append(expected.float_outputs)
        difference = _difference(reference, expected, answer, outputs[-1])
        result.exact_frames += difference is None
        if difference and not result.problems:
            result.problems.append(f"The first difference is in {place}: {difference}.")
    if result.budget:
        result.float_error = reference.float_error(np.array(outputs), np.array(floats))
        if not result.budget.allows(result.float_error) and not result.problems:
            result.problems.append(
                "The node is exact, but on these frames int8 is too far from the float model. "
                "Train or calibrate on data like them."
            )


def _difference(
    reference: Reference, expected: Expected, answer: Result, outputs: Array
) -> str | None:
    """The first stage at which the node's answer departs from the reference."""
    if answer.input_crc != zlib.crc32(expected.inputs.data):
        return "the node's front end gave the model another input"
    for index, crc in LAYER.iter_unpack(answer.data[len(outputs) :]):
        if crc != expected.layer_crcs.get(index):
            layer = reference.layers.get(index)
            return f"layer {layer.name if layer else index} has other values"
    wrong = np.flatnonzero(outputs != expected.outputs)
    if wrong.size:
        return f"output byte {wrong[0]} is {outputs[wrong[0]]}, not {expected.outputs[wrong[0]]}"
    return None
