"""Read an int8 `.tflite`. Each field that bears on the result is either honoured or refused."""

import struct
from pathlib import Path

from axle_core.errors import InputError
from axle_export.graph import Graph, Operator, UnsupportedError, check_totals, refusal, require
from axle_export.passes import fold_padding
from axle_export.tflite.builtins import FILE_IDENTIFIER, LOOKUP
from axle_export.tflite.layers import is_lookup, read_lookup, read_operator
from axle_export.tflite.records import Records
from axle_export.tflite.shapes import check_input_sizes, without_shape_arithmetic

MAX_FILE_BYTES = 32 << 20

# The schema's generated code checks nothing: damage shows as whatever Python raises.
DAMAGE = (struct.error, AttributeError, LookupError, OverflowError, TypeError, ValueError)


def load_tflite(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB. Use a smaller model.")
    return path.read_bytes()


def read_tflite(path: Path) -> Graph:
    return parse_tflite(load_tflite(path), str(path))


def parse_tflite(content: bytes, source: str) -> Graph:
    if content[4:8] != FILE_IDENTIFIER:
        raise InputError(f"{source} is not a TFLite file. Give a .tflite that a converter wrote.")
    try:
        return _read(Records(content), source)
    except UnsupportedError as error:
        raise refusal(source, [str(error)]) from error
    except DAMAGE as error:
        raise InputError(f"{source} is truncated or damaged. Convert or copy it again.") from error


def _read(records: Records, source: str) -> Graph:
    _check_ends(records, source)
    check_input_sizes(records)
    operators: list[Operator] = []
    problems, remaining = [], without_shape_arithmetic(records)
    while remaining:
        lookup = is_lookup(records, remaining[: len(LOOKUP)])
        steps = [remaining.pop(0) for _ in range(len(LOOKUP) if lookup else 1)]
        try:
            operators += (
                [read_lookup(records, steps)] if lookup else read_operator(records, steps[0])
            )
        except UnsupportedError as error:
            layer, name = records.name(steps[-1].outputs[0]), records.operator_name(steps[0])
            problems.append(f"{layer} ({name}): {error}")
    if problems:
        raise refusal(source, problems)
    inputs, outputs = (
        [records.tensor(index) for index in indices]
        for indices in (records.subgraph.inputs, records.subgraph.outputs)
    )
    graph = Graph(inputs, outputs, operators)
    records.check_all_tensors()
    check_totals(len(operators), sum(tensor.size for tensor in graph.tensors))
    _check_order(graph)
    fold_padding(graph)
    return graph


def _check_ends(records: Records, source: str) -> None:
    for end, indices in (("input", records.subgraph.inputs), ("output", records.subgraph.outputs)):
        if others := set(map(records.type, indices)) - {"INT8"}:
            raise InputError(
                f"An {end} of {source} is {min(others).lower()}, not int8. Convert it again with "
                "a representative_dataset, and with tf.int8 as the converter's "
                "inference_input_type and inference_output_type."
            )


def _check_order(graph: Graph) -> None:
    require(graph.inputs and graph.outputs, "it has no input or no output")
    require(len(set(graph.inputs)) == len(graph.inputs), "it lists an input twice")
    require(all(tensor.data is None for tensor in graph.inputs), "an input is a constant")
    varying = set(graph.inputs)
    for op in graph.operators:
        require(
            all(tensor in varying or tensor.data is not None for tensor in op.inputs)
            and op.output not in varying
            and op.output.data is None,
            f"{op.output.name} is computed out of order",
        )
        require(varying.intersection(op.inputs), f"{op.output.name} depends on constants alone")
        varying.add(op.output)
    require(varying.issuperset(graph.outputs), "an output is never computed")
