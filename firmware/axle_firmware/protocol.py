"""The serial protocol's messages, for Python and, through `templates/protocol.h.j2`, for C.

A packet is a header, a message's fields, any data, and a CRC-32, all little-endian. It travels
COBS-encoded between zero bytes. The host asks; the node answers with the same sequence number.
"""

import struct
import zlib
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import ClassVar, Self

from cobs import cobs

VERSION = 1
HEADER = struct.Struct("<HH")  # the message's code, the sequence number
CHECKSUM = struct.Struct("<I")
LAYER = struct.Struct("<II")  # the tensor's number in the .tflite, its CRC-32
DELIMITER = b"\0"
TEXT_BYTES = 64


class Clock(IntEnum):
    """What a node's ticks measure."""

    CYCLES = 0
    EMULATED = 1
    """An emulator's time, in which an instruction takes one nanosecond."""
    HOST = 2


class Reason(IntEnum):
    UNKNOWN_MESSAGE = 1
    WRONG_FRAME_SIZE = 2


@dataclass(frozen=True)
class Message:
    """An `int` field is 32 bits, a `str` `TEXT_BYTES`, and a last `bytes` field takes the rest."""

    code: ClassVar[int]

    @classmethod
    def fixed_fields(cls) -> dict[str, object]:
        return {field.name: field.type for field in fields(cls) if field.type is not bytes}

    @classmethod
    def layout(cls) -> struct.Struct:
        codes = ("I" if kind is int else f"{TEXT_BYTES}s" for kind in cls.fixed_fields().values())
        return struct.Struct("<" + "".join(codes))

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


@dataclass(frozen=True)
class Run(Message):
    code = 3
    data: bytes
    """A window of int16 sensor counts; for a model with no front end, its input tensors."""


@dataclass(frozen=True)
class Result(Message):
    code = 4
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


MESSAGES = {kind.code: kind for kind in (Hello, Identity, Run, Result, Refusal)}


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
