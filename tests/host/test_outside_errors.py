"""Errors that pyserial and pyOCD pass on without wrapping them."""

import errno
import termios
from unittest.mock import Mock

import pytest
import serial
from usb.core import USBError

from axle_core.errors import InputError
from axle_firmware.board import Board
from axle_firmware.flash import write_flash
from axle_host.link import connect


@pytest.mark.parametrize("baud", [0, 2**40])
def test_a_rate_that_no_port_has(port, baud):
    with pytest.raises(InputError, match=f"{baud} baud"), connect(str(port), baud):
        pass


@pytest.mark.parametrize(
    ("owner", "call", "kind"),
    [(termios, "tcsetattr", termios.error), (serial.Serial, "_update_dtr_state", OSError)],
)
def test_a_driver_that_fails_while_the_port_opens(port, owner, call, kind, monkeypatch):
    monkeypatch.setattr(owner, call, Mock(side_effect=kind(errno.EIO, "Input/output error")))
    with pytest.raises(InputError, match="Input/output error"), connect(str(port)):
        pass


def test_a_probe_that_a_debugger_holds():
    probe = Mock(unique_id="066A", **{"create_associated_board.return_value": None})
    probe.open.side_effect = USBError("Resource busy", errno=errno.EBUSY)
    with pytest.raises(InputError, match=r"Resource busy.*Close any debugger"):
        write_flash(Board.named("nucleo-f429zi"), [(0x0800_0000, b"image")], probe, False)
