"""Rebuild float graphs with TensorFlow's operations, and convert them to full int8.

    convert.py JOB...

It runs in TensorFlow's environment. A job is a pickle of a graph and its calibration inputs, from
`against_converter.py`. The `.tflite` is written beside it.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

from axle_export.graph import Activation, Graph, Operator
from axle_export.operators.convolution import Convolution

FUNCTIONS = {
    "Abs": tf.abs,
    "Add": tf.add,
    "Logistic": tf.sigmoid,
    "Maximum": tf.maximum,
    "Minimum": tf.minimum,
    "Multiply": tf.multiply,
    "Relu": tf.nn.relu,
    "Subtract": tf.subtract,
}
ACTIVATIONS = {Activation.NONE: tf.identity, Activation.RELU: tf.nn.relu}


def convolve(op: Convolution, values: tf.Tensor) -> tf.Tensor:
    axes = op.height, op.width
    same = all(axis == axis.padded_same() for axis in axes)
    if not same:
        values = tf.pad(values, [(0, 0), *((axis.before, axis.after) for axis in axes), (0, 0)])
    return tf.nn.conv2d(
        values,
        op.weights.transpose(1, 2, 3, 0),
        strides=[axis.stride for axis in axes],
        padding="SAME" if same else "VALID",
        dilations=[axis.dilation for axis in axes],
    )


def compute(op: Operator, *operands: tf.Tensor) -> tf.Tensor:
    match op.kind:
        case "Convolution":
            return tf.nn.bias_add(convolve(op, *operands), op.bias)
        case "Dense":
            return tf.nn.bias_add(tf.matmul(*operands, op.weights[:, 0, 0].T), op.bias)
        case "Mean":
            return tf.reduce_mean(*operands, axis=(1, 2), keepdims=len(op.output.shape) == 4)
        case "Reshape":
            return tf.reshape(*operands, op.output.shape)
    return FUNCTIONS[op.kind](*operands)


def convert(graph: Graph, calibration: np.ndarray) -> bytes:
    (source,) = graph.inputs

    @tf.function(input_signature=[tf.TensorSpec(source.shape)], autograph=False)
    def network(frame: tf.Tensor) -> list[tf.Tensor]:
        values = {t: tf.constant(t.data, tf.float32) for t in graph.tensors if t.data is not None}
        values[source] = frame
        for op in graph.operators:
            result = compute(op, *(values[tensor] for tensor in op.inputs))
            values[op.output] = ACTIVATIONS[getattr(op, "activation", Activation.NONE)](result)
        return [values[tensor] for tensor in graph.outputs]

    # A slip in the rebuilding would count as the converter's error.
    frames = calibration.reshape(-1, *source.shape)
    for theirs, ours in zip(network(frames[-1]), graph.run([frames[-1]]), strict=True):
        np.testing.assert_allclose(theirs, ours[0], atol=1e-4 * np.abs(ours).max())

    converter = tf.lite.TFLiteConverter.from_concrete_functions([network.get_concrete_function()])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([frame] for frame in frames)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return converter.convert()


if __name__ == "__main__":
    for job in map(Path, sys.argv[1:]):
        job.with_suffix(".tflite").write_bytes(convert(*pickle.loads(job.read_bytes())))
