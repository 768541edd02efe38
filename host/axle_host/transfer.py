"""Frames to a node and its results back, with the line kept full. Lost chunks are sent again."""

import math
import random
import time
from collections.abc import Iterator
from typing import NamedTuple

from axle_core.arrays import Array
from axle_core.errors import CheckError
from axle_firmware.protocol import (
    CHUNK_BYTES,
    RECEIVE_BYTES,
    Hello,
    Identity,
    Load,
    Loaded,
    Poll,
    Refusal,
    Reset,
    Result,
    Start,
    Status,
)
from axle_host.link import STOPPED, Link, refusal

PACKET_BYTES = CHUNK_BYTES + 16
CHUNKS_IN_FLIGHT = RECEIVE_BYTES // PACKET_BYTES
FIRST_WAIT_S, WAITS = 0.3, 5  # each twice as long as the last
RESTARTS = 12  # with no result between them
LOSSES_TO_JUDGE, HEAVY_LOSS, HOPELESS_LOSSES = 5, 0.3, 100


class _Sent(NamedTuple):
    chunk: int
    round: int
    """How often the stream had been rewound."""


class Transfer:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.resets = 0
        """Of the node, by its power or its button."""
        self.losses = 0
        self._taken = 0

    def run(self, frames: Array) -> Iterator[Result]:
        """Each frame's result, in order."""
        done = restarts = 0
        while done < len(frames):
            if (restarts := restarts + 1) > RESTARTS:
                raise CheckError("The node keeps resetting, or the line loses nearly everything.")
            for result in self._stream(frames[done:]):
                done, restarts = done + 1, 0
                yield result

    def _stream(self, frames: Array) -> Iterator[Result]:
        """It ends early if the node resets, or if a result is lost."""
        link, per_frame = self.link, math.ceil(frames[0].nbytes / CHUNK_BYTES)
        first = random.randrange(1, 2**30)
        link.ask(Start(first), Loaded)
        pending: dict[int, _Sent] = {}
        cursor = wanted = answered = waits = given_up = 0
        while answered < len(frames):
            while cursor < len(frames) * per_frame and len(pending) - given_up < CHUNKS_IN_FLIGHT:
                frame, part = divmod(cursor, per_frame)
                data = frames[frame].tobytes()[part * CHUNK_BYTES : (part + 1) * CHUNK_BYTES]
                pending[link.send(Load(first + cursor, data))] = _Sent(cursor, self.losses)
                cursor += 1
            if (reply := self._reply_to(pending, waits)) is None:
                waits, cursor, given_up = waits + 1, wanted, len(pending)
                self._count_loss(twice_over=waits > 1)
                continue
            answer, sent, retired = reply
            given_up, last_of_frame = max(0, given_up - retired), (answered + 1) * per_frame - 1
            if isinstance(answer, Result):
                if sent.chunk != last_of_frame:
                    return
                now_wanted, answered = sent.chunk + 1, answered + 1
                yield answer
            elif answer.next == 0:
                self._after_reset()
                return
            elif not wanted <= (now_wanted := answer.next - first) <= last_of_frame:
                return
            if now_wanted > wanted:
                waits, self._taken = 0, self._taken + 1
            elif sent.chunk > now_wanted and sent.round == self.losses:
                cursor = now_wanted
                self._count_loss()
            wanted, cursor = now_wanted, max(cursor, now_wanted)

    def _reply_to(
        self, pending: dict[int, _Sent], waits: int
    ) -> tuple[Loaded | Result, _Sent, int] | None:
        """Takes what it answers, and all before it, out of `pending`, and says how many."""
        if waits == WAITS:
            self._check_for_a_crash()  # a watchdog takes its time
            raise CheckError(STOPPED)
        node = self.link.identity
        on_the_line = self.link.seconds_for(RECEIVE_BYTES + node.output_bytes + node.layer_bytes)
        deadline = time.monotonic() + FIRST_WAIT_S * 2**waits + on_the_line
        while arrival := self.link.receive(deadline):
            answer, sequence = arrival
            if sequence in pending and isinstance(answer, Refusal):
                raise refusal(answer)
            if sequence in pending and isinstance(answer, Loaded | Result):
                order = list(pending)
                retired = [pending.pop(number) for number in order[: order.index(sequence) + 1]]
                return answer, retired[-1], len(retired)
        return None

    def _count_loss(self, twice_over: bool = False) -> None:
        """Far more than noise would cause is the mark of a USB bridge whose buffer overflows."""
        self.losses += 1
        if self.losses - self._taken > HOPELESS_LOSSES:
            raise CheckError("The line loses nearly every packet. Check the cable and the adapter.")
        heavy = self.losses >= max(LOSSES_TO_JUDGE, HEAVY_LOSS * self._taken)
        self.link.is_gentle |= twice_over or heavy

    def _check_for_a_crash(self) -> None:
        status = self.link.ask(Poll(), Status)
        if status.reset in (Reset.FAULT, Reset.WATCHDOG):
            raise CheckError(f"The node crashed: {describe_reset(status)}.")

    def _after_reset(self) -> None:
        self._check_for_a_crash()
        if self.link.ask(Hello(), Identity) != self.link.identity:
            raise CheckError("The node reset, and came back with other firmware. Start again.")
        self.resets += 1


def describe_reset(status: Status) -> str:
    if status.reset != Reset.FAULT:
        return Reset(status.reset).name.lower()
    place = f"at {status.fault_address:#010x}" if status.fault_address else "that overran the stack"
    return f"a fault {place}, with CFSR {status.fault_status:#010x}"
