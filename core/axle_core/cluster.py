"""Mapping a function over items on Dask: on this machine's cores, or at a scheduler."""

import multiprocessing
import pickle
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from importlib import metadata
from itertools import islice
from multiprocessing.pool import ThreadPool
from threading import Event
from typing import Any, TypeVar

import dask
from dask.system import CPU_COUNT
from threadpoolctl import ThreadpoolController

from axle_core.abandoning import run_until
from axle_core.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

TASKS_PER_THREAD = 4  # enough to keep it busy, and all that is ever held in memory
CONNECT_S = 10
WAIT_FOR_WORKERS_S = 30
POLL_S = 0.05


def map_on_dask(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int | None = None,
    scheduler: str | None = None,
) -> Generator[Result, None, None]:
    """Yield `function(item)` for each item, in order, taking only a few items ahead.

    Locally it runs on `workers` threads (by default one a core), so it gains from code that
    releases the GIL. At a `scheduler`, the function, items and results must pickle, and a lost
    worker's items are done again. Close the generator if you stop early.
    """
    if workers is not None and scheduler is not None:
        raise InputError("A scheduler brings its own workers. Give --workers or --scheduler.")
    if workers is not None and workers < 1:
        raise InputError(f"There cannot be {workers} workers. Give 1 or more.")
    tasks = (partial(function, item) for item in items)
    if scheduler is None:
        return _on_threads(tasks, workers or CPU_COUNT)
    return _at_scheduler(tasks, scheduler)


def _on_threads(
    tasks: Iterator[Callable[[], Result]], threads: int
) -> Generator[Result, None, None]:
    """Threads open no port, and need no `__main__` guard in the caller's script."""
    abandoned, libraries = Event(), ThreadpoolController()
    delayed = (dask.delayed(partial(run_until, abandoned, task))() for task in tasks)
    try:
        while wave := list(islice(delayed, TASKS_PER_THREAD * threads)):
            with libraries.limit(limits=1, user_api="blas"):  # its own threads would crowd out ours
                results = dask.compute(*wave, scheduler="threads", num_workers=threads)
            yield from results
    finally:
        abandoned.set()


def _at_scheduler(
    tasks: Iterator[Callable[[], Result]], address: str
) -> Generator[Result, None, None]:
    from distributed import KilledWorker  # slow to import, and needed only at a scheduler

    client = _connect(address)
    version, run = metadata.version("axlenode"), _runner()
    pending: deque[Any] = deque()
    try:
        while True:
            room = TASKS_PER_THREAD * _wait_for_threads(client, address) - len(pending)
            for task in islice(tasks, max(room, 0)):
                pending.append(client.submit(run, pickle.dumps(task), version, pure=False))
            if not pending:
                return
            if pending[0].done():
                yield pickle.loads(pending.popleft().result())
            else:
                time.sleep(POLL_S)
    except ImportError as error:
        raise InputError(
            f"A worker at {address} cannot do the work: {error}. "
            f"Install axlenode {version} on every worker."
        ) from error
    except KilledWorker as error:
        raise InputError(
            f"One task lost worker after worker at {address}. See their logs, and their memory."
        ) from error
    except CancelledError as error:
        raise _scheduler_lost(address) from error
    finally:
        with suppress(TimeoutError):
            client.close(timeout=CONNECT_S)


def _connect(address: str) -> Any:
    """In a thread that can be abandoned, since Dask waits for ever on a port that stays silent."""
    from distributed import Client

    connect = partial(Client, address, timeout=CONNECT_S, set_as_default=False)
    try:
        with ThreadPool(1) as pool:
            return pool.apply_async(connect).get(2 * CONNECT_S)
    except (OSError, ValueError, multiprocessing.TimeoutError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({str(error) or 'it stays silent'}). "
            "Check the address, or start one with `dask scheduler`."
        ) from error


def _runner() -> Callable[[bytes, str], bytes]:
    """A nested function travels as code, so it runs even where axlenode is missing."""

    def run(task: bytes, version: str) -> bytes:
        if (found := metadata.version("axlenode")) != version:
            raise ImportError(f"it has axlenode {found}")
        return pickle.dumps(pickle.loads(task)())

    return run


def _wait_for_threads(client: Any, address: str) -> int:
    deadline = time.monotonic() + WAIT_FOR_WORKERS_S
    while time.monotonic() < deadline:
        if client.status != "running":
            raise _scheduler_lost(address)
        try:
            threads = client.sync(client.scheduler.ncores, callback_timeout=WAIT_FOR_WORKERS_S)
        except OSError as error:
            raise _scheduler_lost(address) from error
        if threads:
            return int(sum(threads.values()))
        time.sleep(POLL_S)
    raise InputError(
        f"The scheduler at {address} has had no workers for {WAIT_FOR_WORKERS_S} s. "
        f"Start some with `dask worker {address}`."
    )


def _scheduler_lost(address: str) -> InputError:
    return InputError(f"The scheduler at {address} stopped answering. Restart it, and run again.")
