"""Predicting with a model's PyTorch weights, before any quantisation."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truegain.classifier import Manifest
from truegain.classifier.manifest import MANIFEST, REMEDY
from truegain.classifier.windows import TOKENIZER, Windows
from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.core.openmp import passive_waiting
from truegain.trainer import pretrained
from truegain.trainer.deploy.folder import model_errors
from truegain.trainer.hardware import Hardware, best_device
from truegain.trainer.network import Network
from truegain.trainer.record import Training
from truegain.trainer.seen import Seen
from truegain.trainer.tokens import Tokens


def predict_with_weights(model: Path, rows: Sequence[Row]) -> list[Row]:
    """The rows with the fields that `predict` adds, computed in float32. It needs no export."""
    model = Path(model)
    manifest, seen, run = read_manifest(model), Seen.read(model), Training.read(model)
    rows = answered(rows, partial(logits_of, model), manifest) if rows else []
    # The paper's protocol turns the guards off in order to show what a leaky split scores.
    if seen is None or (run and run.settings.unguarded):
        return rows
    return [
        row.replace(model_split=split, synthetic_check=seen.synthetic_check)
        for row, split in zip(rows, seen.splits(rows), strict=True)
    ]


def read_manifest(model: Path) -> Manifest:
    with model_errors():
        return Manifest.read(model)


def load_trained(model: Path) -> tuple[Any, Windows]:
    """A model folder's classifier and tokenizer, once they are known to fit each other and the manifest."""
    manifest, classifier = read_manifest(model), pretrained.load_model(str(model))
    with model_errors():
        windows = Windows.load(model, manifest.max_length)
    config = classifier.config
    if config.num_labels != len(manifest.labels):
        odd = MANIFEST
    elif getattr(config, pretrained.VOCABULARY, windows.digest) != windows.digest:
        odd = TOKENIZER
    else:
        return classifier, windows
    raise TruegainError(f"{model / odd} belongs to another model than {pretrained.CONFIG} does. {REMEDY}")


@passive_waiting()
def logits_of(model: Path, texts: Sequence[str]) -> NDArray[np.floating]:
    """A row a text."""
    classifier, windows = load_trained(model)
    return Network(classifier, Hardware(best_device())).logits(Tokens.of(texts, windows))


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
