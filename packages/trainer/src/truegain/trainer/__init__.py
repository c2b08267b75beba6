"""Train a text classifier, export it to ONNX, and predict with it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
