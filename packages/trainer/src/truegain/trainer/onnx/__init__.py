"""The ONNX graph: building it, quantising it, and checking it against PyTorch."""
