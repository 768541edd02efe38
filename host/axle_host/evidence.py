"""What a validation leaves behind: JUnit XML, a page, and the frame that failed."""

import hashlib
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from axle_core.arrays import npy_bytes
from axle_core.errors import InputError
from axle_core.outputs import MAKER, output_file, write_whole
from axle_core.progress import log
from axle_host.reports.bench import validation_report
from axle_host.timing import FRONT_END, MODEL, SOURCES, WHOLE
from axle_host.validate import Validation

MOST_POINTS = 5000


def save_failed_frame(result: Validation, folder: Path) -> Path | None:
    """For `validate --replay`. It is named by its content, so it replaces nothing else."""
    if result.failed_frame is None:
        return None
    content = npy_bytes(result.failed_frame[None])
    path = folder / f"failed-frame-{hashlib.sha256(content).hexdigest()[:12]}.npy"
    try:
        write_whole(path, content)
    except InputError as error:  # the verdict matters more
        log.warning("%s", error)
        return None
    return path


def write_junit(result: Validation, path: Path) -> None:
    problems = re.sub(r"[^ -\ud7ff]", "?", " ".join(result.problems))
    error, exact = result.float_error, result.exact_frames == result.frames
    close = bool(result.budget and error and result.budget.allows(error))
    cases = {"equals the integer reference": exact}
    cases |= {"is close to the float model": close} if result.budget else {}
    cases["is this bundle's node, and answers"] = result.passed or (
        result.answered_frames == result.frames and not all(cases.values())
    )
    counts = {"tests": str(len(cases)), "failures": str(sum(not held for held in cases.values()))}
    suite = ElementTree.Element("testsuite", counts, name="axlenode validate", errors="0")
    suite.append(ElementTree.Comment(MAKER))
    for name, held in cases.items():
        case = ElementTree.SubElement(suite, "testcase", classname="node", name=name)
        if not held:
            ElementTree.SubElement(case, "failure", message=problems)
    with output_file(path) as fresh:
        ElementTree.ElementTree(suite).write(fresh, "utf-8", xml_declaration=True)


def write_html(result: Validation, path: Path) -> None:
    from axle_core.pages import Grid, Section, write_page  # loads matplotlib

    report = validation_report(result)
    sections = [Section(report.title, grid=Grid(["check", "result"], report.rows))]
    if result.outputs:
        sections.append(section := Section("The node against the float model"))
        found, exact = (
            result.reference.dequantize(np.array(result.outputs)),
            np.array(result.float_outputs),
        )
        step = -(-found.size // MOST_POINTS)
        with section.plot("Every output", "float model", "node") as axes:
            axes.axline((0, 0), slope=1, color="0.8")
            axes.plot(exact.ravel()[::step], found.ravel()[::step], ".", markersize=3)
        with section.plot("Errors", "node less float model", "outputs") as axes:
            axes.hist((found - exact).ravel(), 41)
    if timing := result.timing:
        sections.append(
            section := Section("Latency", f"In {timing.unit}, {SOURCES[timing.clock]}.")
        )
        with section.plot("Each frame", "frame", timing.unit) as axes:
            for stage in (WHOLE, MODEL, FRONT_END):
                axes.plot(timing.values(stage), ".", markersize=3, label=stage)
            axes.set_ylim(0)
        with section.plot("Each layer's median", "layer, in the order run", timing.unit) as axes:
            axes.bar(range(len(timing.layers)), [timing.spread(n).median for n in timing.layers])
    with output_file(path) as fresh:
        write_page(fresh, "Validation of a node", sections)
