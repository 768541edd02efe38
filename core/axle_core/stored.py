"""JSON documents that carry a format version."""

import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from axle_core.errors import InputError


class Record(BaseModel):
    """Immutable, validated settings. An unknown key is an error, never skipped."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Document(Record):
    """A record that is stored as a file of its own."""

    format_version: int = 1

    def write(self, path: Path) -> None:
        path.write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")

    @classmethod
    def read(cls, path: Path, written_by: str) -> Self:
        """`written_by` is the command whose output folder holds this document."""
        if not path.is_file():
            raise InputError(
                f"{path.parent} has no {path.name}. "
                f"Give a folder that `axlenode {written_by}` wrote."
            )
        try:
            fields = json.loads(path.read_bytes())
            check_version(
                path, fields["format_version"], cls.model_fields["format_version"].default
            )
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InputError(f"{path}: {first_problem(error)}. Restore the file.") from error
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(f"{path} is damaged ({error}). Restore the file.") from error


def check_version(path: Path, found: float, newest: int) -> None:
    if found > newest:
        raise InputError(
            f"{path} has format version {found:g}, and this axlenode reads up to {newest}. "
            "Upgrade axlenode."
        )


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
