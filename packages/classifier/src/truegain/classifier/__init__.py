"""Run a truegain model with onnxruntime, without torch."""
