"""Float ONNX models: running them, and reading them into the graph."""
