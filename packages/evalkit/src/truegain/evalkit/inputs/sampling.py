"""How coded rows came to be coded: drawn at random, drawn with known chances, or picked on purpose."""

from collections.abc import Sequence

import numpy as np

from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.core.scores import Floats

AUDIT = "Have a random sample of the corpus coded: `corpus pick --for audit` draws one."


def drawn_at_random(row: Row) -> bool:
    """Whether the row itself says that it belongs to a random sample."""
    # A study weights its folds' rows to make up for those that no fold tests, however they were chosen.
    return not row.purposive and bool(row.picked or (row.sampling_weight and not out_of_fold(row)))


def audits_its_model(row: Row) -> bool:
    """Whether the row was drawn from this very model's answers, which therefore cannot know its coding."""
    return row.picked == "audit" and row.picked_from is not None and row.picked_from == row.predicted_by


def out_of_fold(row: Row) -> bool:
    """Whether the row was predicted by the one model of a cross-validation that did not learn it."""
    return row.model_split == "test" and getattr(row, "fold", None) not in (None, "")


def sampling_weights(rows: Sequence[Row], name: str) -> Floats:
    """How many rows each row stands for, scaled to a mean of 1.

    Rows without a weight are a second sample. Each counts as much as an effective row of the weighted one.
    """
    if lacking := next((row for row in rows if row.picked == "audit" and not row.sampling_weight), None):
        raise TruegainError(
            f'{name}: the audit row "{lacking.id}" has no sampling_weight. Keep the one that '
            "`corpus pick` wrote: one divided by the row's chance of being drawn."
        )
    weights = np.array([row.sampling_weight or 0.0 for row in rows])
    given = weights[weights > 0] / (largest := weights.max() or 1)
    weights = np.where(weights > 0, weights / largest, (given**2).sum() / given.sum() if len(given) else 1)
    scaled: Floats = weights / weights.mean()
    return scaled
