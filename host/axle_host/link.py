"""Questions and answers with a node over a serial port. No wait is unbounded."""

import errno
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import serial

from axle_core.errors import CheckError, InputError
from axle_firmware import protocol
from axle_firmware.protocol import Hello, Identity, Message, Reason, Refusal, Result, Run

Answer = TypeVar("Answer", bound=Message)

BAUD = 115200
BITS_PER_BYTE = 10
POLL_S = 0.05
HELLO_WAIT_S, HELLO_ATTEMPTS = 0.25, 24  # a board may be starting up
RUN_WAIT_S, RUN_ATTEMPTS = 2.0, 3  # besides the time on the line
SEQUENCES = 1 << 16

PORT_MENDS = {
    errno.ENOENT: "does not exist. Check the cable and the port's name.",
    errno.EACCES: "is not yours to open. Join the group that owns it, usually dialout.",
    errno.EAGAIN: "is in use. Close the other program.",
    errno.EBUSY: "is in use. Close the other program.",
}


class Link:
    """A conversation with one node. A node that does not keep it up raises `CheckError`."""

    def __init__(self, port: serial.Serial) -> None:
        self._port = port
        self._unfinished = b""
        self._sequence = random.randrange(SEQUENCES)  # unlike an earlier host's, left in the line
        self.identity = self._ask(Hello(), Identity, HELLO_WAIT_S, HELLO_ATTEMPTS)
        if self.identity.protocol_version != protocol.VERSION:
            raise CheckError(
                f"The node speaks protocol {self.identity.protocol_version}, and this axlenode "
                f"{protocol.VERSION}. Build and flash its firmware again."
            )

    def run(self, frame: bytes) -> Result:
        line_s = (
            (len(frame) + self.identity.output_bytes + self.identity.layer_bytes)
            * BITS_PER_BYTE
            / BAUD
        )
        return self._ask(Run(frame), Result, RUN_WAIT_S + 2 * line_s, RUN_ATTEMPTS)

    def _ask(self, question: Message, kind: type[Answer], wait_s: float, attempts: int) -> Answer:
        self._sequence = (self._sequence + 1) % SEQUENCES
        packet = protocol.encode(question, self._sequence)
        try:
            self._port.write_timeout = wait_s
            for _ in range(attempts):
                self._port.write(packet)
                for answer in self._answers(time.monotonic() + wait_s):
                    if isinstance(answer, kind):
                        return answer
                    if isinstance(answer, Refusal):
                        reason = {r.value: r.name for r in Reason}.get(answer.reason, answer.reason)
                        raise CheckError(
                            f"The node refused ({reason}). Flash this bundle's firmware."
                        )
        except serial.SerialTimeoutException:
            pass  # it does not even listen
        except OSError as error:
            raise CheckError(f"The line to the node broke ({error}). Check the cable.") from error
        if kind is Identity:
            raise CheckError(
                f"No node answers on {self._port.name}. Check the port and the firmware."
            )
        raise CheckError("The node stopped answering. Check its power and the cable.")

    def _answers(self, deadline: float) -> Iterator[Message]:
        """Whole, undamaged replies to the latest question, until the deadline."""
        while time.monotonic() < deadline:
            self._unfinished += self._port.read(self._port.in_waiting or 1)
            *packets, self._unfinished = self._unfinished.split(protocol.DELIMITER)
            for decoded in map(protocol.decode, packets):
                if decoded and decoded[1] == self._sequence:
                    yield decoded[0]


@contextmanager
def connect(port: str) -> Iterator[Link]:
    try:
        line = serial.Serial(port, BAUD, timeout=POLL_S, exclusive=True)
    except serial.SerialException as error:
        mend = PORT_MENDS.get(error.errno or 0, f"is not a serial port ({error}). Name one.")
        raise InputError(f"{port} {mend}") from error
    with line:
        yield Link(line)
