"""The PyTorch model: loading it, running it on a device, and its decision rule."""
