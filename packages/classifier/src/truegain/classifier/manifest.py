"""`truegain.json`: what a model folder says about itself, and the rule that turns logits into answers."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

MANIFEST = "truegain.json"
FORMAT = 1
REMEDY = "Copy the model folder again, or repeat the `trainer` command that wrote it."


class ModelError(Exception):
    """A model folder that cannot be used. The message gives the cause and the remedy."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name a file that cannot be read. tokenizers and onnxruntime raise nothing narrower than Exception."""
    try:
        yield
    except (ModelError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"{path} cannot be read ({cause:.200}). {REMEDY}") from error


@dataclass(frozen=True, slots=True)
class Prediction:
    """The answer for one text."""

    label: str | None
    """The chosen label. Of a multi-label model, the most probable of `labels`, or None if there is none."""
    labels: list[str]
    """Every label that applies, in the model's order. Of a single-label model, just `label`."""
    probabilities: dict[str, float]
    """Calibrated. The decision rule favours rare classes, so `label` need not have the highest."""


@dataclass(frozen=True)
class Manifest:
    """A model's labels and decision rule.

    Calibration and offsets are folded into the model's last layer, so its logits are decision scores
    and every runtime gives the same label: the highest wins or, with several labels, all above zero.
    Taking the offsets out again gives the calibrated probabilities.
    """

    labels: list[str]
    multi_label: bool
    offsets: list[float]
    max_length: int
    """The most tokens that the encoder reads at once, special tokens included."""

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        if not path.is_file():
            cause = f"has no {MANIFEST}" if folder.exists() else "does not exist"
            raise ModelError(
                f"{folder} {cause}. Give a whole folder from `trainer train` or `trainer export`."
            )
        with reading(path):
            fields = json.loads(path.read_text(encoding="utf-8-sig"))
            if fields.pop("format") <= FORMAT:
                manifest = cls(**fields)
                if not len(set(manifest.labels)) == len(manifest.labels) == len(manifest.offsets):
                    raise ValueError("each label needs a name of its own and one offset")
                if not (
                    all(isinstance(label, str) for label in manifest.labels)
                    and all(map(math.isfinite, manifest.offsets))
                    and isinstance(manifest.multi_label, bool)
                    and isinstance(manifest.max_length, int)
                ):
                    raise ValueError("a field has a value of the wrong kind")
                return manifest
        raise ModelError(f"{folder} was written by a newer truegain. Upgrade to open it.")

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)}, ensure_ascii=False, indent=2) + "\n"

    def probabilities(self, logits: NDArray[np.floating]) -> NDArray[np.float64]:
        """Calibrated probabilities, a row a text."""
        scores = logits.astype(np.float64) - np.array(self.offsets)
        total = np.logaddexp(0, scores) if self.multi_label else np.logaddexp.reduce(scores, axis=1)[:, None]
        result: NDArray[np.float64] = np.exp(scores - total)
        return result

    def decide(self, logits: NDArray[np.floating]) -> NDArray[np.bool_]:
        """Which labels each text gets, a row a text."""
        if self.multi_label:
            return logits > 0
        chosen: NDArray[np.bool_] = np.arange(len(self.labels)) == logits.argmax(axis=1)[:, None]
        return chosen

    def interpret(self, logits: NDArray[np.floating]) -> list[Prediction]:
        """The answers that decision scores stand for."""
        answers = []
        rows = zip(self.probabilities(logits), self.decide(logits), strict=True)
        for values, decisions in rows:
            probabilities = dict(zip(self.labels, values.tolist(), strict=True))
            labels = [self.labels[index] for index in decisions.nonzero()[0]]
            label = max(labels, key=probabilities.__getitem__, default=None)
            answers.append(Prediction(label, labels, probabilities))
        return answers
