"""The folder `DATA.unfinished`, which keeps a campaign's finished runs through any interruption.

It holds the campaign, a journal with a line for each run, and the growing data set. A run is
finished when its file has the hash that its line gives, so not even a power cut leaves half of one.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path

from pydantic import ValidationError

from axle_core.arrays import npy_bytes
from axle_core.dataset import Entry, write_manifest
from axle_core.errors import InputError
from axle_core.outputs import DATA_SET, check_replaceable, file_sha256, publish
from axle_core.progress import log
from axle_core.scratch import exclusive, writing
from axle_core.stored import Record
from axle_train.simulator.campaign_file import campaign_toml, read_campaign
from axle_train.simulator.runs import Run
from axle_train.simulator.settings import Campaign

CAMPAIGN_FILE = "campaign.toml"
MARKER = "axlenode-campaign.toml"
LOCK = "axlenode.lock"


class JournalLine(Record):
    number: int
    sha256: str
    rows: list[Entry]


class Unfinished:
    """A campaign on its way to `out`. Use `unfinished` to get one."""

    def __init__(self, folder: Path, out: Path, campaign: Campaign) -> None:
        self._folder, self._out = folder, out
        self._data, self._journal = folder / "data", folder / "journal.jsonl"
        self._partial = folder / "partial"
        self._claim(campaign)
        self.finished = {line.number: line.rows for line in self._intact_lines()}

    def add(self, run: Run) -> None:
        content = npy_bytes(run.samples)
        sha256 = hashlib.sha256(content).hexdigest()
        line = JournalLine(number=run.number, sha256=sha256, rows=run.rows)
        with self._journal.open("a", encoding="utf-8") as journal:
            journal.write("\n" + line.model_dump_json())  # the break first, to end a torn line
        self._write(self._data / run.rows[0].file, content)
        self.finished[run.number] = run.rows

    def finish(self) -> list[Entry]:
        entries = [row for number in sorted(self.finished) for row in self.finished[number]]
        write_manifest(self._data, entries)
        self._write(self._data / CAMPAIGN_FILE, (self._folder / MARKER).read_bytes())
        publish(self._data, self._out, DATA_SET)
        self.remove()
        return entries

    def remove(self) -> None:
        """Only what is ours, and the marker last, so that a remnant is still recognised."""
        with suppress(OSError):
            self._data.rmdir()
        for path in (self._journal, self._partial, self._folder / MARKER):
            path.unlink(missing_ok=True)

    def _claim(self, campaign: Campaign) -> None:
        marker = self._folder / MARKER
        credit = f"# Simulated by axlenode {metadata.version('axlenode')}\n".encode()
        if not marker.is_file() and any(path.name != LOCK for path in self._folder.iterdir()):
            raise InputError(
                f"{self._folder} is in the way, and axlenode did not write it. "
                "Choose another --out, or move it away."
            )
        if not self._journal.exists():
            marker.write_bytes(credit + campaign_toml(campaign).encode())
        elif read_campaign(marker) != campaign:
            raise InputError(
                f"{self._folder} holds runs of another campaign. "
                f"Finish it with `axlenode simulate {marker} --out {self._out}`, "
                "delete that folder, or choose another --out."
            )
        elif credit not in (recipe := marker.read_bytes()):
            log.warning("Another version of axlenode began this campaign. Its runs may differ.")
            self._write(marker, credit + recipe)
        self._data.mkdir(exist_ok=True)

    def _intact_lines(self) -> Iterator[JournalLine]:
        if not self._journal.exists():
            return
        with self._journal.open("rb") as journal:
            for text in journal:
                with suppress(ValidationError, FileNotFoundError):
                    line = JournalLine.model_validate_json(text)
                    if file_sha256(self._data / line.rows[0].file) == line.sha256:
                        yield line

    def _write(self, path: Path, content: bytes) -> None:
        self._partial.write_bytes(content)
        self._partial.replace(path)


@contextmanager
def unfinished(out: Path, campaign: Campaign) -> Iterator[Unfinished]:
    """Start or resume a campaign. If the block fails, the folder stays unless it has no run."""
    out = out.resolve()
    check_replaceable(out, DATA_SET)
    folder = out.with_name(out.name + ".unfinished")
    with writing(out):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with exclusive(folder / LOCK, out):
                work = Unfinished(folder, out, campaign)
                try:
                    yield work
                finally:
                    if not work.finished:
                        work.remove()
        finally:
            with suppress(OSError):
                folder.rmdir()
