"""Sizes that a `.tflite` leaves open, and works out as it runs, as Keras's `Flatten` does."""

from typing import Any

from axle_export.graph import require
from axle_export.tflite.records import Records

ON_SIZES = ("CONCATENATION", "GATHER", "PACK", "REDUCE_PROD", "STRIDED_SLICE")
FIX_THE_BATCH = "convert it with a fixed batch, as from keras.Input(shape, batch_size=1)"


def check_input_sizes(records: Records) -> None:
    """The file stores an open size as 1, which is right only for the batch."""
    for index in records.subgraph.inputs:
        signature = records.records[index].shapeSignature
        require(
            signature is None or -1 not in signature[1:],
            f"{records.name(index)} has an open size besides its batch; convert it for one size",
        )


def without_shape_arithmetic(records: Records) -> list[Any]:
    """The other operators. TFLM's RESHAPE ignores the result, and any other reader is refused."""
    sizes: set[int] = set()
    kept = []
    for record in records.subgraph.operators:
        name = records.operator_name(record)
        if name == "SHAPE" or (name in ON_SIZES and sizes.intersection(record.inputs)):
            require(name != "REDUCE_PROD", f"TFLM has no REDUCE_PROD; {FIX_THE_BATCH}")
            sizes.update(record.outputs)
        else:
            kept.append(record)
    return kept
