"""How good a model is on a data set, in int8 and in float."""

from dataclasses import dataclass
from pathlib import Path

from axle_core import model
from axle_core.arrays import load_array
from axle_core.dataset import read_manifest
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.outputs import output_file
from axle_export.scoring import Int8Model
from axle_train.evaluation.outcomes import Outcomes
from axle_train.examples import group_runs, load_examples
from axle_train.tasks import Task


@dataclass(frozen=True)
class Evaluation:
    int8: Outcomes
    exact: Outcomes
    """Of the float model."""
    trained_on: int
    """Wheels that were left out because the model was trained on their run."""
    report: Path


def evaluate(source: Path, data: Path, out: Path, hints: Hints | None = None) -> Evaluation:
    """Score a model folder or a bundle on a data set, and write the HTML report `out`.

    Runs that the model was trained on are left out.
    """
    from axle_train.evaluation.report import write_report  # training needs no plots

    with output_file(out) as page:
        int8 = Int8Model.open(source)
        card = int8.card
        task = Task(card.task, card.classes)
        every = load_examples(data, read_manifest(data), task, card.signal, hints or Hints())
        record = source / model.TRAINED_ON
        seen = set(load_array(record).tolist()) if record.exists() else set()
        runs = [run for run in group_runs(every) if not any(e.fingerprint in seen for e in run)]
        if not (examples := [example for run in runs for example in run]):
            raise InputError(f"{source} was trained on every run of {data}. Give other data.")
        outcomes = [Outcomes.of(card, run, examples) for run in (int8.network(), int8.float_network())]
        evaluation = Evaluation(outcomes[0], outcomes[1], len(every) - len(examples), out)
        write_report(page, f"{source.resolve().name} on {data.resolve().name}", int8, examples, evaluation)
    return evaluation
