"""A validation for the record: it leaves its evidence in files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from axle_core.hints import Hints
from axle_core.outputs import check_replaceable_file
from axle_host import evidence
from axle_host.link import BAUD
from axle_host.validate import Validation, validate


@dataclass(frozen=True)
class Recorded:
    validation: Validation
    failed_frame: Path | None
    """For `replay`."""


def validate_and_record(
    bundle: Path,
    port: str | None = None,
    emulate: str | None = None,
    data: Sequence[Path] = (),
    hints: Hints | None = None,
    *,
    replay: Path | None = None,
    baud: int = BAUD,
    junit: Path | None = None,
    html: Path | None = None,
) -> Recorded:
    """Judge a node as `axle_host.validate.validate` does, and write the `junit` and `html` reports.

    The first frame that fails is saved beside them, or else in the working folder.
    """
    reports = [path for path in (junit, html) if path]
    for path in reports:
        check_replaceable_file(path)
    if junit:  # or a run that cannot start would leave an earlier pass for CI to find
        junit.unlink(missing_ok=True)
    result = validate(bundle, port, emulate, data, hints, replay=replay, baud=baud)
    if junit:
        evidence.write_junit(result, junit)
    if html:
        evidence.write_html(result, html)
    folder = reports[0].parent if reports else Path()
    return Recorded(result, evidence.save_failed_frame(result, folder))
