"""A serial line between a host and a node, with the faults of real ones."""

import os
import pty
import select
import threading
import time
import tty
from contextlib import contextmanager

import numpy as np


@contextmanager
def relay(port, to_node=bytes, to_host=bytes, baud=None, buffer_bytes=1 << 20):
    """A second port to the node. Each function may change the bytes that pass its way.

    With `baud`, bytes take their time, and the host's are dropped once `buffer_bytes` are waiting.
    `port` may be a function, which gives the node's port of the moment.
    """
    (near, far), stop = pty.openpty(), threading.Event()
    tty.setraw(far)

    def carry():
        name, node, waiting, due = None, None, [b"", b""], [0.0, 0.0]
        while not stop.is_set():
            if (latest := port() if callable(port) else port) != name:
                name, node = latest, os.open(latest, os.O_RDWR | os.O_NOCTTY)
            ready, now = select.select([near, node], [], [], 0.001)[0], time.monotonic()
            for way, (source, sink, meddle) in enumerate(
                [(near, node, to_node), (node, near, to_host)]
            ):
                if source in ready:
                    due[way] = due[way] if waiting[way] else now
                    waiting[way] += meddle(_read(source))
                    waiting[0] = waiting[0][:buffer_bytes]
                count = int((now - due[way]) * baud / 10) if baud else None
                if passing := waiting[way][:count]:
                    _write(sink, passing)
                    due[way] += len(passing) * 10 / baud if baud else 0
                    waiting[way] = waiting[way][len(passing) :]

    (thread := threading.Thread(target=carry)).start()
    try:
        yield os.ttyname(far)
    finally:
        stop.set()
        thread.join()
        os.close(near)
        os.close(far)


def _read(end):
    try:
        return os.read(end, 4096)
    except OSError:  # the node has gone
        return b""


def _write(end, data):
    try:
        return os.write(end, data)
    except OSError:
        return 0


def corrupting(seed, one_in):
    """Drops, flips or repeats a byte now and then."""
    rng = np.random.default_rng(seed)

    def meddle(data):
        data = bytearray(data)
        for place in np.flatnonzero(rng.random(len(data)) < 1 / one_in)[::-1]:
            flipped = bytes([data[place] ^ 1 << rng.integers(8)])
            data[place : place + 1] = [b"", flipped, data[place : place + 1] * 2][rng.integers(3)]
        return bytes(data)

    return meddle
