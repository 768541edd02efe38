"""Output folders and versioned documents."""

import json
import shutil

import pytest

from axle_core.errors import InputError
from axle_core.model import SHIPPED, Model
from axle_core.outputs import FIRMWARE_IMAGE, output_folder


def write(folder, text, kind="model"):
    with output_folder(folder, kind) as fresh:
        (fresh / "result").write_text(text)


def test_an_untouched_result_is_replaced_with_the_results_inside_it(tmp_path):
    write(tmp_path / "out", "old")
    write(tmp_path / "out/firmware/board", "image", FIRMWARE_IMAGE)
    write(tmp_path / "out", "new")
    assert (tmp_path / "out/result").read_text() == "new"
    assert not (tmp_path / "out/firmware").exists()


def test_an_interruption_keeps_the_earlier_result_and_leaves_nothing(tmp_path):
    write(tmp_path / "out", "old")
    with pytest.raises(KeyboardInterrupt), output_folder(tmp_path / "out", "model") as fresh:
        (fresh / "result").write_text("half")
        raise KeyboardInterrupt
    assert (tmp_path / "out/result").read_text() == "old"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize("name", ["result", "notes.txt"])
def test_a_users_edit_or_file_is_never_lost(name, tmp_path):
    write(tmp_path / "out", "old")
    (tmp_path / "out" / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} was added or edited"):
        write(tmp_path / "out", "new")
    assert (tmp_path / "out" / name).read_text() == "mine"


def test_another_result_inside_is_never_lost(tmp_path):
    write(tmp_path / "data", "runs", "data set")
    write(tmp_path / "data/model", "trained")
    with pytest.raises(InputError, match="model/result was added"):
        write(tmp_path / "data", "new runs", "data set")


def test_other_folders_and_other_kinds_are_refused(tmp_path):
    write(tmp_path / "data", "runs", "data set")
    for folder in (tmp_path, tmp_path / "data"):
        with pytest.raises(InputError, match="is not a model"):
            write(folder, "new")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3, "new": 1}, "format version 3"),
        ({"surprise": 1}, "surprise"),
        ({"signal": {"window": 1000}}, "power of two"),
        ({"onnx_sha256": "0"}, "not the network"),
    ],
)
def test_a_card_that_does_not_fit_is_refused(change, message, tmp_path):
    folder = shutil.copytree(SHIPPED["flat"], tmp_path / "model")
    card = json.loads((folder / "card.json").read_text())
    (folder / "card.json").write_text(json.dumps(card | change))
    with pytest.raises(InputError, match=message):
        Model.open(folder)
