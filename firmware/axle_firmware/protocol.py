"""The serial protocol's messages, for Python and, through `templates/protocol.h.j2`, for C.

A packet is a header, a message's fields, any data, and a CRC-32, all little-endian. It travels
COBS-encoded between zero bytes. The host asks; the node answers with the same sequence number.
"""

import struct
import zlib
from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cache
from typing import Any, ClassVar, Self

from cobs import cobs

VERSION = 2
HEADER = struct.Struct("<HH")  # the message's code, the sequence number
CHECKSUM = struct.Struct("<I")
LAYER = struct.Struct("<III")  # the tensor's number in the .tflite, its CRC-32, the ticks it took
DELIMITER = b"\0"
TEXT_BYTES = 64
CHUNK_BYTES = 224  # of a frame in one packet, which then fits a USB bridge's 256-byte buffer
RECEIVE_BYTES = 2048  # that a node holds while it is busy
FIELD_CODES = {int: "I", float: "f", str: f"{TEXT_BYTES}s"}


class Clock(IntEnum):
    """What a node's ticks measure."""

    CYCLES = 0
    EMULATED = 1
    """An emulator's time, in which an instruction takes one nanosecond."""
    HOST = 2


class Reason(IntEnum):
    """For a refusal."""

    NONE, UNKNOWN_MESSAGE, WRONG_SIZE, NOT_WATCHING, BAD_VALUE, NO_ALARM, BUSY = range(7)


class Reset(IntEnum):
    UNKNOWN, POWER, PIN, SOFTWARE, WATCHDOG, FAULT = range(6)


class Sensor(IntEnum):
    """How the latest window went. `LATE` means that the node did not keep up."""

    SOUND, STARTING, ABSENT, SILENT, STUCK, CLIPPING, OVERRUN, SWAPPED, DRIFTING, LATE = range(10)


class Storage(IntEnum):
    SAVED, PENDING, FAILED, NEWER = range(4)


class Verdict(IntEnum):
    UNKNOWN, HEALTHY, FAULT = range(3)


class Why(IntEnum):
    """A verdict is unknown. The lower numbers are `axle_core.screening.Doubt`."""

    NO_WINDOW, UNSOUND, MIXED, BRIEF = range(16, 20)


@dataclass(frozen=True)
class Message:
    """A number is 32 bits, a `str` `TEXT_BYTES`, and a last `bytes` field takes the rest."""

    code: ClassVar[int]

    @classmethod
    @cache
    def fixed_fields(cls) -> dict[str, Any]:
        return {field.name: field.type for field in fields(cls) if field.type is not bytes}

    @classmethod
    @cache
    def layout(cls) -> struct.Struct:
        return struct.Struct("<" + "".join(FIELD_CODES[k] for k in cls.fixed_fields().values()))

    def pack(self) -> bytes:
        values = [getattr(self, name) for name in self.fixed_fields()]
        fixed = self.layout().pack(*(v.encode() if isinstance(v, str) else v for v in values))
        return fixed + getattr(self, "data", b"")

    @classmethod
    def unpack(cls, payload: bytes) -> Self:
        values = [
            value.rstrip(b"\0").decode(errors="replace") if isinstance(value, bytes) else value
            for value in cls.layout().unpack_from(payload)
        ]
        return cls(*[*values, payload[cls.layout().size :]][: len(fields(cls))])


@dataclass(frozen=True)
class Hello(Message):
    code = 1


@dataclass(frozen=True)
class Identity(Message):
    code = 2
    protocol_version: int
    frame_bytes: int
    output_bytes: int
    layer_bytes: int
    clock: int
    ticks_per_second: int
    board: str
    tflite_sha256: str
    firmware_sha256: str
    watches_for: str
    """The fault, or nothing if the node only answers the host."""
    flash_bytes: int
    ram_bytes: int
    """Both are 0 on a computer."""

    @classmethod
    def unpack(cls, payload: bytes) -> Self:
        """In every version it starts with the version, so that a host can name a mismatch."""
        return super().unpack(payload.ljust(cls.layout().size, b"\0"))


@dataclass(frozen=True)
class Start(Message):
    """The chunk with this number will be the first of a frame."""

    code = 3
    number: int


@dataclass(frozen=True)
class Result(Message):
    code = 4
    screening_ticks: int
    front_end_ticks: int
    model_ticks: int
    input_crc: int
    """The CRC-32 of the model's input, which checks the front end without sending it back."""
    data: bytes
    """The output tensors in order, then a `LAYER` for each tensor that the model stored."""


@dataclass(frozen=True)
class Refusal(Message):
    code = 5
    reason: int


@dataclass(frozen=True)
class Load(Message):
    code = 6
    number: int
    data: bytes
    """A chunk of a frame: sensor counts, or for a model with no front end its input tensors."""


@dataclass(frozen=True)
class Loaded(Message):
    code = 7
    next: int
    """The chunk that the node wants. It is 0 after a reset."""


@dataclass(frozen=True)
class Poll(Message):
    code = 8


@dataclass(frozen=True)
class Status(Message):
    code = 9
    uptime_s: int
    reset: int
    fault_address: int
    fault_status: int
    stack_headroom: int
    windows: int
    lost_windows: int
    clipped_samples: int
    sensor: int
    storage: int
    speed_kmh: float
    """Negative if it is not known."""
    verdict: int
    why: int
    probability: float
    size_mm: float
    since_s: float
    alarms: int
    action: int
    """The place of the alarm's in `axle_core.actions.Action`."""
    alarm_probability: float
    alarm_size_mm: float
    alarm_bound_mm: float
    alarm_rate_hz: int
    alarm_channels: int
    radius_m: float
    plan_mm: float
    remove_mm: float
    wheel: str


@dataclass(frozen=True)
class Configure(Message):
    code = 10
    radius_m: float
    """0 if it is not known."""
    plan_mm: float
    remove_mm: float
    wheel: str


@dataclass(frozen=True)
class Speed(Message):
    code = 11
    kmh: float


@dataclass(frozen=True)
class Clear(Message):
    code = 12


@dataclass(frozen=True)
class Fetch(Message):
    code = 13
    offset: int


@dataclass(frozen=True)
class Samples(Message):
    code = 14
    data: bytes
    """A chunk of the window behind the alarm. Past its end there is nothing."""


MESSAGES = {kind.code: kind for kind in Message.__subclasses__()}
QUESTIONS = (Hello, Start, Load, Poll, Configure, Speed, Clear, Fetch)
ENUMERATIONS = (Clock, Reason, Reset, Sensor, Storage, Verdict, Why)


def encode(message: Message, sequence: int) -> bytes:
    packet = HEADER.pack(message.code, sequence) + message.pack()
    stuffed: bytes = cobs.encode(packet + CHECKSUM.pack(zlib.crc32(packet)))
    return DELIMITER + stuffed + DELIMITER


def decode(stuffed: bytes) -> tuple[Message, int] | None:
    """The message and sequence number in the bytes between two delimiters. None for noise."""
    try:
        checked = cobs.decode(stuffed)
        packet, checksum = checked[: -CHECKSUM.size], checked[-CHECKSUM.size :]
        if CHECKSUM.unpack(checksum) != (zlib.crc32(packet),):
            return None
        code, sequence = HEADER.unpack_from(packet)
        return MESSAGES[code].unpack(packet[HEADER.size :]), sequence
    except (cobs.DecodeError, struct.error, KeyError):
        return None
