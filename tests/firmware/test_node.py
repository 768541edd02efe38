"""The node's own C, under the sanitizers and on the emulated board."""

import zlib

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from axle_core.bundle import Bundle
from axle_core.errors import InputError
from axle_core.front_end import FrontEnd, Rhythm, Signal
from axle_core.model import SHIPPED, Model
from axle_export.export import export
from axle_export.operators.elementwise import Abs
from axle_export.tflite.writer import write_tflite
from axle_firmware.build import build
from axle_firmware.emulator import emulate
from axle_firmware.protocol import (
    CHUNK_BYTES,
    Hello,
    Identity,
    Load,
    Loaded,
    Reason,
    Refusal,
    Speed,
    Start,
    decode,
    encode,
)
from axle_host.link import connect
from axle_host.reference import Reference
from axle_host.transfer import Transfer
from support.graphs import GraphMaker
from support.tools import SANITIZERS, run


def sanitised_node(bundle, folder):
    """A function from the bytes on the line to the answers other than acknowledgements."""
    node = build(bundle, "native", folder / "image", ["-O1", *SANITIZERS]).elf

    def talk(line):
        answers = (decode(packet) for packet in run(node, stdin=line).split(b"\0") if packet)
        return [pair for pair in answers if not isinstance(pair[0], Loaded)]

    return talk


def packets(frame, sequence=0):
    chunks = (frame[start : start + CHUNK_BYTES] for start in range(0, len(frame), CHUNK_BYTES))
    messages = [Start(5), *(Load(number, chunk) for number, chunk in enumerate(chunks, 5))]
    return b"".join(encode(message, sequence) for message in messages)


def one_layer_bundle(size, folder):
    """Its outputs are its inputs, where those are not negative."""
    maker = GraphMaker(0)
    output = maker.add(Abs, [maker.input((1, size))], (1, size), 1)
    output.quantization = maker.inputs[0].quantization = type(output.int8)(1.0, 0)
    (folder / "abs.tflite").write_bytes(write_tflite(maker.graph([output])))
    export(folder / "abs.tflite", folder / "bundle")
    return Bundle.open(folder / "bundle")


def hard_frames(signal):
    window, rng, index = signal.window, np.random.default_rng(0), np.arange(signal.window)
    frames = [np.full(window, level) for level in (0, -32768, 32767)]
    frames += [np.where(index // period % 2, 32767, -32768) for period in (1, 2, 8, window // 2)]
    frames += [np.where(index == place, 32767, -32768) for place in (0, window - 1)]
    frames += [rng.normal(-160, spread, window) for spread in np.geomspace(0.3, 30_000, 30)]
    frames += [32767 * np.sin(index * step) for step in np.geomspace(1e-3, 3, 12)]
    frames += [
        5000 * np.sin(np.outer(index, rng.uniform(0, top, 6))).sum(1) for top in (0.05, 0.5, 3)
    ]
    frames += [np.resize(rng.normal(0, 900, period), window) for period in (40, 41, 333, 1400)]
    windows = np.clip(frames, -32768, 32767).astype(np.int16)
    channels = np.stack([np.roll(windows, n, axis=0) for n in range(signal.channels)], axis=1)
    return signal.frames(channels, np.sort(rng.integers(-100, 1600, (len(frames), 2))))


# Each fills an input of 8192 bytes.
@pytest.mark.parametrize(
    "signal",
    [
        Signal(window=2048, front_end=FrontEnd(levels=0, rhythm=Rhythm())),
        Signal(
            window=1024,
            channels=2,
            front_end=FrontEnd(rhythm=Rhythm(order=7, longest_period=768, reach=64)),
        ),
        Signal(window=4096, front_end=FrontEnd(levels=5, threshold_eighths=64, quietest_counts=1)),
        Signal(window=1024, channels=4),
    ],
)
def test_the_front_end_equals_the_reference_on_hard_frames(signal, tmp_path):
    bundle = one_layer_bundle(8192, tmp_path)
    model = Model.open(SHIPPED["flat"]).card.model_copy(
        update={"signal": signal, "task": "classes"}
    )
    bundle.card.model_copy(update={"model": model}).write(bundle.folder / "bundle.json")
    frames = hard_frames(signal)
    talk = sanitised_node(bundle.folder, tmp_path)
    answers = talk(b"".join(packets(frame.tobytes()) for frame in frames))
    expected = [zlib.crc32(planes.tobytes()) for planes in signal.int8_input(frames)]
    assert [answer.input_crc for answer, _ in answers] == expected


def test_the_board_answers_hard_and_repeated_frames_as_the_host_does(shipped_bundle):
    hard = hard_frames(Bundle.open(shipped_bundle).signal)
    frames = np.array([*hard[:9], *hard[-3:], hard[3]])
    with emulate(shipped_bundle, "nucleo-f429zi") as node, connect(node.port) as link:
        results = list(Transfer(link).run(frames))
    expected = Reference(Bundle.open(shipped_bundle)).expect(frames)
    assert [(result.input_crc, result.data[:3]) for result in results] == [
        (each.input_crc, each.outputs.tobytes()) for each in expected
    ]
    ticks = [result.model_ticks for result in results]
    assert max(ticks) - min(ticks) < min(ticks) / 50


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("echo")
    return sanitised_node(one_layer_bundle(600, folder).folder, folder)


def test_framing_with_a_zero_at_every_place_and_with_none(talk):
    frames = [bytes(int(index != zero) for index in range(600)) for zero in range(-1, 600)]
    answers = talk(b"".join(packets(frame, 257 + n) for n, frame in enumerate(frames)))
    assert [(answer.data[:600], number - 257) for answer, number in answers] == [
        (frame, n) for n, frame in enumerate(frames)
    ]


@given(st.binary(max_size=3000), st.integers(20, 650), st.integers(1, 255))
def test_noise_and_a_damaged_chunk_give_no_result_and_do_no_harm(talk, noise, place, flip):
    damaged = bytearray(packets(bytes(range(1, 101)) * 6))
    damaged[place] = damaged[place] and damaged[place] ^ flip  # a delimiter has a spare
    assume(damaged[place])
    line = noise + damaged + encode(Load(5, bytes(5000)), 2) + encode(Hello(), 3)
    ((answer, sequence),) = talk(line)
    assert (answer.board, answer.frame_bytes, sequence) == ("native", 600, 3)


def test_wrong_questions_are_refused(talk):
    line = packets(b"short", 1) + encode(Loaded(0), 2) + encode(Speed(3), 3)
    assert talk(line) == [
        (Refusal(Reason.WRONG_SIZE), 1),
        (Refusal(Reason.UNKNOWN_MESSAGE), 2),
        (Refusal(Reason.NOT_WATCHING), 3),
    ]


def test_the_bytes_of_a_packet():
    checksum = zlib.crc32(b"\1\0\2\3").to_bytes(4, "little")
    assert encode(Hello(), 0x0302) == b"\0\2\1\7\2\3" + checksum + b"\0"
    identity = Identity(2, 2, 3, 8, 0, 5, "board", "f" * 64, "e" * 64, "flat", 7, 9)
    assert decode(encode(identity, 9).strip(b"\0")) == (identity, 9)
    assert Identity.unpack(b"\1" + bytes(151)).protocol_version == 1


def test_the_image_starts_with_a_vector_table(bundle):
    image = build(bundle, "nucleo-f429zi")
    binary = image.elf.with_suffix(".bin").read_bytes()
    stack, reset = np.frombuffer(binary[:8], "<u4")
    assert 0x2000_0000 < stack <= 0x2002_0000 and 0x0800_0000 < reset < 0x0800_0000 + len(binary)


@pytest.mark.parametrize("name", ["board", "settings", "watch", "math"])
def test_a_model_may_share_a_name_with_part_of_the_node(name, tmp_path):
    export(SHIPPED["flat"], tmp_path / "bundle", "generic", name)
    assert build(tmp_path / "bundle", "native").elf.is_file()


def test_a_model_that_does_not_fit_is_refused_with_what_it_needs(tmp_path):
    with pytest.raises(InputError, match=r"needs 42\d,\d+ bytes of RAM, and 131,072 are available"):
        build(one_layer_bundle(140_000, tmp_path).folder, "nucleo-f429zi")
