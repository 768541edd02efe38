"""Progress of long work, on standard error so that results can be piped."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

Item = TypeVar("Item")

SECONDS_BETWEEN_LINES = 15

log = logging.getLogger("axlenode")
console = Console(stderr=True)  # one for all, so that bars can nest


def progress(
    items: Iterable[Item], description: str, total: int, size: Callable[[Item], int] = lambda _: 1
) -> Iterator[Item]:
    """Yield `items`, with a bar on a terminal and an occasional log line elsewhere."""
    if console.is_terminal:
        with Progress(console=console, transient=True) as bar:
            task = bar.add_task(escape(description), total=total)
            for item in items:
                yield item
                bar.advance(task, size(item))
        return
    done, last_line = 0, time.monotonic()
    for item in items:
        if time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
            log.info("%s: %d of %d", description, done, total)
            last_line = time.monotonic()
        yield item
        done += size(item)
