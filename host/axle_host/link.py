"""Questions and answers with a node over a serial port. No wait is unbounded."""

import errno
import random
import termios
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

import serial

from axle_core.errors import CheckError, InputError
from axle_firmware import emulator, protocol
from axle_firmware.protocol import Hello, Identity, Message, Reason, Refusal

Answer = TypeVar("Answer", bound=Message)

BAUD = 115200
BITS_PER_BYTE = 10
POLL_S, WRITE_S = 0.05, 2.0
WAIT_S, ATTEMPTS = 0.25, 24  # a board may be starting up, or busy
GENTLE_BYTES, GENTLE_PACE = 32, 0.95  # at a time, and of the line's rate
MAX_PACKET_BYTES = 1 << 25
SEQUENCES = 1 << 16

PORT_MENDS = {
    errno.ENOENT: "does not exist. Check the cable and the port's name.",
    errno.EACCES: "is not yours to open. Join the group that owns it, usually dialout.",
    errno.EAGAIN: "is in use. Close the other program.",
    errno.EBUSY: "is in use. Close the other program.",
}
REFUSALS = {
    Reason.NOT_WATCHING: "Its model judges no wheel. Flash a flat or a radius model.",
    Reason.BAD_VALUE: "A value is out of its range. Give another.",
    Reason.NO_ALARM: "It has no alarm with a saved window.",
}
STOPPED = "The node stopped answering. Check its power and the cable."


class Link:
    """A conversation with one node. A node that does not keep it up raises `CheckError`."""

    def __init__(self, port: serial.Serial) -> None:
        self.is_gentle = False
        """Whether writes keep to the line's rate, for a USB bridge that drops a burst."""
        self._port = port
        self._unfinished = b""
        self._arrived: deque[tuple[Message, int]] = deque()
        self._sequence = random.randrange(SEQUENCES)  # unlike an earlier host's, left in the line
        self._line_free_at = 0.0
        self._heard_bytes = 0
        self.identity = self.ask(Hello(), Identity)
        if self.identity.protocol_version != protocol.VERSION:
            raise CheckError(
                f"The node speaks protocol {self.identity.protocol_version}, and this axlenode "
                f"{protocol.VERSION}. Flash its firmware again."
            )

    def seconds_for(self, count: int) -> float:
        return count * BITS_PER_BYTE / self._port.baudrate

    def ask(self, question: Message, kind: type[Answer]) -> Answer:
        """Every question may safely arrive twice."""
        asked = set()
        for attempt in range(ATTEMPTS):
            asked.add(self.send(question, gently=attempt > 1))
            deadline = time.monotonic() + WAIT_S + self.seconds_for(2 * protocol.CHUNK_BYTES)
            while arrival := self.receive(deadline):
                answer, sequence = arrival
                if sequence in asked and isinstance(answer, kind):
                    return answer
                if (
                    sequence in asked
                    and isinstance(answer, Refusal)
                    and answer.reason != Reason.BUSY
                ):
                    raise refusal(answer)
        if kind is not Identity:
            raise CheckError(STOPPED)
        if self._heard_bytes:
            raise CheckError(
                f"What {self._port.name} sends is not a node's answer. "
                "Check the port, the baud rate and the firmware."
            )
        raise CheckError(f"No node answers on {self._port.name}. Check the port and the firmware.")

    def send(self, message: Message, gently: bool = False) -> int:
        """Returns its sequence number."""
        self._sequence = (self._sequence + 1) % SEQUENCES
        packet, gently = protocol.encode(message, self._sequence), gently or self.is_gentle
        size = GENTLE_BYTES if gently else len(packet)
        with _line_errors():
            for piece in (packet[start : start + size] for start in range(0, len(packet), size)):
                time.sleep(max(0, self._line_free_at - time.monotonic()))
                self._port.write(piece)
                if gently:
                    self._line_free_at = (
                        time.monotonic() + self.seconds_for(len(piece)) / GENTLE_PACE
                    )
        return self._sequence

    def receive(self, deadline: float) -> tuple[Message, int] | None:
        """The next whole, undamaged message with its sequence number."""
        while not self._arrived and time.monotonic() < deadline:
            with _line_errors():
                fresh = self._port.read(self._port.in_waiting or 1)
            self._heard_bytes += len(fresh)
            *packets, rest = (self._unfinished + fresh).split(protocol.DELIMITER)
            self._unfinished = rest[-MAX_PACKET_BYTES:]
            self._arrived.extend(filter(None, map(protocol.decode, packets)))
        return self._arrived.popleft() if self._arrived else None


def refusal(answer: Refusal) -> CheckError:
    mend = REFUSALS.get(answer.reason, "Flash this bundle's firmware.")  # type: ignore[call-overload]
    return CheckError(f"The node refused. {mend}")


@contextmanager
def _line_errors() -> Iterator[None]:
    try:
        yield
    except serial.SerialTimeoutException as error:
        raise CheckError("The node does not even listen. Check its power and firmware.") from error
    except OSError as error:
        raise CheckError(f"The line to the node broke ({error}). Check the cable.") from error


@contextmanager
def connect(port: str, baud: int = BAUD) -> Iterator[Link]:
    if baud <= 0:  # to pyserial, 0 means to hang up
        raise InputError(f"There is no rate of {baud} baud. Give the node's, usually {BAUD}.")
    try:
        line = serial.Serial(port, baud, timeout=POLL_S, write_timeout=WRITE_S, exclusive=True)
    except (OSError, OverflowError, ValueError, termios.error) as error:  # pyserial wraps only some
        mend = f"is not a serial port for {baud} baud ({error}). Name one."
        raise InputError(f"{port} {PORT_MENDS.get(getattr(error, 'errno', 0), mend)}") from error
    with line:
        yield Link(line)


def check_place(port: str | None, emulate: str | None) -> None:
    if bool(port) == bool(emulate):
        raise InputError("Say where the node is: give either --port or --emulate.")


@contextmanager
def reach(bundle: Path, port: str | None, emulate: str | None, baud: int) -> Iterator[Link]:
    """The node on `port`, or a new one on the board to `emulate`."""
    with ExitStack() as stack:
        port = port or stack.enter_context(emulator.emulate(bundle, str(emulate))).port
        yield stack.enter_context(connect(port, baud))
