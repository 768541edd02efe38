"""Stopping work on other threads, which Ctrl-C does not reach and Python would wait for."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from contextvars import ContextVar
from threading import Event
from typing import TypeVar

Result = TypeVar("Result")

_abandoned: ContextVar[Event] = ContextVar("abandoned")


def run_until(abandoned: Event, task: Callable[[], Result]) -> Result:
    token = _abandoned.set(abandoned)
    try:
        return task()
    finally:
        _abandoned.reset(token)


def stop_if_abandoned() -> None:
    """For each turn of a long loop."""
    if (abandoned := _abandoned.get(None)) and abandoned.is_set():
        raise CancelledError
