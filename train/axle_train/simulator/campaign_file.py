"""A campaign as TOML."""

import difflib
import json
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from axle_core.errors import InputError
from axle_core.stored import check_version
from axle_train.simulator.settings import FORMAT_VERSION, Campaign


def read_campaign(path: Path | None, **overrides: object) -> Campaign:
    """The defaults, then the file if there is one, then the `overrides` that are not None."""
    given = {key: value for key, value in overrides.items() if value is not None}
    try:
        return Campaign.model_validate((_read_toml(path) if path else {}) | given)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        where = f"{path}: " if path and key not in given else ""
        if problem["type"] == "extra_forbidden":
            raise InputError(f"{where}there is no setting {key}. {_suggestion(key)}") from error
        if problem["type"] == "model_type":
            raise InputError(f"{where}{key} is a table. {_suggestion(key)}") from error
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it must")
        raise InputError(f"{where}{key} cannot be {problem['input']!r}: {reason}.") from error


def campaign_toml(campaign: Campaign) -> str:
    """Every setting, so that the campaign stays the same when a default changes."""
    lines = []
    for name, value in campaign.model_dump().items():
        if isinstance(value, dict):
            lines += ["", f"[{name}]"]
        settings = value if isinstance(value, dict) else {name: value}
        lines += [f"{key} = {json.dumps(setting)}" for key, setting in settings.items()]
    return "\n".join(lines) + "\n"


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Name a TOML file.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML ({error}). Mend it.") from error
    if isinstance(version := settings.get("format_version"), int):
        check_version(path, version, FORMAT_VERSION)
    return settings


def _suggestion(key: str) -> str:
    defaults = Campaign().model_dump()
    known = [
        f"{name}.{inner}".rstrip(".")
        for name, value in defaults.items()
        for inner in (value if isinstance(value, dict) else [""])
    ]
    misplaced = [name for name in known if name.split(".")[-1] == key.split(".")[-1]]
    same_table = [name for name in known if name.startswith(key.split(".")[0] + ".")]
    close = misplaced or difflib.get_close_matches(key, same_table or known, n=1, cutoff=0.75)
    return f"Use {' or '.join(close)}." if close else f"Use: {', '.join(same_table or defaults)}."
