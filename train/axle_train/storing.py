"""A network on disk: as ONNX for every later stage, and as plain arrays to train on from."""

import ast
import logging
import warnings
import zipfile
from pathlib import Path

import numpy as np
import onnx
import torch

from axle_core.errors import InputError
from axle_core.front_end import Signal
from axle_train.network import ResNet


def write_weights(network: ResNet, path: Path) -> None:
    arrays = {name: tensor.contiguous().numpy() for name, tensor in network.state_dict().items()}
    np.savez(path, allow_pickle=False, **arrays)


def read_weights(network: ResNet, path: Path) -> None:
    """A layer that the network lacks, such as the size's, is left out."""
    try:
        with np.load(path) as arrays:
            stored = {name: torch.from_numpy(array) for name, array in arrays.items()}
        missing, _ = network.load_state_dict(stored, strict=False)
    except (OSError, ValueError, RuntimeError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} holds no weights for this network. Give another --start."
        ) from error
    if any(not name.startswith("sizer") for name in missing):
        raise InputError(f"{path} is of another architecture. Give another --start or --arch.")


def write_onnx(network: ResNet, signal: Signal, path: Path) -> None:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it asks for torchvision
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            network,
            (torch.zeros(2, signal.planes, signal.window),),
            input_names=["planes"],
            output_names=["logits", "size"] if network.sizer else ["logits"],
            dynamic_shapes=[{0: "batch"}],
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:
        # Reports then say `blocks.2/relu_7`, which can be found in the network.
        modules = ast.literal_eval(node.metadata_props.get("pkg.torch.onnx.name_scopes", "[]"))[
            1:-1
        ]
        if modules and not node.outputs[0].is_graph_output():
            node.outputs[0].name = f"{modules[-1]}/{node.outputs[0].name}"
    proto = program.model_proto
    # The exporter notes stack traces on every node: paths that must not travel with a model.
    for part in (proto.graph, *proto.graph.node, *proto.graph.value_info, *proto.graph.initializer):
        part.ClearField("metadata_props")
    onnx.save(proto, path)
