"""A node on a train: what it says, its settings, and the window behind its alarm."""

import math
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from axle_core.actions import Action
from axle_core.errors import CheckError, InputError
from axle_core.model import HEALTHY
from axle_core.outputs import output_file
from axle_core.screening import Doubt
from axle_core.verdict import UNKNOWN
from axle_firmware import protocol
from axle_firmware.protocol import Configure, Poll, Sensor, Status, Storage, Verdict, Why
from axle_firmware.sensing import COUNTS_PER_G
from axle_host.link import BAUD, Link, connect
from axle_host.transfer import describe_reset

SAVE_WAIT_S, POLL_S = 8, 0.05  # a save may have to wait for an erase
FETCH_ATTEMPTS = 3
COLUMNS = {1: ["z"], 2: ["left_z", "right_z"], 4: ["left_z", "left_y", "right_z", "right_y"]}
REASONS: dict[int, str] = {doubt: doubt.reason for doubt in Doubt if doubt} | {
    Why.NO_WINDOW: "no window has been judged yet",
    Why.UNSOUND: "too many windows, or the latest, are unsound",
    Why.MIXED: "the evidence is mixed",
    Why.BRIEF: "it looks faulty, but too briefly to be sure",
}

Reading = dict[str, Any]
"""A node's status, as `monitor --json` prints it."""


def read_status(link: Link) -> Status:
    if not link.identity.watches_for:
        raise InputError("This node's model judges no wheel. Flash a flat or a radius model.")
    return link.ask(Poll(), Status)


def reading_of(link: Link, status: Status) -> Reading:
    names = {Verdict.HEALTHY: HEALTHY, Verdict.FAULT: link.identity.watches_for}
    verdict, action = names.get(Verdict(status.verdict), UNKNOWN), list(Action)[status.action]
    alarm = {
        "action": action.value,
        "probability": round(status.alarm_probability, 5),
        "size_mm": round(status.alarm_size_mm, 2) or None,
        "bound_mm": round(status.alarm_bound_mm, 2) or None,
    }
    return {
        "wheel": status.wheel or None,
        "verdict": verdict,
        "reason": REASONS.get(status.why),
        "probability": None if verdict == UNKNOWN else round(status.probability, 5),
        "size_mm": round(status.size_mm, 2) or None,
        "since_s": round(status.since_s, 1) or None,
        "alarm": None if action is Action.NONE else alarm,
        "alarms_raised": status.alarms,
        "sensor": Sensor(status.sensor).name.lower(),
        "windows": status.windows,
        "lost_windows": status.lost_windows,
        "clipped_samples": status.clipped_samples,
        "speed_kmh": None if status.speed_kmh < 0 else round(status.speed_kmh, 1),
        "wheel_radius_m": round(status.radius_m, 4) or None,
        "limits_mm": [round(status.plan_mm, 3), round(status.remove_mm, 3)],
        "storage": Storage(status.storage).name.lower(),
        "uptime_s": status.uptime_s,
        "reset": describe_reset(status),
        "stack_headroom_bytes": status.stack_headroom if link.identity.ram_bytes else None,
    }


def configure(
    port: str,
    wheel: str | None = None,
    radius_m: float | None = None,
    limits_mm: tuple[float, float] | None = None,
    clear_alarm: bool = False,
    baud: int = BAUD,
) -> Reading:
    """Change what is given, and return once it would survive a power cut. A radius of 0 is none."""
    if wheel and (not wheel.isprintable() or len(wheel.encode()) > protocol.TEXT_BYTES):
        raise InputError(f"Name the wheel in up to {protocol.TEXT_BYTES} bytes, on one line.")
    if radius_m and not 0.1 <= radius_m <= 2:
        raise InputError(f"A wheel's radius is not {radius_m:g} m. Give it in metres.")
    if limits_mm and not 0 < limits_mm[0] <= limits_mm[1] <= 1000:
        raise InputError("Give two limits from above zero to 1000 mm, the lower one first.")
    plan_mm, remove_mm = limits_mm or (None, None)
    given = {"wheel": wheel, "radius_m": radius_m, "plan_mm": plan_mm, "remove_mm": remove_mm}
    with connect(port, baud) as link:
        present = asdict(read_status(link))
        if present["storage"] == Storage.NEWER:
            raise InputError(
                "The node's flash holds a record of a newer format version than its firmware "
                "reads. Upgrade axlenode, and flash the node again."
            )
        settings = Configure(**{name: present[name] for name in given})
        changes: dict[str, Any] = {name: new for name, new in given.items() if new is not None}
        wanted = Configure.unpack(replace(settings, **changes).pack())
        link.ask(wanted, Status)
        if clear_alarm:
            link.ask(protocol.Clear(), Status)
        status = _once_saved(link)
        if any(getattr(status, name) != getattr(wanted, name) for name in given):
            raise CheckError("The node reset before it had saved the settings. Give them again.")
        return reading_of(link, status)


def fetch(port: str, out: Path, baud: int = BAUD) -> Reading:
    """Write the window behind the node's alarm as a CSV recording."""
    with output_file(out) as fresh, connect(port, baud) as link:
        for _ in range(FETCH_ATTEMPTS):
            before, content = read_status(link), b""
            while chunk := link.ask(protocol.Fetch(len(content)), protocol.Samples).data:
                content += chunk
            after = read_status(link)
            if (after.alarms, after.alarm_size_mm) == (before.alarms, before.alarm_size_mm):
                _write_window(fresh, np.frombuffer(content, "<i2"), after)
                return reading_of(link, after)
    raise CheckError("The alarm keeps changing. Fetch it again in a minute.")


def _once_saved(link: Link) -> Status:
    for _ in range(math.ceil(SAVE_WAIT_S / POLL_S)):
        if (status := read_status(link)).storage != Storage.PENDING:
            break
        time.sleep(POLL_S)
    if status.storage != Storage.SAVED:
        raise CheckError("The node cannot write its flash, so a power cut would undo this.")
    return status


def _write_window(path: Path, counts: np.ndarray, status: Status) -> None:
    from axle_core.readers.text import OWN_MARK, OWN_VERSION  # loads pandas

    channels = counts.reshape(status.alarm_channels, -1) / COUNTS_PER_G
    table = np.column_stack([np.arange(channels.shape[1]) / status.alarm_rate_hz, *channels])
    names = ",".join(f"{name} (g)" for name in COLUMNS[status.alarm_channels])
    header = f"{OWN_MARK}{OWN_VERSION}\ntime (s),{names}"
    np.savetxt(path, table, "%.8g", ",", header=header, comments="")
