"""A bad line must never hang `validate`, fail a good node, or pass a bad one."""

import time
from contextlib import ExitStack

import numpy as np
import pytest

from axle_core.errors import InputError
from axle_firmware import protocol
from axle_firmware.emulator import run_image
from axle_host import link, transfer
from axle_host.validate import validate
from support.lines import corrupting, relay
from support.nodes import NATIVE


@pytest.fixture
def node(native_node):
    with run_image(native_node[1], NATIVE) as running:
        yield running


@pytest.fixture
def few_frames(native_node, tmp_path):
    np.save(tmp_path / "few.npy", np.load(native_node[0] / "frames.npy")[:4])
    return tmp_path / "few.npy"


def only_until(count):
    passed = []

    def meddle(data):
        passed.append(len(data))
        return data if sum(passed) < count else b""

    return meddle


def test_one_byte_in_3000_spoilt_both_ways_and_noise_at_boot(native_node, node):
    spoil, banner = corrupting(2, 3000), [b"boot\r\n\0\xff\x13"] * 3

    def to_host(data):
        return (banner.pop() if banner else b"") + spoil(data)

    with relay(node.port, corrupting(1, 3000), to_host) as port:
        result = validate(native_node[0], port, baud=3_000_000)
    assert result.passed and result.losses > 50


def test_every_packet_arriving_twice_does_no_harm(native_node, node, few_frames):
    with relay(node.port, lambda data: data * 2, lambda data: data * 2) as port:
        assert validate(native_node[0], port, replay=few_frames, baud=3_000_000).passed


def test_a_bridge_that_drops_whatever_overflows_its_small_buffer(native_node, node, few_frames):
    with relay(node.port, baud=115200, buffer_bytes=192) as port:
        result = validate(native_node[0], port, replay=few_frames)
    assert result.passed and result.losses


def test_a_node_that_resets_in_mid_run(native_node):
    with ExitStack() as stack:
        nodes = [stack.enter_context(run_image(native_node[1], NATIVE)) for _ in range(3)]
        sent = []

        def count(data):
            sent.append(len(data))
            return data

        with relay(lambda: nodes[min(2, sum(sent) // 50_000)].port, count) as port:
            result = validate(native_node[0], port)
    assert result.passed and result.resets == 2


def test_a_node_that_stops_answering_fails(native_node, node, monkeypatch):
    monkeypatch.setattr(transfer, "WAITS", 2)
    monkeypatch.setattr(link, "ATTEMPTS", 6)
    with relay(node.port, to_host=only_until(8000)) as port:
        result = validate(native_node[0], port)
    assert not result.passed and 0 < result.exact_frames < result.frames
    assert "stopped answering" in result.problems[0]


@pytest.mark.parametrize(
    ("to_host", "message"), [(lambda _: b"", "No node answers"), (bytes.swapcase, "not a node's")]
)
def test_silence_and_gibberish_are_told_apart(to_host, message, native_node, node, monkeypatch):
    monkeypatch.setattr(link, "ATTEMPTS", 2)
    with relay(node.port, to_host=to_host) as port:
        assert message in validate(native_node[0], port).problems[0]


def test_another_protocol_is_named(native_node, node, monkeypatch):
    monkeypatch.setattr(protocol, "VERSION", 3)
    assert "speaks protocol 2" in validate(native_node[0], node.port).problems[0]


def test_an_adapter_that_holds_replies_back(native_node, node, few_frames):
    with relay(node.port, to_host=lambda data: time.sleep(0.016) or data) as port:
        assert validate(native_node[0], port, replay=few_frames).passed


def test_missing_and_busy_ports_are_told_apart(native_node, node, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        validate(native_node[0], str(tmp_path / "ttyACM9"))
    with link.connect(node.port), pytest.raises(InputError, match="in use"):
        validate(native_node[0], node.port)
