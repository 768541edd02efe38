"""Power cuts, and rubbish on the line."""

import os
import shutil
import struct
import subprocess
import time
import zlib
from contextlib import suppress

import numpy as np
import pytest
from cobs import cobs

from axle_core.errors import CheckError
from axle_firmware import protocol
from axle_firmware.build import build
from axle_firmware.emulator import run_image
from axle_firmware.protocol import (
    Configure,
    Fetch,
    Hello,
    Identity,
    Poll,
    Reason,
    Refusal,
    decode,
    encode,
)
from axle_host.field import configure, fetch
from axle_host.monitor import monitor
from support.nodes import NATIVE, after_playing, playing
from support.tools import SANITIZERS

FUZZ_PACKETS = int(os.environ.get("AXLENODE_FUZZ_PACKETS", "50000"))
PACKETS_PER_BATCH = 50_000
POWER_CUT = 99


def answers(elf, flash, line, **variables):
    """The node runs until its line ends."""
    environment = os.environ | {"AXLENODE_FLASH": str(flash)} | variables
    done = subprocess.run(elf, input=line, capture_output=True, env=environment, timeout=600)
    assert done.returncode in (0, POWER_CUT), done.stderr.decode()
    return [decode(packet)[0] for packet in done.stdout.split(b"\0") if packet], done.returncode


def test_a_power_cut_at_any_word_leaves_the_old_or_the_new(native_node, wheel, tmp_path):
    elf, before, flash = native_node[1], tmp_path / "before", tmp_path / "flash"
    with after_playing(elf, playing(wheel[1], rush_s=12), before) as (port, _):
        alarm = configure(port, "old")["alarm"]
        fetch(port, tmp_path / "window.csv")
    rename, names = encode(Configure(0, 40, 60, "new"), 1) + encode(Hello(), 2), []
    for words in [*range(0, 1020, 37), *range(1020, 1092, 2)]:
        shutil.copy(before, flash)
        _, ending = answers(elf, flash, rename, AXLENODE_CUT_POWER_AFTER=str(words))
        ((status,), _) = answers(elf, flash, encode(Poll(), 1))
        assert round(status.alarm_size_mm, 2) == alarm["size_mm"]
        assert status.wheel == "new" or (status.wheel, ending) == ("old", POWER_CUT)
        names.append(status.wheel)
        if words == 1030:
            shutil.copy(flash, tmp_path / "torn")
    assert names == sorted(names, reverse=True) and set(names) == {"old", "new"}
    with run_image(elf, NATIVE, flash=tmp_path / "torn") as node:
        assert configure(node.port, "third")["wheel"] == "third"
        fetch(node.port, tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_text() == (tmp_path / "window.csv").read_text()


@pytest.mark.parametrize("erased_parts", [0, 1, 2, 30, 63])
def test_a_power_cut_in_an_erase_loses_nothing(erased_parts, native_node, tmp_path, monkeypatch):
    elf, flash = native_node[1], tmp_path / "flash"
    with run_image(elf, NATIVE, flash=flash) as node:
        configure(node.port, "old")
        time.sleep(1)
    record_words = 2 * 30
    monkeypatch.setenv("AXLENODE_CUT_POWER_AFTER", str(record_words + erased_parts))
    with run_image(elf, NATIVE, flash=flash) as node:
        with open(node.port, "wb", buffering=0) as line:  # noqa: PTH123
            line.write(encode(Configure(0, 40, 60, "new"), 1))
        assert node.process.wait(30) == POWER_CUT
    monkeypatch.delenv("AXLENODE_CUT_POWER_AFTER")
    assert answers(elf, flash, encode(Poll(), 1))[0][0].wheel == "new"


@pytest.mark.parametrize("place", [20, 150, 2000])
def test_one_worn_bit_loses_no_alarm(place, native_node, wheel, tmp_path):
    with after_playing(native_node[1], playing(wheel[1], rush_s=14), flash := tmp_path / "flash"):
        time.sleep(1)
    content = np.fromfile(flash, np.uint8).reshape(2, -1)
    content[:, place] ^= 4
    content.tofile(flash)
    status, fetched = answers(native_node[1], flash, encode(Poll(), 1) + encode(Fetch(0), 2))[0]
    assert status.alarm_size_mm > 30
    assert (fetched == Refusal(Reason.NO_ALARM)) == (place == 2000)


def test_a_save_that_fails_is_tried_again(native_node, wheel, tmp_path):
    (flash := tmp_path / "flash").write_bytes(b"\xff" * 0x20000)
    with run_image(native_node[1], NATIVE, playing(wheel[0]), flash) as node:
        configure(node.port)
        time.sleep(1)
        with flash.open("r+b") as file:  # the spare slot no longer takes a record
            file.write(bytes(0x20000))
        with suppress(CheckError):
            configure(node.port, "kept")
        assert next(r for r in monitor(node.port) if r["storage"] == "saved")["wheel"] == "kept"
    assert answers(native_node[1], flash, encode(Poll(), 1))[0][0].wheel == "kept"


def rubbish(rng, count):
    """Mostly packets with a right checksum, so that they reach what lies behind it."""
    pool, numbers = rng.bytes(1 << 16), rng.integers(1 << 30, size=(count, 5)).tolist()
    floats = (0, 0.4, 40, 60, 900, -1, 1e38, float("nan"))
    words = [struct.pack("<f", value) for value in floats]
    words += [struct.pack("<I", value) for value in (0, 1, 2, 3, 4095, 4096, 2**31, 2**32 - 1)]
    sizes = [0, 0, 4, 4, 4, 76, 76, 228, 228, 72, 3, 5, 75, 229, 600]
    for code, fields, size, place, damage in numbers:
        start = b"".join(words[fields >> shift & 15] for shift in (0, 4, 8))
        body = (start + pool[place % 60_000 :][:600])[: sizes[size % len(sizes)]]
        packet = protocol.HEADER.pack(code % 17, place % 65536) + body
        line = cobs.encode(packet + protocol.CHECKSUM.pack(zlib.crc32(packet)))
        if damage % 8 == 0:
            cut = damage // 8 % len(line)
            line = line[:cut] + pool[place % 60_000 :][: damage % 5] + line[cut + damage % 3 :]
        yield line


def test_no_packet_harms_the_node(native_node, wheel, tmp_path):
    elf = build(native_node[0], "native", tmp_path / "image", ["-O1", *SANITIZERS]).elf
    with after_playing(native_node[1], playing(wheel[1], rush_s=12), tmp_path / "alarmed"):
        time.sleep(1)
    rng, kinds = np.random.default_rng(0), set()
    for _ in range(FUZZ_PACKETS // PACKETS_PER_BATCH):
        # Random packets seldom make a whole frame, so one is among them.
        frame = [protocol.Start(1)] + [protocol.Load(n, rng.bytes(224)) for n in range(1, 19)]
        start = [protocol.Fetch(0), *frame, protocol.Load(19, rng.bytes(68))]
        line = [
            *(encode(m, 0) for m in start),
            *rubbish(rng, PACKETS_PER_BATCH),
            encode(Hello(), 0),
        ]
        found, _ = answers(
            elf, shutil.copy(tmp_path / "alarmed", tmp_path / "flash"), b"\0".join(line)
        )
        assert isinstance(found[-1], Identity) and len(found) > PACKETS_PER_BATCH / 2
        kinds |= set(map(type, found))
    assert kinds == set(protocol.MESSAGES.values()) - set(protocol.QUESTIONS)
