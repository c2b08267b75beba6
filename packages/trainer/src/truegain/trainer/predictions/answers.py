"""A classifier's answers as the fields of a row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truegain.classifier import Manifest
from truegain.core.contract import Row


def model_name(fingerprint: str) -> str:
    """What `predicted_by` calls a model of ours. A folder's name would change when it is copied."""
    return f"truegain-{fingerprint[:8]}"


def answer_fields(manifest: Manifest, logits: NDArray[np.floating]) -> list[dict[str, Any]]:
    """The `prediction` and `probabilities` that each row of `logits` stands for."""
    return [
        {"prediction": one.labels if manifest.multi_label else one.label, "probabilities": one.probabilities}
        for one in manifest.interpret(logits)
    ]


def with_answers(rows: Sequence[Row], manifest: Manifest, logits: NDArray[np.floating]) -> list[Row]:
    return [row.replace(**fields) for row, fields in zip(rows, answer_fields(manifest, logits), strict=True)]
