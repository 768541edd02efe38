"""How many times faster than real time the simulator runs. Usage: simulator_speed.py"""

import tempfile
import time
from functools import partial
from pathlib import Path

from axle_train.simulator.campaign import simulate
from axle_train.simulator.runs import batch_size, simulate_batch
from axle_train.simulator.scenario import campaign_clock, draw_fault, draw_scenario
from axle_train.simulator.settings import Campaign
from axle_train.simulator.vertical import LANES, respond

RUNS = 1024


def report(name, work, wheel_seconds, clock=time.process_time):
    """The best of three, so the first may compile."""
    seconds = []
    for _ in range(3):
        start = clock()
        work()
        seconds.append(clock() - start)
    print(f"{name:44} {wheel_seconds / min(seconds):6.0f} times real time, per wheel")


def main():
    campaign = Campaign()
    clock, recorded = campaign_clock(campaign), campaign.duration_s
    wheels = [draw_scenario(campaign, n, draw_fault(campaign, n)).wheels[0] for n in range(LANES)]
    vertical = partial(respond, wheels, clock.ticks, clock.tick_s)
    report("vertical model, one core", vertical, LANES * recorded)
    for fault in ("flat", "both"):
        campaign = Campaign(fault=fault)
        batch = partial(simulate_batch, campaign, range(batch_size(campaign)))
        report(f"whole runs, --fault {fault}, one core", batch, LANES * recorded)
    for workers in (1, 2):
        with tempfile.TemporaryDirectory() as folder:
            whole = partial(simulate, Path(folder, "data"), RUNS, workers=workers)
            name = f"{RUNS} runs to disk, --workers {workers}, wall time"
            report(name, whole, RUNS * recorded, time.perf_counter)


if __name__ == "__main__":
    main()
