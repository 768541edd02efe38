"""The report on an installation."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

from axle_host.reports import Report

if TYPE_CHECKING:
    from axle_host.doctor import Checkup


def checkup_report(checkup: Checkup) -> Report:
    rows = [
        ("ok" if c.passed else "optional" if c.optional else "FAIL", f"{c.subject}: {c.text}")
        for c in checkup.checks
    ]
    fields = {"passed": checkup.passed, **asdict(checkup)}
    return Report("PASSED" if checkup.passed else "FAILED", rows, fields)
