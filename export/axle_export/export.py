"""From a model to a bundle."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from axle_core import bundle
from axle_core.arrays import npy_bytes
from axle_core.budget import Budget, FloatError
from axle_core.bundle import BundleCard
from axle_core.errors import InputError
from axle_core.model import SHIPPED
from axle_core.outputs import file_sha256, output_folder, reading
from axle_export.compiler.backends import BACKENDS
from axle_export.compiler.emit import GOALS, Layer, compile_graph, tflm_array
from axle_export.conversion import convert, noise_frames
from axle_export.tflite.reader import parse_tflite


@dataclass(frozen=True)
class ExportReport:
    card: BundleCard
    arena_bytes: int
    constant_bytes: int
    tflite_bytes: int
    operators: int
    operator_kinds: dict[str, int]
    kernels: int
    macs: int
    error: FloatError | None
    layer_errors: dict[str, float]
    layers: list[Layer]
    cost_unit: str


def export(
    source: Path | None,
    out: Path,
    cpu: str = "cortex-m4",
    name: str = "model",
    calibration: Path | None = None,
    optimize: str = "speed",
) -> ExportReport:
    """Write a bundle from a trained folder, an `.onnx` file or an int8 `.tflite`.

    With no `source` it is the shipped model.
    `calibration` is a `.npy` file of inputs, [frames, ...] in the ONNX model's own layout.
    Raises `CheckError`, and writes nothing, when int8 is too far from float.
    """
    if cpu not in BACKENDS:
        raise InputError(f"There is no CPU {cpu!r}. Choose among {', '.join(BACKENDS)}.")
    if optimize not in GOALS:
        raise InputError(f"There is no goal {optimize!r}. Optimize for {' or '.join(GOALS)}.")
    if not re.fullmatch(bundle.NAME_PATTERN, name) or re.match(bundle.RESERVED_NAMES, name):
        raise InputError(
            f"{name!r} cannot name C files and functions. Use a letter, then up to 39 letters, "
            "digits or underscores, and not the name of a C header or of axlenode's own files."
        )
    if any(path and path.resolve().is_relative_to(out.resolve()) for path in (source, calibration)):
        raise InputError(
            f"{out} holds the model to export, and would be replaced. Choose another --out."
        )
    with output_folder(out, "bundle") as folder, reading(source):
        converted = convert(source or SHIPPED["flat"], calibration)
        # The C comes from the file itself, so that the two cannot differ.
        graph = parse_tflite(converted.tflite, str(source or "The shipped model"))
        program = compile_graph(graph, cpu, name, converted.tflite, optimize)

        (folder / bundle.TFLITE).write_bytes(converted.tflite)
        _write_sources(folder / bundle.C_FOLDER, program.files)
        _write_sources(folder / bundle.TFLM_FOLDER, tflm_array(name, converted.tflite))
        frames = noise_frames(graph) if converted.frames is None else converted.frames
        (folder / bundle.CHECK_FRAMES).write_bytes(npy_bytes(frames))
        if converted.float_model:
            content = converted.float_model.proto.SerializeToString()
            (folder / bundle.FLOAT_MODEL).write_bytes(content)
        card = BundleCard(
            name=name,
            cpu=cpu,
            input_bytes=sum(tensor.size for tensor in graph.inputs),
            budget=Budget() if converted.float_model else None,
            model=converted.model_card,
            calibration_sha256=file_sha256(calibration) if calibration else None,
        )
        card.write(folder / bundle.CARD)
    return ExportReport(
        card=card,
        arena_bytes=program.arena_bytes,
        constant_bytes=program.constant_bytes,
        tflite_bytes=len(converted.tflite),
        operators=len(graph.operators),
        operator_kinds=dict(Counter(op.kind for op in graph.operators).most_common()),
        kernels=len(program.layers),
        macs=graph.macs,
        error=converted.error,
        layer_errors=converted.layer_errors,
        layers=program.layers,
        cost_unit=BACKENDS[cpu].cost_unit,
    )


def _write_sources(folder: Path, files: dict[str, str]) -> None:
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
