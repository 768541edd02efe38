"""A fleet's diagnoses as a table and a page, with the worst wheels first."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from axle_core.model import HEALTHY
from axle_core.pages import Grid, Section, Trend, percent, write_page
from axle_core.table import plain_name, write_rows
from axle_core.verdict import UNKNOWN
from axle_host.diagnosis.actions import Action
from axle_host.diagnosis.result import Diagnosis

TABLE, PAGE = "diagnoses.csv", "report.html"
LISTED_WHEELS = 2000
TREND_POINTS = 60
DATE = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(0[1-9]|1[0-2])[-_.]?([0-3]\d)"
    r"(?:[T_ -]?(\d\d)[-_.:]?(\d\d)(?:[-_.:]?\d\d)?)?(?!\d)"
)
MARKS = {Action.REMOVE: "bad", Action.PLAN: "bad", Action.WATCH: "doubt", Action.CHECK: "doubt"}


def write_fleet_report(diagnoses: Sequence[Diagnosis], folder: Path) -> None:
    histories = defaultdict(list)
    for diagnosis in sorted(diagnoses, key=_date):
        histories[_wheel(diagnosis), diagnosis.task].append(diagnosis)
    wheels = sorted(histories.items(), key=lambda item: _urgency(_present(item[1])))
    write_rows(
        folder / TABLE,
        [
            {"wheel": name, "date": _date(d), **d.fields()}
            for (name, _), history in wheels
            for d in history
        ],
    )

    rows: list[list[str | Trend]] = []
    for (name, _), history in wheels[:LISTED_WHEELS]:
        now, latest = _present(history), history[-1]
        finding, trend = now.finding, [_fault_size(d) for d in history[-TREND_POINTS:]]
        low, high = finding.size_interval_mm or (0, 0)
        faulty = finding.verdict not in (HEALTHY, UNKNOWN)
        rows.append(
            [
                name,
                now.action.value,
                finding.verdict,
                percent(finding.probability),
                f"{finding.size_mm:.1f} ({low:.1f} to {high:.1f})" if faulty and high else "",
                _date(now),
                Trend(trend, max(1, *(size or 0 for size in trend))) if len(history) > 1 else "",
                finding.reason
                or (f"later unknown: {latest.finding.reason}" if latest is not now else ""),
            ]
        )
    actions = [_present(history).action for _, history in wheels]
    counts = Counter(actions)
    text = (
        f"{len(diagnoses):,} diagnoses of {len(wheels):,} wheels and axles: "
        + ", ".join(f"{counts[action]:,} {action}" for action in Action if counts[action])
        + ". Each shows its latest verdict other than unknown. The trend is the fault's size, "
        f"with zero for healthy. {TABLE} has every diagnosis. "
        "This is not a certified safety device."
    )
    header = ["wheel", "action", "verdict", "probability", "size, mm", "date", "trend", "remark"]
    grid = Grid(header, rows, [MARKS.get(action, "") for action in actions])
    write_page(folder / PAGE, "Wheel diagnoses", [Section("Worst first", text, grid)])


def _note(diagnosis: Diagnosis, column: str) -> str | None:
    return next((v for key, v in diagnosis.entry.notes.items() if plain_name(key) == column), None)


def _wheel(diagnosis: Diagnosis) -> str:
    """Recordings are of one wheel if a manifest says so, or their paths differ only in a date."""
    if name := _note(diagnosis, "wheel"):
        return name if diagnosis.entry.channel else f"{name}, {diagnosis.channel}"
    parts = (DATE.sub("", part).strip("-_. ") for part in diagnosis.file.with_suffix("").parts)
    return ", ".join(filter(None, ["/".join(filter(None, parts)).lstrip("/"), diagnosis.channel]))


def _date(diagnosis: Diagnosis) -> str:
    """Year first, so that it sorts. Empty if there is none."""
    dates = DATE.findall(_note(diagnosis, "date") or str(diagnosis.file))
    if not dates:
        return ""
    year, month, day, hour, minute = dates[-1]
    return f"{year}-{month}-{day}" + (f" {hour}:{minute}" if hour else "")


def _present(history: list[Diagnosis]) -> Diagnosis:
    """A later recording that tells nothing must not hide a fault. Of one date, the worst counts."""
    judged = [d for d in history if d.finding.verdict != UNKNOWN] or history
    return min((d for d in judged if _date(d) == _date(judged[-1])), key=_urgency)


def _urgency(diagnosis: Diagnosis) -> tuple[int, float]:
    finding = diagnosis.finding
    return list(Action).index(diagnosis.action), -(finding.probability or 0) * (
        finding.size_mm or 1
    )


def _fault_size(diagnosis: Diagnosis) -> float | None:
    return 0 if diagnosis.finding.verdict == HEALTHY else diagnosis.finding.size_mm
