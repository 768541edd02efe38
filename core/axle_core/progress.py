"""Progress of long work, on standard error so that results can be piped."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")

SECONDS_BETWEEN_LINES = 15

log = logging.getLogger("axlenode")


def progress(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Yield `items`, with a bar on a terminal and an occasional log line elsewhere."""
    console = Console(stderr=True)
    if console.is_terminal:
        yield from track(items, description, total, console=console, transient=True)
        return
    last_line = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
            log.info("%s: %d of %d", description, done, total)
            last_line = time.monotonic()
        yield item
