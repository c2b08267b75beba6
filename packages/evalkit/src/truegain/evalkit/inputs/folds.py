"""The folds of a cross-validation, as the rows of its pooled predictions name them."""

from collections.abc import Sequence

from truegain.core.contract import Row
from truegain.core.scores import Ints, numbered
from truegain.evalkit.inputs.sampling import out_of_fold


def folds_of(rows: Sequence[Row]) -> Ints | None:
    """Each row's fold, numbered in order of appearance. None unless each of several has a model of its own.

    A corpus may bring a column `fold`, which the predictions of a single model then keep.
    """
    if not all(map(out_of_fold, rows)):
        return None
    named = [(str(getattr(row, "fold", "")), row.predicted_by) for row in rows]
    models = [model for _, model in set(named) if model]
    folds = numbered(fold for fold, _ in named)
    return folds if folds.any() and len(set(models)) == len(models) else None
