"""A teacher: a trained model whose answers another model learns."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from truegain.classifier import Classifier, Manifest
from truegain.classifier.model import chunked
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.runtime.console import progress
from truegain.core.storage.files import atomic_path
from truegain.core.storage.fingerprints import array_fingerprint
from truegain.trainer.folder.files import model_fingerprint
from truegain.trainer.folder.record import Training
from truegain.trainer.folder.seen import Seen
from truegain.trainer.model.weights import torch_classifier


def require_teacher(model: Path, corpus: Corpus, *, multi_label: bool) -> None:
    """Refuse a teacher of other classes, or one that could pass the split corpus's held-out rows on."""
    manifest, seen = Manifest.read(model), Seen.read(model)
    if (manifest.labels, manifest.multi_label) != (corpus.label_set.names, multi_label):
        raise TruegainError(
            f"The teacher {model} has other labels ({', '.join(manifest.labels)}) than {corpus.name}. "
            "Give the corpus that it was trained on, and its label set with --labels."
        )
    held_out = [row for row in corpus.human if row.split != "train" and row.labelled]
    for row, split in zip(held_out, seen.splits(held_out) if seen else (), strict=False):
        if split == "train" or (split == "validation" and row.split == "test"):
            remedy = "Give the corpus with the split that it had then, or train the teacher again."
            if (run := Training.read(model)) and run.settings.refit:
                remedy = "It was refitted on every coded row. Give one that was trained without --refit."
            raise TruegainError(
                f'The teacher {model} has learned from the {row.split} row "{row.id}" of {corpus.name}. '
                + remedy
            )


def teacher_logits(model: Path, texts: Sequence[str], cache: Path, *, exported: bool) -> NDArray[np.floating]:
    """The logits of a model's export, or of its weights. They are kept in `cache` for a resumed run."""
    teacher = Classifier.load(model) if exported else torch_classifier(model)
    name, parts = model_fingerprint(model, exported=exported), []
    with progress("Asking the teacher", len(texts)) as advance:
        for chunk in chunked(texts, len):
            path = cache / f"{array_fingerprint([1, [name, chunk]])}.npy"
            if not path.exists():
                with atomic_path(path) as partial:
                    np.save(partial, teacher.logits(chunk))
            parts.append(np.load(path))
            advance(len(chunk))
    return np.concatenate(parts)
