"""Labelled runs, each with new wheels, vehicle, track and sensor."""

from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path

from axle_core.cluster import map_on_dask
from axle_core.dataset import Entry
from axle_core.progress import log, progress
from axle_train.simulator.campaign_file import read_campaign
from axle_train.simulator.runs import batch_size, simulate_batch
from axle_train.simulator.unfinished import unfinished


def simulate(
    out: Path,
    runs: int | None = None,
    seed: int | None = None,
    *,
    campaign: Path | None = None,
    fault: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> list[Entry]:
    """Write a data set in which every second run has the fault, and return its manifest.

    `runs`, `seed` and `fault` override the `campaign` file, which overrides the defaults: 2000
    runs, seed 0 and "flat". The data are the same on any number of local `workers`, and at a Dask
    `scheduler`. After an interruption, the same call resumes.
    """
    settings = read_campaign(campaign, runs=runs, seed=seed, fault=fault)
    with unfinished(out, settings) as work:
        if work.finished:
            log.info("Resuming after %d of %d runs", len(work.finished), settings.runs)
        to_do = [number for number in range(settings.runs) if number not in work.finished]
        size = batch_size(settings)
        batches = (to_do[first : first + size] for first in range(0, len(to_do), size))
        results = map_on_dask(partial(simulate_batch, settings), batches, workers, scheduler)
        with closing(results):
            for run in progress(chain.from_iterable(results), "Simulating", len(to_do)):
                work.add(run)
        return work.finish()
