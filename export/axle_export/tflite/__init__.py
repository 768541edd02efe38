"""Int8 `.tflite` files, to and from the graph."""
