"""Predicting with a model's PyTorch weights, before any quantisation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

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
    manifest = read_manifest(Path(model))
    return answered(rows, logits_of(Path(model), [row.text for row in rows]), manifest) if rows else []


def read_manifest(model: Path) -> Manifest:
    try:
        return Manifest.read(model)
    except ModelError as error:
        raise TruegainError(str(error)) from None


def logits_of(model: Path, texts: Sequence[str]) -> NDArray[np.floating]:
    """A row a text. A repeated text is computed once."""
    places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    tokens = Tokens.of(list(places), Windows.load(model, read_manifest(model).max_length))
    logits = Network(pretrained.load_model(str(model)), Hardware(best_device())).logits(tokens)
    return logits[[places[text] for text in texts]]


def answered(rows: Sequence[Row], logits: NDArray[np.floating], manifest: Manifest) -> list[Row]:
    """The rows with the `prediction` and `probabilities` that these decision scores give."""
    done = []
    for row, values, chosen in zip(
        rows, manifest.probabilities(logits), manifest.decide(logits), strict=True
    ):
        labels = [manifest.labels[index] for index in chosen.nonzero()[0]]
        probabilities = dict(zip(manifest.labels, values.tolist(), strict=True))
        done.append(
            row.replace(prediction=labels if manifest.multi_label else labels[0], probabilities=probabilities)
        )
    return done
