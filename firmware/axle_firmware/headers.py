"""The protocol and a model card's settings as C. They are the reference's own, so cannot differ."""

from pathlib import Path
from types import ModuleType

import jinja2
import numpy as np

from axle_core import screening, stretches, verdict
from axle_core.actions import Action, Limits, bound_per_size
from axle_core.arrays import Array
from axle_core.bundle import Bundle
from axle_core.front_end import Signal
from axle_core.model import ModelCard
from axle_firmware import playback, protocol, sensing
from axle_firmware.board import Board
from axle_firmware.sources import HERE, firmware_sha256

HISTORY = 512  # the latest windows, on which the node's verdict rests
RAISES_AFTER_S, CLEARS_AFTER_S = 8, 1800  # of judged windows
STALE_AFTER_S = 30
SPEED_HOLDS_S = 10


def write_headers(bundle: Bundle, board: Board, folder: Path) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    card = bundle.card.model
    values = {
        "protocol": protocol,
        "playback": playback,
        "enumerations": (*protocol.ENUMERATIONS, screening.Doubt, Action, playback.Mishap),
        "constants": _front_end_constants() if card else {},
        "watch": _watch_constants(card) if card and sensing.can_watch(bundle) else {},
        "task": card and card.task,
        "name": bundle.card.name,
        "signal": bundle.signal,
        "board": board.name,
        "playback_address": board.playback_address,
        "firmware_sha256": firmware_sha256(bundle, board.name),
    }
    for header in ("protocol.h", "settings.h"):
        text = templates.get_template(f"{header}.j2").render(values)
        (folder / header).write_text(text, encoding="utf-8")


def _front_end_constants() -> dict[str, object]:
    from axle_core import front_end
    from axle_core.front_end import planes, rhythm, scaling, wavelet

    facts = {name: "{}, {}".format(*getattr(planes, name)) for name in planes.FACTS}
    found = _numbers(front_end, wavelet, scaling, rhythm)
    return {**found, **facts, "PHASE_FILTERS": _literal(rhythm.PHASE_FILTERS)}


def _watch_constants(card: ModelCard) -> dict[str, str]:
    signal, sizing, filters = card.signal, card.sizing, sensing.resampling_filters(card.signal)
    sensors, axes = sensing.sensors_and_axes(signal)
    rate_code, bandwidth_code = sensing.chip_codes(signal)
    plan_mm, remove_mm = Limits().of(card.task)
    settings = _numbers(screening, verdict, sensing) | {
        "SENSORS": sensors,
        "AXES": axes,
        "RATE_CODE": rate_code,
        "BANDWIDTH_CODE": bandwidth_code,
        "TAPS": filters.shape[1],
        "FILTERS": filters,
        "BIN_ROLES": [_roles(signal, hz) for hz in (screening.BAND_HZ, screening.SWAY_HZ)[:axes]],
        "FLAT_WITHIN": 10 ** (screening.FLAT_WITHIN_DB / 10),
        "FILTERED_WITHIN": 10 ** (screening.FILTERED_WITHIN_DB / 10),
        "LOUDEST_G": card.known.loudest_g,
        "SLOWEST_KMH": card.known.speeds_kmh[0],
        "FASTEST_KMH": card.known.speeds_kmh[1],
        "USUAL_RADII_M": stretches.USUAL_RADII_M,
        "SPEED_TOLERANCE": stretches.SPEED_TOLERANCE,
        "SCARCE": verdict.SCARCE,
        "SHARPNESS": card.sharpness,
        "ALARM_FROM": card.alarm_from,
        "HAS_SIZE": int(sizing is not None),
        "BOUND_PER_SIZE": sizing.interval[1] * bound_per_size(card.task) if sizing else 0,
        "PLAN_MM": plan_mm,
        "REMOVE_MM": remove_mm,
        "HISTORY": HISTORY,
        "STALE_AFTER_S": STALE_AFTER_S,
        "RAISES_AFTER_S": RAISES_AFTER_S,
        "CLEARS_AFTER_S": CLEARS_AFTER_S,
        "SPEED_HOLDS_S": SPEED_HOLDS_S,
    }
    return {name: _literal(value) for name, value in settings.items()} | {
        "SIZE_ZERO_POINT": "AXLE_OUTPUT_1_ZERO_POINT" if sizing else "0",
        "SIZE_STEP_MM": f"(AXLE_OUTPUT_1_SCALE * {_literal(sizing.unit_mm)})" if sizing else "0",
    }


def _roles(signal: Signal, band_hz: tuple[float, float]) -> Array:
    """Each frequency's, as `screening.c` reads them."""
    bins = screening.Bins.of(signal.window, signal.rate_hz, band_hz)
    roles: Array = [16, 32, 64, 128] @ np.array([bins.in_band, *bins.hums, bins.below])
    roles[bins.parts] += np.arange(1, len(bins.parts) + 1)[:, None]
    return roles


def _numbers(*modules: ModuleType) -> dict[str, object]:
    named = (pair for module in modules for pair in vars(module).items())
    return {name: value for name, value in named if type(value) in (int, float)}


def _literal(value: object) -> str:
    if isinstance(value, np.ndarray | list | tuple):
        return "{" + ", ".join(map(_literal, value)) + "}"
    return f"{float(value)}f" if isinstance(value, float) else str(value)
