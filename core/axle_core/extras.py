"""The optional libraries, as `pyproject.toml` groups them."""

import shlex
import sys
from importlib import metadata

from packaging.requirements import Requirement

from axle_core.errors import InputError


def require_extra(extra: str) -> list[str]:
    """The name and version of each of its libraries. Refuses if one is missing or too old."""
    found = {need: _version(need.name) for need in _requirements(extra)}
    if not all(v and need.specifier.contains(v, prereleases=True) for need, v in found.items()):
        raise missing_extra(extra)
    return [f"{need.name} {version}" for need, version in found.items()]


def missing_extra(extra: str) -> InputError:
    """It names the libraries, since the user may have no checkout to install from."""
    needs = (f"{need.name}{need.specifier}" for need in _requirements(extra))
    command = shlex.join([sys.executable, "-m", "pip", "install", *needs])
    return InputError(f"The extra `{extra}` is missing or too old. Run: {command}")


def _requirements(extra: str) -> list[Requirement]:
    every = map(Requirement, metadata.requires("axlenode") or ())
    return [need for need in every if need.marker and need.marker.evaluate({"extra": extra})]


def _version(library: str) -> str | None:
    return next((found.version for found in metadata.distributions(name=library)), None)
