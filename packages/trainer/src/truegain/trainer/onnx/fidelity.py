"""How closely an exported graph follows the model that it was made from."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truegain.classifier import Manifest

MIN_AGREEMENT = 0.98
MAX_DRIFT = 0.01


def agreement(ours: NDArray[np.bool_], theirs: NDArray[np.bool_]) -> float:
    """Of the labels that either model gives, the share that the other gives too (Dice's coefficient).

    With one label a text, that is the share of texts with the same label.
    """
    given = ours.sum() + theirs.sum()
    return float(2 * (ours & theirs).sum() / given) if given else 1.0


@dataclass(frozen=True)
class Fidelity:
    agreement: float
    drift: float
    """The mean, over texts, of the largest change in any of a text's probabilities."""

    @classmethod
    def of(
        cls, manifest: Manifest, logits: NDArray[np.floating], reference: NDArray[np.floating]
    ) -> "Fidelity":
        change = np.abs(manifest.probabilities(logits) - manifest.probabilities(reference))
        same = agreement(manifest.decide(logits), manifest.decide(reference))
        return cls(same, float(change.max(axis=1).mean()))

    @property
    def acceptable(self) -> bool:
        return self.agreement >= MIN_AGREEMENT and self.drift <= MAX_DRIFT

    def __str__(self) -> str:
        return (
            f"{self.agreement:.1%} of labels agree with PyTorch's and probabilities drift by {self.drift:.4f}"
        )


@dataclass(frozen=True)
class Export:
    """What was written, and how it compared with PyTorch on validation rows."""

    folder: Path
    form: str
    """ "int8", "mostly int8", "float16 weights" or "float32", from the fastest to the most exact."""
    fidelity: Fidelity
    checked: int
    """How many texts, or windows of long ones, were compared."""
    size: int
    """The bytes of all that the runtime needs."""
    rejected: dict[str, Fidelity]
    """The faster forms that failed the check."""

    @property
    def summary(self) -> str:
        return (
            f"Exported to {self.folder} as {self.form} ({self.size / 1e6:,.1f} MB). "
            f"On {self.checked:,} validation texts, {self.fidelity}."
        )

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        return {"folder": str(fields.pop("folder")), **fields.pop("fidelity"), **fields}
