"""Run a truegain model with onnxruntime, without torch."""

from truegain.classifier.manifest import Manifest, ModelError
from truegain.classifier.model import Classifier, Prediction

__all__ = ["Classifier", "Manifest", "ModelError", "Prediction"]
