"""Train a text classifier, export it to ONNX, and predict with it."""

import lazy_loader

# It sets OpenMP's wait policy, which must happen before any module here imports torch.
import truegain.core  # noqa: F401

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
