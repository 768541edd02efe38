"""From ONNX or TFLite, through one graph form, to an int8 `.tflite` and C."""
