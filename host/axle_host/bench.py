"""How long a node takes for each stage, and whether it keeps up with its sensor."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from axle_core.errors import CheckError, InputError
from axle_core.hints import Hints
from axle_core.stored import Document, Record
from axle_host.link import BAUD
from axle_host.timing import FRONT_END, MODEL, SCREENING, SOURCES, WHOLE, Timing
from axle_host.validate import STALE, validate

MOST_LOAD = 0.8  # of a window; the rest is for sampling, the verdict and the line


class Stage(Record):
    name: str
    median: int
    percentile_99: int
    worst: int


class Benchmark(Document):
    """`bench --json` prints it, and `--baseline` reads it."""

    format_version: int = 1
    board: str
    frames: int
    unit: str
    source: str
    stages: list[Stage] = Field(min_length=1)
    """The last is the whole frame."""
    layers: list[Stage]
    flash_bytes: int | None
    ram_bytes: int | None
    stack_headroom_bytes: int | None
    load: float | None
    """The share of a window that the slowest frame takes. For an emulator it is an estimate."""
    keeps_up: bool | None
    passed: bool = True
    problems: list[str] = Field(default_factory=list)


def bench(
    bundle: Path,
    port: str | None = None,
    emulate: str | None = None,
    data: Sequence[Path] = (),
    hints: Hints | None = None,
    *,
    budget: float | None = None,
    baseline: Path | None = None,
    tolerance: float = 0.05,
    baud: int = BAUD,
) -> Benchmark:
    """Time the frames that `validate` sends. A node whose answers are wrong raises `CheckError`.

    It has not `passed` if it does not keep up, if its slowest frame is over `budget` (in the
    result's unit), or if it is over `tolerance` slower or larger than the `baseline` file says.
    """
    earlier = Benchmark.read(baseline, written_by="bench --json") if baseline else None
    run = validate(bundle, port, emulate, data, hints, baud=baud)
    timing, node, status = run.timing, run.node, run.status
    if run.exact_frames < run.frames or STALE in run.problems or not (timing and node and status):
        raise CheckError(" ".join(run.problems))
    stages = (
        [SCREENING] * bool(node.watches_for) + [FRONT_END] * bool(run.window_s) + [MODEL, WHOLE]
    )
    load = timing.load(run.window_s) if run.window_s else None
    result = Benchmark(
        board=node.board,
        frames=run.frames,
        unit=timing.unit,
        source=SOURCES[timing.clock],
        stages=[_stage(timing, stage, stage) for stage in stages],
        layers=[_stage(timing, n, run.reference.layer_name(n)) for n in timing.layers],
        flash_bytes=node.flash_bytes or None,
        ram_bytes=node.ram_bytes or None,
        stack_headroom_bytes=status.stack_headroom if node.ram_bytes else None,
        load=load,
        keeps_up=None if load is None else load <= MOST_LOAD,
    )
    problems = _regressions(result, earlier, tolerance) if earlier else []
    if result.keeps_up is False:
        problems.append(
            f"A frame takes {load:.0%} of a window, and at most {MOST_LOAD:.0%} is safe."
        )
    if budget is not None and (worst := result.stages[-1].worst) > budget:
        problems.append(f"The slowest frame took {worst:,} {result.unit}, over {budget:,.0f}.")
    return result.model_copy(update={"passed": not problems, "problems": problems})


def _stage(timing: Timing, stage: str | int, name: str) -> Stage:
    return Stage(name=name, **timing.spread(stage)._asdict())


def _regressions(now: Benchmark, earlier: Benchmark, tolerance: float) -> list[str]:
    if (now.board, now.unit) != (earlier.board, earlier.unit):
        raise InputError(
            f"The baseline is of {earlier.board} in {earlier.unit}, and this run of {now.board} "
            f"in {now.unit}. Give a baseline of the same kind."
        )
    figures = {
        "median frame": (now.stages[-1].median, earlier.stages[-1].median),
        "flash": (now.flash_bytes, earlier.flash_bytes),
        "RAM": (now.ram_bytes, earlier.ram_bytes),
    }
    return [
        f"The {name} has grown by {new / old - 1:.1%}, from {old:,} to {new:,}."
        for name, (new, old) in figures.items()
        if new and old and new > old * (1 + tolerance)
    ]
