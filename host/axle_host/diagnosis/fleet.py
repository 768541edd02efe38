"""A fleet's diagnoses as a table and a page, with the worst wheels first."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from axle_core.actions import Action
from axle_core.model import HEALTHY
from axle_core.pages import Grid, Section, Trend, percent, write_page
from axle_core.progress import log
from axle_core.table import write_rows
from axle_core.verdict import UNKNOWN
from axle_host.diagnosis.identity import date_of, unread_date, wheel_of
from axle_host.diagnosis.result import Diagnosis

TABLE, PAGE = "diagnoses.csv", "report.html"
FORMAT_VERSION = 1
LISTED_WHEELS = 2000
TREND_POINTS = 60
DAY_LETTERS = len("2026-03-07")
MARKS = {Action.REMOVE: "bad", Action.PLAN: "bad", Action.WATCH: "doubt", Action.CHECK: "doubt"}


def write_fleet_report(diagnoses: Sequence[Diagnosis], folder: Path) -> None:
    if cell := next(filter(None, map(unread_date, diagnoses)), None):
        log.warning("Dates like %r are left out of the trends. Write them like 2026-03-07.", cell)
    histories = defaultdict(list)
    for diagnosis in sorted(diagnoses, key=date_of):
        histories[wheel_of(diagnosis), diagnosis.task].append(diagnosis)
    wheels = sorted(histories.items(), key=lambda item: _urgency(_present(item[1])))
    write_rows(
        folder / TABLE,
        [
            {"wheel": name, "date": date_of(d), **d.fields(), "format_version": FORMAT_VERSION}
            for (name, _), history in wheels
            for d in history
        ],
    )

    rows: list[list[str | Trend]] = []
    for (name, _), history in wheels[:LISTED_WHEELS]:
        now = _present(history)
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
                date_of(now),
                Trend(trend, max(1, *(size or 0 for size in trend))) if len(history) > 1 else "",
                _remark(now, history),
            ]
        )
    actions = [_present(history).action for _, history in wheels]
    counts = Counter(actions)
    text = (
        f"{len(diagnoses):,} diagnoses of {len(wheels):,} wheels and axles: "
        + ", ".join(f"{counts[action]:,} {action}" for action in Action if counts[action])
        + ". Each shows its latest verdict, or a fault that no later recording has cleared. "
        f"The trend is the fault's size, with zero for healthy. "
        f"{TABLE} has every diagnosis. "
        "This is not a certified safety device."
    )
    header = ["wheel", "action", "verdict", "probability", "size, mm", "date", "trend", "remark"]
    grid = Grid(header, rows, [MARKS.get(action, "") for action in actions])
    write_page(folder / PAGE, "Wheel diagnoses", [Section("Worst first", text, grid)])


def _present(history: list[Diagnosis]) -> Diagnosis:
    """The worst of the last day with a verdict, of what came after it, and of what has no date."""
    last = max((date_of(d) for d in history if d.finding.verdict != UNKNOWN), default="")

    def counts(diagnosis: Diagnosis) -> bool:
        date = date_of(diagnosis)
        if diagnosis.finding.verdict == UNKNOWN:
            return date > last or not date
        return date[:DAY_LETTERS] in ("", last[:DAY_LETTERS])

    return min(filter(counts, reversed(history)), key=_urgency)


def _remark(now: Diagnosis, history: list[Diagnosis]) -> str:
    latest = history[-1]
    later = None if latest is now else latest.finding.reason
    undated = date_of(latest) and not date_of(history[0])
    remarks = [
        now.finding.reason,
        later and f"later unknown: {later}",
        "some dates are missing or unclear; write them like 2026-03-07" if undated else None,
    ]
    return "; ".join(filter(None, remarks))


def _urgency(diagnosis: Diagnosis) -> tuple[int, float]:
    finding = diagnosis.finding
    return list(Action).index(diagnosis.action), -(finding.probability or 0) * (
        finding.size_mm or 1
    )


def _fault_size(diagnosis: Diagnosis) -> float | None:
    return 0 if diagnosis.finding.verdict == HEALTHY else diagnosis.finding.size_mm
