"""Predicting with a model's PyTorch weights, before any quantisation."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from truegain.classifier import Classifier, Manifest
from truegain.core.contract import Row
from truegain.core.runtime.openmp import passive_waiting
from truegain.trainer.data.tokens import Tokens
from truegain.trainer.folder.files import is_linear, model_errors
from truegain.trainer.folder.record import Training
from truegain.trainer.folder.seen import Seen
from truegain.trainer.model.devices import best_device, for_inference
from truegain.trainer.model.hardware import Hardware
from truegain.trainer.model.linear import LinearHead
from truegain.trainer.model.network import Network
from truegain.trainer.model.pretrained import load_trained
from truegain.trainer.predictions.answers import model_name, with_answers


@model_errors()
@passive_waiting()
def predict_with_weights(model: Path, rows: Sequence[Row]) -> list[Row]:
    """The rows with the fields that `predict` adds, computed in float32.

    Args:
        model: A folder that `train` wrote. It needs no export.
        rows: The rows to label.
    """
    model = Path(model)
    return marked_predictions(torch_classifier(model), rows, Seen.read(model), Training.read(model))


def marked_predictions(
    classifier: Classifier, rows: Sequence[Row], seen: Seen | None, run: Training | None
) -> list[Row]:
    """The rows with their answers, and with what the model has seen of each."""
    rows = with_answers(rows, classifier.manifest, classifier.logits(row.text for row in rows))
    rows = [row.replace(predicted_by=model_name(run.fingerprint) if run else None) for row in rows]
    # The paper's protocol turns the guards off in order to show what a leaky split scores.
    if seen is None or (run and run.settings.unguarded):
        return rows
    return [
        row.replace(model_split=split, synthetic_check=seen.synthetic_check)
        for row, split in zip(rows, seen.splits(rows), strict=True)
    ]


def torch_classifier(model: Path) -> Classifier:
    """A `Classifier` that runs the folder's PyTorch weights in place of its export."""
    if is_linear(model):
        head = LinearHead.load(model)
        return Classifier(Manifest.read(model), head.vocabulary.windows, head)
    weights, windows = load_trained(model)
    network = Network(for_inference(weights), Hardware(best_device()))
    return Classifier(Manifest.read(model), windows, _TorchRuntime(network))


@dataclass(frozen=True)
class _TorchRuntime:
    network: Network

    def logits(self, windows: Sequence[list[int]]) -> NDArray[np.float32]:
        return self.network.logits(Tokens.of_windows([[window] for window in windows]))
