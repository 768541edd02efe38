"""Sizes that a `.tflite` works out as it runs, as Keras's `Flatten` does for a dynamic batch."""

from typing import Any

from axle_export.tflite.records import Records

ON_SIZES = ("CONCATENATION", "PACK", "STRIDED_SLICE")


def without_shape_arithmetic(records: Records) -> list[Any]:
    """The other operators. TFLM's RESHAPE ignores the result, and any other reader is refused."""
    sizes: set[int] = set()
    kept = []
    for record in records.subgraph.operators:
        name = records.operator_name(record)
        if name == "SHAPE" or (name in ON_SIZES and sizes.intersection(record.inputs)):
            sizes.update(record.outputs)
        else:
            kept.append(record)
    return kept
