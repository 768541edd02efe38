"""Compile a graph, and write out its files."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from axle_export.compiler.backends import lower
from axle_export.compiler.fusion import fuse
from axle_export.compiler.kernel import Constant, Kernel, render
from axle_export.compiler.memory import plan_memory
from axle_export.graph import Graph, Tensor
from axle_export.operators.layout import Reshape

RUNTIME = Path(__file__).parent / "runtime"


@dataclass(frozen=True)
class Program:
    files: dict[str, str]
    arena_bytes: int
    constant_bytes: int
    kernels: int


def compile_graph(graph: Graph, cpu: str, name: str, tflite: bytes) -> Program:
    """The self-contained C for `graph`. `tflite` is the file that it was read from."""
    views: dict[Tensor, Tensor] = {}
    kernels: list[Kernel] = []
    for group in fuse(graph):
        last = group[-1]
        if isinstance(last, Reshape):
            views[last.output] = views.get(last.inputs[0], last.inputs[0])
        else:
            kernels.append(lower(f"{last.kind.lower()}_{len(kernels)}", group, cpu))
    plan = plan_memory(graph, kernels, views)

    literals = {
        tensor: Constant(f"operand_{index}", tensor.data)
        for index, tensor in enumerate(graph.tensors)
        if tensor.data is not None
    }
    constants = [*literals.values(), *(c for kernel in kernels for c in kernel.constants)]
    addresses = {owner: f"bytes + {offset}" for owner, offset in plan.offsets.items()}
    addresses |= {tensor: constant.name for tensor, constant in literals.items()}
    runtime = list(dict.fromkeys(header for kernel in kernels for header in kernel.runtime))
    routines = {label: text for kernel in kernels for label, text in kernel.assembly.items()}
    values = {
        "name": name,
        "cpu": cpu,
        "sha256": hashlib.sha256(tflite).hexdigest(),
        "graph": graph,
        "plan": plan,
        "kernels": kernels,
        "addresses": addresses,
        "constants": constants,
        "runtime": runtime,
        "routines": routines,
    }
    suffixes = [".h", ".c", "_weights.h", *(["_kernels.S"] if routines else [])]
    files = {name + suffix: render("model" + suffix, **values) for suffix in suffixes}
    files |= {header: (RUNTIME / header).read_text(encoding="utf-8") for header in runtime}
    return Program(files, plan.arena_bytes, sum(c.values.nbytes for c in constants), len(kernels))


def tflm_array(name: str, tflite: bytes) -> dict[str, str]:
    """The flatbuffer as a C array and its header, for those who run TFLM."""
    content = np.frombuffer(tflite, np.uint8)
    return {
        f"{name}_data{suffix}": render(f"model_data{suffix}", name=name, content=content)
        for suffix in (".h", ".c")
    }
