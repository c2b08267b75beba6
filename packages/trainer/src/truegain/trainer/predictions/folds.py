"""The models of a cross-validation, which answer together (cross-prediction: Zrnic and Candès 2024)."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from truegain.classifier import Classifier, Manifest
from truegain.classifier.manifest import reading
from truegain.core.errors import TruegainError
from truegain.core.predictions.mean import mean_name
from truegain.core.storage.files import write_json
from truegain.trainer.folder.files import has_weights
from truegain.trainer.folder.record import Training
from truegain.trainer.folder.seen import Seen
from truegain.trainer.predictions.answers import model_name

_LIST = "folds.json"
_FORMAT = 1
# Keeps the logit of a certain answer finite.
_LEAST = 1e-12


def write_folds(out: Path, models: Sequence[Path]) -> list[str]:
    """Make `out` a folder with which `predict` gives the mean of these models. Returns each one's name.

    Args:
        out: The folder. It refers to the models by relative paths, and holds no copy of them.
        models: Folders that `train` wrote, with the same classes. They need no export.
    """
    names = list(map(_name, models))
    if lacking := [model for model, name in zip(models, names, strict=True) if not name]:
        raise TruegainError(f"{lacking[0]} has no weights. Give a folder that `trainer train` wrote.")
    paths = [Path(os.path.relpath(model.resolve(), out.resolve())).as_posix() for model in models]
    write_json(out / _LIST, {"format": _FORMAT, "models": dict(zip(paths, names, strict=True))})
    return names


@dataclass(frozen=True)
class Folds:
    models: list[Path]
    name: str

    @classmethod
    def read(cls, folder: Path) -> "Folds | None":
        """None for a folder of another kind."""
        if not (folder / _LIST).is_file():
            return None
        with reading(folder / _LIST):
            saved = json.loads((folder / _LIST).read_bytes())
            if saved["format"] > _FORMAT:
                raise ValueError("it was written by a newer truegain")
            named = {(folder / path).resolve(): name for path, name in saved["models"].items()}
        for model, name in named.items():
            if _name(model) != name:
                raise TruegainError(
                    f"{folder} needs the model {model}, which is missing or has changed. "
                    "Keep the study's folder whole, or run the study again."
                )
        return cls(list(named), mean_name(named.values()))

    @property
    def seen(self) -> Seen:
        """All that any of the models met."""
        return reduce(Seen.after, filter(None, map(Seen.read, self.models)))


class MeanClassifier:
    """Its probabilities are the mean of the models', and it decides by the mean of their offsets."""

    def __init__(self, models: Sequence[Classifier]) -> None:
        offsets = np.mean([model.manifest.offsets for model in models], axis=0)
        self.manifest: Manifest = replace(models[0].manifest, offsets=offsets.tolist())
        self._models = models

    def logits(self, texts: Sequence[str]) -> NDArray[np.floating]:
        each = [model.manifest.probabilities(model.logits(texts)) for model in self._models]
        mean = np.mean(each, axis=0).clip(_LEAST, 1 - _LEAST)
        scores: NDArray[np.floating] = np.log(mean / (1 - mean) if self.manifest.multi_label else mean)
        scores += self.manifest.offsets
        return scores


def _name(model: Path) -> str:
    run = Training.read(model) if has_weights(model) else None
    return model_name(run.fingerprint) if run else ""
