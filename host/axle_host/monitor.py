"""Follow a running node, and keep a log of it."""

import json
import os
import re
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from axle_core.errors import CheckError, InputError
from axle_core.scratch import writing
from axle_core.stored import check_version
from axle_firmware.protocol import Speed, Status
from axle_host.field import Reading, read_status, reading_of
from axle_host.link import BAUD, connect

POLL_S, RETRY_S = 0.2, 0.5
LONGEST_SILENCE_S = 5
LOG_VERSION = 1
LOG_START = b'{"axlenode_log": '
WORTH_A_LINE = ("windows", "alarm", "wheel", "storage", "reset")


def monitor(
    port: str,
    log: Path | None = None,
    speed_kmh: float | Callable[[], float | None] | None = None,
    baud: int = BAUD,
) -> Generator[Reading, None, None]:
    """Yield a reading after each window, for ever, and append each to `log`.

    `speed_kmh`, or what it returns, is passed to the node. Once the node has answered, a broken
    line gives one reading that is not `connected`, and it goes on when the line is back.
    """
    with _appending(log) as append:
        for reading in _readings(
            port, speed_kmh if callable(speed_kmh) else lambda: speed_kmh, baud
        ):
            now = datetime.now(UTC).isoformat(timespec="seconds")
            append(line := {"axlenode_log": LOG_VERSION, "time": now, **reading})
            yield line


def _readings(port: str, speed_kmh: Callable[[], float | None], baud: int) -> Iterator[Reading]:
    last: Reading | None = None
    while True:
        try:
            with connect(port, baud) as link:
                while True:
                    if (speed := speed_kmh()) is not None and link.identity.watches_for:
                        link.ask(Speed(speed), Status)
                    reading = {"connected": True, **reading_of(link, read_status(link))}
                    if not last or _is_news(reading, last):
                        yield (last := reading)
                    time.sleep(POLL_S)
        except (CheckError, InputError) as error:
            if last is None:
                raise
            if last["connected"]:
                yield (last := {"connected": False, "verdict": "unknown", "reason": str(error)})
            time.sleep(RETRY_S)


def _is_news(reading: Reading, last: Reading) -> bool:
    changed = any(last.get(key) != reading[key] for key in WORTH_A_LINE)
    return changed or abs(reading["uptime_s"] - last["uptime_s"]) >= LONGEST_SILENCE_S


@contextmanager
def _appending(path: Path | None) -> Iterator[Callable[[Reading], None]]:
    """Each line is on the disk before it is shown. One that a power cut tore is left as it is."""
    if path is None:
        yield lambda _: None
        return
    with writing(path), path.open("a+b") as file:
        size, start = file.tell(), os.pread(file.fileno(), 2 * len(LOG_START), 0).split(b"\n")[0]
        if not LOG_START.startswith(start[: len(LOG_START)]):
            raise InputError(
                f"{path} exists, and is not a log of axlenode's. Choose another --log."
            )
        if version := re.match(rb"\d+", start.removeprefix(LOG_START)):
            check_version(path, int(version[0]), LOG_VERSION)
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            file.write(b"\n")

        def append(reading: Reading) -> None:
            file.write(json.dumps(reading).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

        yield append
