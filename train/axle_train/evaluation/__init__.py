"""How good a model is on a data set, in int8 and in float."""

from dataclasses import dataclass
from pathlib import Path

from axle_core.dataset import read_manifest
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.outputs import output_file, reading
from axle_export.scoring import Int8Model
from axle_train.evaluation.outcomes import Outcomes
from axle_train.examples import group_runs, load_examples, trained_on, was_seen
from axle_train.tasks import Task

FIGURES = {
    "run_accuracy": ("accuracy for each wheel", ".1%"),
    "window_accuracy": ("accuracy for each window", ".1%"),
    "run_recall": ("faults found", ".1%"),
    "run_false_alarms": ("false alarms", ".1%"),
    "recall_at_1_percent": ("faults found at 1 % false alarms", ".1%"),
    "auc": ("area under the ROC curve", ".3f"),
    "size_error_mm": ("mean error in a fault's size, mm", ".2f"),
    "size_r2_of_faults": ("R² of the size, over faults", ".2f"),
    "size_r2": ("R² of probability times size, over all wheels", ".2f"),
}


@dataclass(frozen=True)
class Evaluation:
    int8: Outcomes
    exact: Outcomes
    """Of the float model."""
    trained_on: int
    """Wheels that were left out because the model was trained on their run."""
    report: Path

    def summary(self) -> list[tuple[str, str, str]]:
        """Each figure's name, and its value in int8 and in float."""
        int8, exact = self.int8.figures(), self.exact.figures()
        return [
            (name, format(int8[key], form), format(exact[key], form))
            for key, (name, form) in FIGURES.items()
            if int8.get(key) is not None
        ]


def evaluate(source: Path, data: Path, out: Path, hints: Hints | None = None) -> Evaluation:
    """Score a model folder or a bundle on a data set, and write the HTML report `out`.

    Runs that a model folder was trained on are left out. A bundle does not know them.
    """
    from axle_train.evaluation.report import write_report  # training needs no plots

    with output_file(out) as page, reading(source, data):
        int8 = Int8Model.open(source)
        card = int8.card
        task = Task(card.task, card.classes)
        every = load_examples(data, read_manifest(data), task, card.signal, hints or Hints())
        seen = trained_on(source)
        runs = [run for run in group_runs(every) if not was_seen(run, seen)]
        if not (examples := [example for run in runs for example in run]):
            raise InputError(f"{source} was trained on every run of {data}. Give other data.")
        outcomes = [
            Outcomes.of(card, run, examples) for run in (int8.network(), int8.float_network())
        ]
        evaluation = Evaluation(outcomes[0], outcomes[1], len(every) - len(examples), out)
        write_report(
            page, f"{source.resolve().name} on {data.resolve().name}", int8, examples, evaluation
        )
    return evaluation
