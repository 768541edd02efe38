"""Dask: local threads, and a real scheduler with real workers on loopback."""

import itertools
import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from distributed import Client

from axle_core import cluster
from axle_core.cluster import map_on_dask
from axle_core.errors import InputError
from axle_host.diagnosis import diagnose
from axle_train.simulator.campaign import simulate

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
WITHOUT_AXLENODE = "import sys; sys.modules['axle_core'] = sys.modules['axle_train'] = None"


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Cluster:
    """Its scheduler cannot import axlenode, and need not."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def start_scheduler(self):
        file = self.folder / "scheduler.json"
        self.start("scheduler", "--port", "0", "--scheduler-file", file, first=WITHOUT_AXLENODE)
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def start_worker(self, first=""):
        return self.start("worker", self.address, "--nthreads", "1", "--no-nanny", first=first)

    def start(self, role, *options, first):
        program = f"{first}\nfrom distributed.cli.dask_{role} import main\nmain()"
        command = [sys.executable, "-c", program, *options, *LOOPBACK]
        environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)}
        self.processes.append(subprocess.Popen(command, cwd=self.folder, env=environment))
        return self.processes[-1]


@pytest.fixture
def real(tmp_path_factory):
    started = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        started.start_scheduler()
        yield started
    finally:
        for process in started.processes:
            process.kill()
            process.wait()


def test_a_campaign_survives_a_killed_worker_and_equals_the_local_one(real, tmp_path):
    victim, _ = real.start_worker(), real.start_worker()
    campaign = tmp_path / "c.toml"
    campaign.write_text("fault = 'both'\nruns = 320\nduration_s = 0.5")
    with Client(real.address, set_as_default=False) as client, ThreadPoolExecutor(1) as pool:
        client.wait_for_workers(2, timeout=120)
        remote = pool.submit(simulate, tmp_path / "a", campaign=campaign, scheduler=real.address)
        wait_for(lambda: remote.done() or any(tmp_path.glob("a.unfinished/data/*.npy")))
        wait_for(lambda: remote.done() or all(client.processing().values()))
        victim.kill()
        assert not remote.done()
        assert remote.result(120) == simulate(tmp_path / "b", campaign=campaign)
    for path in (tmp_path / "b").iterdir():
        assert path.read_bytes() == (tmp_path / "a" / path.name).read_bytes()


def test_results_come_in_order_and_items_are_taken_only_a_little_ahead(real):
    real.start_worker()
    for place in ({"workers": 1}, {"scheduler": real.address}):
        items = itertools.count()
        with closing(map_on_dask(str, items, **place)) as results:
            assert list(itertools.islice(results, 30)) == [str(n) for n in range(30)]
        assert next(items) <= 30 + cluster.TASKS_PER_THREAD


@pytest.mark.parametrize(
    ("first", "message"),
    [
        (WITHOUT_AXLENODE, "axle_train.*Install axlenode"),
        ("import sys; sys.path.insert(0, 'old')", "it has axlenode 0.0.1. Install axlenode"),
    ],
    ids=["missing", "other version"],
)
def test_a_worker_without_this_axlenode_is_reported(first, message, real, tmp_path):
    (installed := real.folder / "old/axlenode-0.0.1.dist-info").mkdir(parents=True)
    (installed / "METADATA").write_text("Name: axlenode\nVersion: 0.0.1\n")
    real.start_worker(first)
    with pytest.raises(InputError, match=message):
        simulate(tmp_path / "data", 2, scheduler=real.address)


def test_a_scheduler_with_no_workers_is_reported(real, monkeypatch, tmp_path):
    monkeypatch.setattr(cluster, "WAIT_FOR_WORKERS_S", 1)
    with pytest.raises(InputError, match="no workers"):
        simulate(tmp_path / "data", 2, scheduler=real.address)
    assert not any(tmp_path.iterdir())


def test_a_scheduler_that_dies_is_reported(real, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_S", 2)
    real.start_worker()
    results = map_on_dask(time.sleep, itertools.repeat(0.1), scheduler=real.address)
    next(results)
    real.processes[0].kill()
    with pytest.raises(InputError, match="stopped answering"):
        list(results)


@pytest.mark.parametrize("listening", [False, True])
def test_an_address_where_no_scheduler_answers_is_reported(listening, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_S", 1)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listening:
            ours.listen()
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            next(map_on_dask(str, [1], scheduler=f"127.0.0.1:{ours.getsockname()[1]}"))


def test_workers_and_a_scheduler_exclude_each_other():
    with pytest.raises(InputError, match="--workers or --scheduler"):
        map_on_dask(str, [], workers=2, scheduler="unused")


def test_diagnoses_at_a_scheduler_equal_the_local_ones(real, tmp_path):
    real.start_worker()
    simulate(tmp_path / "data", 6)
    local, remote = (diagnose([tmp_path / "data"], scheduler=at) for at in (None, real.address))
    assert local == remote and {"healthy", "flat"} <= {d.finding.verdict for d in local}
