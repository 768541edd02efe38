"""The file `MODEL.checkpoint`, from which an interrupted training goes on."""

import pickle
from pathlib import Path
from typing import Any

import torch

from axle_core.errors import InputError
from axle_core.progress import log


class Checkpoint:
    def __init__(self, out: Path, job: str) -> None:
        """`job` is a hash of the data and of every setting."""
        self.path, self._job = out.resolve().with_name(f"{out.resolve().name}.checkpoint"), job

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            state: dict[str, Any] = torch.load(self.path, "cpu", weights_only=True)
            same = state["job"] == self._job
        except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError):
            same = False
        if not same:
            raise InputError(
                f"{self.path} is not of this training. Finish that one with the same data and "
                "options, delete the file, or choose another --out."
            )
        log.info("Resuming from %s", self.path)
        return state

    def save(self, state: dict[str, Any]) -> None:
        partial = self.path.with_name(f".{self.path.name}.partial")
        torch.save(state | {"job": self._job}, partial)
        partial.replace(self.path)

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
