"""Reports as one HTML file that needs nothing else. Whatever is put in stays text."""

import base64
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from axle_core.outputs import MAKER

STYLE = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@dataclass(frozen=True)
class Trend:
    """A cell that is drawn as a line of dots. None is a point with no value."""

    values: Sequence[float | None]
    top: float


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[str | Trend]]
    marks: Sequence[str] = ()
    """For each row: `bad`, `doubt` or nothing."""


@dataclass
class Section:
    title: str
    text: str = ""
    grid: Grid | None = None
    pictures: list[tuple[str, str]] = field(default_factory=list)
    """A description, and the PNG in base 64."""

    @contextmanager
    def plot(self, title: str, x: str = "", y: str = "") -> Iterator[Axes]:
        with rc_context(STYLE):  # type: ignore[arg-type]
            figure = Figure(figsize=(4.6, 3.3), layout="constrained")
            axes = figure.subplots()
            axes.set(title=title, xlabel=x, ylabel=y)
            yield axes
            if axes.get_legend_handles_labels()[0]:
                axes.legend()
            figure.savefig(png := io.BytesIO(), format="png", dpi=150)
        self.pictures.append((title, base64.b64encode(png.getvalue()).decode()))


def write_page(path: Path, title: str, sections: Sequence[Section]) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    page = templates.get_template("page.html.j2").render(
        title=title, sections=sections, maker=MAKER
    )
    path.write_text(page, encoding="utf-8", errors="replace")


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f} %"


def decimal(value: float | None, digits: int = 2) -> str:
    return "" if value is None else f"{value:.{digits}f}"
