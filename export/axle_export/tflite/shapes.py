"""Sizes that a `.tflite` leaves open, and works out as it runs, as Keras's `Flatten` does."""

from typing import Any

from axle_export.graph import require
from axle_export.tflite.records import Records

ON_SIZES = ("CONCATENATION", "EXPAND_DIMS", "PACK", "RESHAPE", "STRIDED_SLICE")
NOT_ON_SIZES = ("GATHER", "REDUCE_PROD")  # the converter writes them, and TFLM cannot run them
FIX_THE_BATCH = "convert it with a fixed batch, as from keras.Input(shape, batch_size=1)"


def check_input_sizes(records: Records) -> None:
    """The file stores an open size as 1, which is right only for the batch."""
    for index in records.subgraph.inputs:
        require(
            not any(records.open_axes(index)),
            f"{records.name(index)} has an open size besides its batch; convert it for one size",
        )


def without_shape_arithmetic(records: Records) -> list[Any]:
    """The other operators. TFLM's RESHAPE ignores the result, and any other reader is refused."""
    sizes: set[int] = set()
    kept = []
    for record in records.subgraph.operators:
        name = records.operator_name(record)
        from_sizes = sizes.intersection(record.inputs) and records.type(record.outputs[0]) != "INT8"
        require(
            not (from_sizes and name in NOT_ON_SIZES),
            f"TFLM has no {name} of sizes; {FIX_THE_BATCH}",
        )
        if name == "SHAPE" or (from_sizes and name in ON_SIZES):
            sizes.update(record.outputs)
        else:
            kept.append(record)
    return kept
