"""Predicting with a model's PyTorch weights, before any quantisation."""

from collections.abc import Callable, Sequence
from functools import partial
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
    return answered(rows, partial(logits_of, Path(model)), manifest) if rows else []


def read_manifest(model: Path) -> Manifest:
    try:
        return Manifest.read(model)
    except ModelError as error:
        raise TruegainError(str(error)) from None


def logits_of(model: Path, texts: Sequence[str]) -> NDArray[np.floating]:
    """A row a text."""
    tokens = Tokens.of(texts, Windows.load(model, read_manifest(model).max_length))
    return Network(pretrained.load_model(str(model)), Hardware(best_device())).logits(tokens)


def answered(
    rows: Sequence[Row], decision_scores: Callable[[Sequence[str]], NDArray[np.floating]], manifest: Manifest
) -> list[Row]:
    """The rows with the `prediction` and `probabilities` of these scores. A repeated text is scored once."""
    texts = list(dict.fromkeys(row.text for row in rows))
    scores, answers = decision_scores(texts), {}
    for text, values, chosen in zip(
        texts, manifest.probabilities(scores), manifest.decide(scores), strict=True
    ):
        labels = [manifest.labels[index] for index in chosen.nonzero()[0]]
        answers[text] = {
            "prediction": labels if manifest.multi_label else labels[0],
            "probabilities": dict(zip(manifest.labels, values.tolist(), strict=True)),
        }
    return [row.replace(**answers[row.text]) for row in rows]
