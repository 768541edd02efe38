"""The error of int8 against float: of the results, and layer by layer."""

from collections.abc import Sequence

import numpy as np

from axle_core.arrays import Array
from axle_core.budget import FloatError
from axle_export.graph import INT8_MAX, INT8_MIN, Graph, Tensor
from axle_export.operators.elementwise import Logistic
from axle_export.quantizing.observation import USUAL_SHARE

SEPARATE_VALUES = 32  # in a shorter output, each value may be a quantity of its own
DROWNING_SHARE, NOTICEABLE_ERROR = 0.3, 0.03


def float_error(
    graph: Graph, int8_outputs: Sequence[Array], float_outputs: Sequence[Array], logits: bool
) -> FloatError:
    """Compare the outputs of the int8 `graph`, from whatever ran it, with the float model's."""
    errors, same_choice = [], []
    for tensor, steps, exact in zip(graph.outputs, int8_outputs, float_outputs, strict=True):
        found = tensor.int8.dequantize(steps).reshape(len(steps), -1)
        exact = exact.reshape(found.shape)
        if logits and tensor is graph.outputs[0]:
            errors.append(np.abs(_probabilities(found) - _probabilities(exact)))
        else:
            errors.append(np.abs(found - exact) / _ranges(tensor, exact))
        if tensor.size > 1:
            same_choice.append(found.argmax(axis=1) == exact.argmax(axis=1))
    by_frame = np.hstack(errors).max(axis=1)
    return FloatError(
        frames=len(by_frame),
        mean=float(np.max([error.mean() for error in errors])),
        percentile_99=float(np.quantile(by_frame, 0.99, method="inverted_cdf")),
        worst=float(by_frame.max()),
        agreement=float(np.all(same_choice, axis=0).mean()) if same_choice else None,
    )


def drowned_output(
    graph: Graph, int8_outputs: Sequence[Array], float_outputs: Sequence[Array]
) -> str | None:
    """One whose changes are lost in steps that an offset, or a larger value beside it, made coarse.

    An output that hardly changes anyway passes if its error is small in itself.
    """
    for tensor, steps, exact in zip(graph.outputs, int8_outputs, float_outputs, strict=True):
        values = exact.reshape(-1, tensor.size if tensor.size <= SEPARATE_VALUES else 1)
        errors = np.abs(tensor.int8.dequantize(steps).reshape(values.shape) - values).mean(axis=0)
        lost = errors > np.maximum(DROWNING_SHARE * values.std(axis=0), NOTICEABLE_ERROR)
        if lost.any():
            place = int(lost.argmax())
            return (
                f"value {place} of {tensor.name} varies by {values[:, place].std():.2g}, and int8 "
                f"is off by {errors[place]:.2g}"
            )
    return None


def layer_errors(exact: Graph, quantised: Graph, inputs: Sequence[Array]) -> dict[str, float]:
    """The RMS error that has built up at each layer, as a share of the layer's RMS."""
    steps = [t.int8.quantize(frames) for t, frames in zip(quantised.inputs, inputs, strict=True)]
    named = {(op.output.name, op.output.shape): op.output for op in quantised.operators}
    pairs = [(t, named[key]) for t in exact.tensors if (key := (t.name, t.shape)) in named]
    pairs += zip(exact.outputs, quantised.outputs, strict=True)
    noise, power = np.zeros((2, len(pairs)))
    for floats, integers in zip(exact.trace(inputs), quantised.trace(steps), strict=True):
        for index, (real, int8) in enumerate(pairs):
            found = int8.int8.dequantize(integers[int8]).reshape(floats[real].shape)
            noise[index] += np.square(found - floats[real]).sum()
            power[index] += np.square(floats[real]).sum()
    shares = np.sqrt(noise / np.where(power > 0, power, 1))
    return {tensor.name: float(share) for (tensor, _), share in zip(pairs, shares, strict=True)}


def _ranges(tensor: Tensor, exact: Array) -> Array:
    """For each frame, what most frames span: one outlier must not hide the others' errors.

    A frame beyond that is judged by its own peak, so that, clipped, it counts as one wrong frame.
    """
    if tensor.quantization == Logistic.OUTPUT:  # a probability, however rarely it is high
        return np.ones((len(exact), 1))
    peaks = np.abs(exact).max(axis=1, keepdims=True)
    usual = 2 * float(np.quantile(peaks, USUAL_SHARE))
    ranges: Array = np.maximum(peaks, usual or tensor.int8.scale * (INT8_MAX - INT8_MIN))
    return ranges


def _probabilities(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares: Array = powers / powers.sum(axis=1, keepdims=True)
    return shares
