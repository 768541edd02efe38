"""Campaign files, and campaigns that are repeated, interrupted and resumed."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from axle_core.dataset import read_manifest
from axle_core.errors import InputError
from axle_train.simulator.campaign import simulate
from axle_train.simulator.campaign_file import read_campaign
from axle_train.simulator.runs import simulate_batch
from axle_train.simulator.unfinished import unfinished
from support.tools import AXLENODE, axlenode


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def interrupt(out, runs):
    """Leave the first three runs of a campaign."""
    campaign = read_campaign(None, runs=runs)
    with pytest.raises(KeyboardInterrupt), unfinished(out, campaign) as work:
        for run in simulate_batch(campaign, range(3)):
            work.add(run)
        raise KeyboardInterrupt


def test_a_run_depends_only_on_the_seed_and_its_number(tmp_path):
    for name, runs, seed in (("few", 2, 5), ("more", 6, 5), ("other", 2, 6)):
        simulate(tmp_path / name, runs, seed)
    few, more, other = (np.load(tmp_path / n / "run_000001.npy") for n in ("few", "more", "other"))
    assert few.shape == (8192,) and (few == more).all() and (few != other).any()
    assert [entry.label for entry in read_manifest(tmp_path / "few")] == ["healthy", "flat"]


def test_options_override_the_file_and_the_stored_campaign_repeats_on_other_workers(tmp_path):
    (tmp_path / "c.toml").write_text("runs = 9\nduration_s = 0.5\n[radius]\ndifference_mm = 0.5")
    command = "simulate c.toml --out a --fault radius --runs 40 --workers 1 --json"
    report = json.loads(axlenode(*command.split(), cwd=tmp_path).stdout)
    assert (report["runs"], report["labels"]) == (40, {"healthy": 40, "radius": 40})
    entries = simulate(tmp_path / "b", campaign=tmp_path / "a/campaign.toml", workers=3)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert {entry.radius_difference_mm for entry in entries if entry.label == "radius"} == {0.5}


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "from pathlib import Path\nfrom axle_train.simulator.campaign import simulate\n"
        "print(len(simulate(Path('data'), 4, 1)))"
    )
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path) == b"4\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rusn = 5", "no setting rusn. Use runs"),
        ("speed_kmh = 50", "Use speed.kmh"),
        ("rate_hz = 1000", "Use sensor.rate_hz"),
        ("speed = 50", "speed is a table. Use.* speed.kmh"),
        ("[flat]\ncolour = 1", "flat.colour. Use: flat.length_mm"),
        ("speed.kmh = [90, 30]", r"speed.kmh cannot be \[90, 30\].*10 to 400"),
        ("speed.kmh = nan", "speed.kmh cannot be nan"),
        ("speed.kmh = 'fast'", "a number or"),
        ("runs = 0", "runs cannot be 0.*equal to 1"),
        ("duration_s = 1e9", "duration_s .* 60"),
        ("fault = 'crack'", "'flat', 'radius' or 'both'"),
        ("radius.difference_mm = [0.1, 2]", "above healthy_mm"),
        ("format_version = 2\nnew = 1", "format version 2"),
        ("runs = = 3", "not TOML"),
    ],
)
def test_a_bad_campaign_names_the_key_and_the_mend(text, message, tmp_path):
    (tmp_path / "c.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        simulate(tmp_path / "data", campaign=tmp_path / "c.toml")
    assert [path.name for path in tmp_path.iterdir()] == ["c.toml"]


def test_a_killed_campaign_resumes_and_loses_and_repeats_nothing(tmp_path):
    (tmp_path / "c.toml").write_text("runs = 800\nduration_s = 0.5")
    command = [AXLENODE, "simulate", "c.toml", "--out", "data", "--workers", "1"]
    written = {}
    for stop in (signal.SIGKILL, signal.SIGINT):
        with subprocess.Popen(command, cwd=tmp_path) as process:
            while len(found := list(tmp_path.glob("*.unfinished/*/*.npy"))) <= len(written) + 130:
                assert process.poll() is None
                time.sleep(0.01)
            process.send_signal(stop)
        written = {path.name: path.stat().st_mtime_ns for path in found} | written
        assert not (tmp_path / "data").exists()
    for name in ("data", "whole"):
        simulate(tmp_path / name, campaign=tmp_path / "c.toml")
    assert contents(tmp_path / "data") == contents(tmp_path / "whole")
    assert written == {name: (tmp_path / "data" / name).stat().st_mtime_ns for name in written}
    assert not (tmp_path / "data.unfinished").exists()


def test_runs_that_a_power_cut_damaged_are_done_again(tmp_path):
    interrupt(tmp_path / "data", 5)
    (tmp_path / "data.unfinished/data/run_000000.npy").write_bytes(b"")
    journal = tmp_path / "data.unfinished/journal.jsonl"
    journal.write_bytes(journal.read_bytes()[:-20])
    for name in ("data", "whole"):
        simulate(tmp_path / name, 5)
    assert contents(tmp_path / "data") == contents(tmp_path / "whole")


def test_another_campaign_leaves_the_unfinished_one_as_it_is(tmp_path):
    interrupt(tmp_path / "data", 5)
    before = contents(tmp_path / "data.unfinished/data")
    with pytest.raises(InputError, match="another campaign"):
        simulate(tmp_path / "data", 5, seed=1)
    assert contents(tmp_path / "data.unfinished/data") == before
    stored = tmp_path / "data.unfinished/axlenode-campaign.toml"
    assert len(simulate(tmp_path / "data", campaign=stored)) == 5


def test_a_second_command_on_the_same_output_is_refused(tmp_path):
    with unfinished(tmp_path / "data", read_campaign(None, runs=2)):
        with pytest.raises(InputError, match="Another command"):
            simulate(tmp_path / "data", 2)
        assert (tmp_path / "data.unfinished/data").is_dir()


@pytest.mark.parametrize("name", ["data", "data.unfinished"])
def test_a_users_folder_is_never_touched(name, tmp_path):
    (tmp_path / name).mkdir()
    (tmp_path / name / "campaign.toml").write_text("mine")
    with pytest.raises(InputError, match="move it away"):
        simulate(tmp_path / "data", 2)
    assert contents(tmp_path / name) == {"campaign.toml": b"mine"}
