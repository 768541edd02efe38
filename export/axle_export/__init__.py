"""From ONNX or TFLite, through one graph form, to an int8 `.tflite` and C."""

import os

# ONNX Runtime reports the models that it runs to its maker, unless told before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
