"""How coded rows came to be coded: drawn at random, drawn with known chances, or picked on purpose."""

import math
from collections.abc import Sequence

import numpy as np

from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.core.scores import Floats

AUDIT = "Have a random sample of the corpus coded: `corpus pick --for audit` draws one."


def field(row: Row, name: str) -> object:
    """A row's value, be the field one of the contract or a further one. An empty cell is None."""
    value = vars(row).get(name, (row.model_extra or {}).get(name))
    return None if value == "" else value


def picked_on_purpose(row: Row) -> bool:
    """Whether a model's answer decided that the row was coded, so that it is no sample of anything."""
    return _picked(row) in ("rare", "doubt")


def drawn_at_random(row: Row) -> bool:
    """Whether the row itself says that it belongs to a random sample."""
    weighted = field(row, "sampling_weight") is not None
    return _picked(row) in ("random", "audit") or (weighted and not picked_on_purpose(row))


def out_of_fold(row: Row) -> bool:
    """Whether the row was predicted by the one model of a cross-validation that did not learn it."""
    return row.model_split == "test" and field(row, "fold") is not None


def sampling_weights(rows: Sequence[Row], name: str) -> Floats:
    """How many rows each row stands for, scaled to a mean of 1.

    Rows without a weight are a second sample. Each counts as much as an effective row of the weighted one.
    """
    weights = np.array([_weight(row, name) for row in rows])
    given = weights[weights > 0] / (largest := weights.max() or 1)
    weights = np.where(weights > 0, weights / largest, (given**2).sum() / given.sum() if len(given) else 1)
    scaled: Floats = weights / weights.mean()
    return scaled


def _picked(row: Row) -> str:
    return str(field(row, "picked")).strip().casefold()


def _weight(row: Row, name: str) -> float:
    """The row's sampling weight, or 0 if it needs none."""
    cell = field(row, "sampling_weight")
    if cell is None and _picked(row) != "audit":
        return 0.0
    try:
        weight = float(str(cell).replace(",", "."))
    except ValueError:
        weight = math.nan
    if not 0 < weight < math.inf:
        problem = "no sampling_weight" if cell is None else f'the sampling_weight "{cell!s:.40}"'
        raise TruegainError(
            f'{name}: the row "{row.id}" has {problem}. It needs a number above 0: '
            "one divided by the row's chance of being drawn."
        )
    return weight
