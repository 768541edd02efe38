"""Prove over serial that a node computes what was trained."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from axle_core.ahead import ahead
from axle_core.arrays import Array
from axle_core.budget import Budget, FloatError
from axle_core.bundle import Bundle
from axle_core.errors import CheckError
from axle_core.outputs import reading
from axle_core.progress import progress
from axle_core.recording import Hints
from axle_firmware.protocol import LAYER, Identity, Poll, Result, Status
from axle_firmware.sources import firmware_sha256
from axle_host.frames import Frames, choose_frames
from axle_host.link import BAUD, Link, check_place, reach
from axle_host.reference import FRAMES_PER_BATCH, Expected, Reference
from axle_host.timing import Timing
from axle_host.transfer import Transfer

STALE = (
    "The node's answers are right, but it was not built from this bundle's C with this axlenode. "
    "Flash this bundle."
)


@dataclass
class Validation:
    reference: Reference
    frames: int
    budget: Budget | None
    window_s: float | None
    answered_frames: int = 0
    exact_frames: int = 0
    float_error: FloatError | None = None
    node: Identity | None = None
    status: Status | None = None
    """The node's, after the last frame."""
    timing: Timing | None = None
    outputs: list[Array] = field(default_factory=list)
    """The node's, for each frame of real signal. `float_outputs` are the float model's."""
    float_outputs: list[Array] = field(default_factory=list)
    failed_frame: Array | None = None
    """The first that differed, or that the node did not survive."""
    losses: int = 0
    """On the line. Each was made good, as was each of the node's `resets`."""
    resets: int = 0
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
    *,
    replay: Path | None = None,
    baud: int = BAUD,
) -> Validation:
    """Send frames to the node on `port`, or to the board to `emulate`, and judge its answers.

    `data` are recordings, data sets or folders of recordings, and `replay` is a file of frames.
    Without either, the bundle's own frames are sent, then silence and both rails. A node that
    fails, in any way, gives a result that has not `passed`.
    """
    check_place(port, emulate)
    with reading(bundle, *data):
        source = Bundle.open(bundle)
        reference = Reference(source)
        frames = choose_frames(source, data, hints or Hints(), replay, reference.silence())
        return _judge(source, reference, frames, reach(bundle, port, emulate, baud))


def _judge(
    source: Bundle, reference: Reference, frames: Frames, node: AbstractContextManager[Link]
) -> Validation:
    window_s = source.signal.window_s if source.signal else None
    result = Validation(reference, len(frames.values), source.card.budget, window_s)
    try:
        with node as link:
            result.node = link.identity
            _check_identity(link.identity, reference, frames.values[0].nbytes)
            _check_frames(Transfer(link), frames, result)
            result.status = link.ask(Poll(), Status)
    except CheckError as error:
        result.problems.append(str(error))
        return result
    is_stale = result.node.firmware_sha256 != firmware_sha256(source, result.node.board)
    result.problems += [STALE] * (is_stale and not result.problems)
    _check_float(result)
    return result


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


def _check_frames(transfer: Transfer, frames: Frames, result: Validation) -> None:
    reference, timing = result.reference, Timing(transfer.link.identity)
    # The reference is worked out while the line is busy.
    expectations = ahead(reference.expect(frames.values), FRAMES_PER_BATCH)
    answers = progress(transfer.run(frames.values), "Validating", result.frames)
    try:
        for index, (answer, expected) in enumerate(zip(answers, expectations, strict=True)):
            layer_bytes = len(answer.data) - reference.output_bytes
            if layer_bytes < 0 or layer_bytes % LAYER.size:
                raise CheckError(f"The node's answer to {frames.name(index)} has the wrong length.")
            result.answered_frames, result.timing = index + 1, timing
            timing.add(answer)
            outputs = np.frombuffer(answer.data, np.int8, reference.output_bytes).copy()
            if expected.float_outputs is not None and index < result.frames - frames.edges:
                result.outputs.append(outputs)
                result.float_outputs.append(expected.float_outputs)
            difference = _difference(reference, expected, answer, outputs)
            result.exact_frames += difference is None
            if difference and not result.problems:
                result.problems.append(
                    f"The first difference is in {frames.name(index)}: {difference}."
                )
                result.failed_frame = frames.values[index]
    except CheckError:
        if result.failed_frame is None:
            result.failed_frame = frames.values[result.answered_frames]
        raise
    finally:
        expectations.close()
        result.losses, result.resets = transfer.losses, transfer.resets


def _check_float(result: Validation) -> None:
    if not result.budget:
        return
    outputs, floats = np.array(result.outputs), np.array(result.float_outputs)
    result.float_error = result.reference.float_error(outputs, floats)
    if not result.budget.allows(result.float_error) and not result.problems:
        result.problems.append(
            "The node is exact, but on these frames int8 is too far from the float model. "
            "Train or calibrate on data like them."
        )


def _difference(
    reference: Reference, expected: Expected, answer: Result, outputs: Array
) -> str | None:
    """The first stage at which the node's answer departs from the reference."""
    if answer.input_crc != expected.input_crc:
        return "the node's front end gave the model another input"
    for index, crc, _ in LAYER.iter_unpack(answer.data[len(outputs) :]):
        if crc not in expected.layer_crcs.get(index, ()):
            return f"layer {reference.layer_name(index)} has other values"
    wrong = np.flatnonzero(outputs != expected.outputs)
    if wrong.size:
        return f"output byte {wrong[0]} is {outputs[wrong[0]]}, not {expected.outputs[wrong[0]]}"
    return None
