"""The file `MODEL.checkpoint`, from which an interrupted training goes on."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch

from axle_core.errors import InputError
from axle_core.outputs import write_whole
from axle_core.progress import log
from axle_core.stored import check_version

FORMAT_VERSION = 1


class Checkpoint:
    def __init__(self, out: Path, job: str) -> None:
        """`job` is a hash of the data and of every setting."""
        self.path, self._job = out.resolve().with_name(f"{out.resolve().name}.checkpoint"), job

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            state: dict[str, Any] = torch.load(self.path, "cpu", weights_only=True)
            check_version(self.path, state.get("format_version", 1), FORMAT_VERSION)
            same = state["job"] == self._job
        except (
            pickle.UnpicklingError,
            RuntimeError,
            EOFError,
            LookupError,
            TypeError,
            AttributeError,
        ):
            same = False
        if not same:
            raise InputError(
                f"{self.path} is not of this training. Finish that one with the same data and "
                "options, delete the file, or choose another --out."
            )
        log.info("Resuming from %s", self.path)
        return state

    def save(self, state: dict[str, Any]) -> None:
        content = io.BytesIO()  # given a path, torch would not say why a write fails
        torch.save(state | {"job": self._job, "format_version": FORMAT_VERSION}, content)
        write_whole(self.path, content.getvalue())

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
