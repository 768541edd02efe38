"""The node as a program, with its sensors playing."""

import time
from contextlib import contextmanager
from dataclasses import replace

from axle_firmware.board import Board
from axle_firmware.emulator import run_image
from axle_firmware.playback import Playback
from axle_host.field import read_status, reading_of
from axle_host.link import connect

NATIVE = Board.named("native")


def playing(*channels, rate_hz=2000, **settings):
    return replace(Playback.of_channels(list(channels), rate_hz), **settings)


@contextmanager
def after_playing(elf, playback, flash=None):
    """The node's port and its reading, once all the playback's `rush_s` have passed."""
    with run_image(elf, NATIVE, playback, flash) as node:
        with connect(node.port) as link:
            while read_status(link).uptime_s < int(playback.rush_s):
                time.sleep(0.05)
            time.sleep(0.05)
            reading = reading_of(link, read_status(link))
        yield node.port, reading


def reading_after(elf, playback, flash=None):
    with after_playing(elf, playback, flash) as (_, reading):
        return reading
