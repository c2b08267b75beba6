"""Train a text classifier and export it to ONNX."""
