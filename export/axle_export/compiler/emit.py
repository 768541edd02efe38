"""Compile a graph, and write out its files."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from axle_export.compiler.backends import BACKENDS, lower
from axle_export.compiler.choice import choose, flash_allowance, flash_shares
from axle_export.compiler.fusion import Group, fuse
from axle_export.compiler.kernel import Constant, render
from axle_export.compiler.memory import plan_memory
from axle_export.compiler.pruning import pruned
from axle_export.compiler.routine import CACHE_BYTES
from axle_export.graph import Graph, Tensor
from axle_export.operators.layout import Reshape

RUNTIME = Path(__file__).parent / "runtime"
GOALS = ("speed", "size")
SMALL_ROUTINE_BYTES = 400


@dataclass(frozen=True)
class Layer:
    """One kernel, named after its last operator. Flash and cost are estimates."""

    name: str
    kind: str
    macs: int
    ram_bytes: int
    """All that is alive while it runs."""
    flash_bytes: int
    cost: int


@dataclass(frozen=True)
class Program:
    files: dict[str, str]
    arena_bytes: int
    constant_bytes: int
    layers: list[Layer]


def compile_graph(
    graph: Graph, cpu: str, name: str, tflite: bytes, optimize: str = "speed"
) -> Program:
    """The self-contained C for `graph`. `tflite` is the file that it was read from."""
    graph, for_speed = pruned(graph), optimize == "speed"
    routine_bytes = CACHE_BYTES if for_speed else SMALL_ROUTINE_BYTES
    producers = {op.output: op for op in graph.operators}
    views: dict[Tensor, Tensor] = {}
    groups: list[Group] = []
    offers = []
    for group in fuse(graph):
        last = group[-1]
        if isinstance(last, Reshape):
            views[last.output] = views.get(last.inputs[0], last.inputs[0])
        else:
            title = f"{last.kind.lower()}_{len(groups)}"
            offers.append(lower(title, group, producers, BACKENDS[cpu], routine_bytes))
            groups.append(group)
    literals = {  # a vector may be read three bytes past one
        tensor: Constant(f"operand_{index}", np.pad(tensor.data.ravel(), (0, 3)))
        for index, tensor in enumerate(graph.tensors)
        if tensor.data is not None
    }
    literal_bytes = sum(literal.values.nbytes for literal in literals.values())
    kernels = choose(offers, for_speed * flash_allowance(graph, len(tflite)) - literal_bytes)
    plan = plan_memory(graph, kernels, views)

    constants = [*literals.values(), *(c for kernel in kernels for c in kernel.constants)]
    addresses = {owner: f"bytes + {offset}" for owner, offset in plan.offsets.items()}
    addresses |= {tensor: constant.name for tensor, constant in literals.items()}
    runtime = list(dict.fromkeys(header for kernel in kernels for header in kernel.runtime))
    routines = list(dict.fromkeys(routine for kernel in kernels for routine in kernel.routines))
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
    layers = [
        Layer(k.output.title, "+".join(op.kind for op in g), g[-1].macs, ram, flash, round(k.cost))
        for g, k, ram, flash in zip(
            groups, kernels, plan.live_bytes, flash_shares(kernels), strict=True
        )
    ]
    constant_bytes = sum(constant.values.nbytes for constant in constants)
    return Program(files | _headers(runtime), plan.arena_bytes, constant_bytes, layers)


def tflm_array(name: str, tflite: bytes) -> dict[str, str]:
    """The flatbuffer as a C array and its header, for those who run TFLM."""
    content = np.frombuffer(tflite, np.uint8)
    return {
        f"{name}_data{suffix}": render(f"model_data{suffix}", name=name, content=content)
        for suffix in (".h", ".c")
    }


def _headers(names: list[str]) -> dict[str, str]:
    """The runtime's, with those that they include."""
    texts = {name: (RUNTIME / name).read_text(encoding="utf-8") for name in names}
    included = re.findall(r'^#include "(.+)"', "".join(texts.values()), re.MULTILINE)
    return texts | (_headers(included) if included else {})
