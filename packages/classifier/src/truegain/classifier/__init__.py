"""Run a truegain model with onnxruntime, without torch."""

from truegain.classifier.manifest import Manifest, ModelError, Prediction
from truegain.classifier.model import Classifier

__all__ = ["Classifier", "Manifest", "ModelError", "Prediction"]
