"""Predicting with a model's PyTorch weights, before any quantisation."""

from collections.abc import Sequence
from pathlib import Path

from truegain.classifier import Manifest, ModelError
from truegain.classifier.windows import Windows
from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.trainer import pretrained
from truegain.trainer.hardware import Hardware, best_device
from truegain.trainer.network import Network
from truegain.trainer.tokens import Tokens


def predict_with_weights(model: Path, rows: Sequence[Row]) -> list[Row]:
    """The rows with `prediction` and `probabilities`, computed in float32. It needs no export."""
    try:
        manifest = Manifest.read(Path(model))
    except ModelError as error:
        raise TruegainError(str(error)) from None
    if not rows:
        return []
    tokens = Tokens.of([row.text for row in rows], Windows.load(Path(model), manifest.max_length))
    logits = Network(pretrained.load_model(str(model)), Hardware(best_device())).logits(tokens)
    answered = []
    for row, values, chosen in zip(
        rows, manifest.probabilities(logits), manifest.decide(logits), strict=True
    ):
        labels = [manifest.labels[index] for index in chosen.nonzero()[0]]
        probabilities = dict(zip(manifest.labels, values.tolist(), strict=True))
        answered.append(
            row.replace(prediction=labels if manifest.multi_label else labels[0], probabilities=probabilities)
        )
    return answered
