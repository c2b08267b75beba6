"""How well probabilities match the frequencies of the classes."""

import numpy as np

from truegain.core.gold import GoldMatrix
from truegain.core.scores import Floats, ratio
from truegain.evalkit.results import OVERALL, ByClass, Estimate
from truegain.evalkit.stats.bootstrap import ALPHA, Bootstrap, estimate, one_per_row

_BINS = 10


def calibration_scores(
    gold: GoldMatrix, probabilities: Floats, bootstrap: Bootstrap, *, multi_label: bool
) -> dict[str, ByClass]:
    """The Brier score (1950) and the expected calibration error in ten bins of equal width. 0 is best.

    With one label a row, the overall Brier score is the sum over classes (0 to 2; halved for two classes,
    as is usual) and the error is that of the most probable class. With several, both are means over classes.
    """
    classes = probabilities.shape[1]
    weight, every = gold.weight[:, None], np.arange(len(probabilities))
    squared = gold.positive * (1 - probabilities) ** 2 + gold.negative * probabilities**2
    top = probabilities.argmax(axis=1)
    claimed = np.column_stack([probabilities, probabilities[every, top]])
    gap = weight * claimed - np.column_stack([gold.positive, gold.positive[every, top]])
    bins = np.linspace(0, 1, _BINS + 1)[1:-1].searchsorted(claimed)
    by_bin = (one_per_row(bins[:, k], gap[:, k], _BINS) for k in range(classes + 1))
    total, squares, *sums = bootstrap.sums([weight, squared, *by_bin])
    brier, (*gaps, top_gaps) = ratio(squares, total), [ratio(part, total) for part in sums]

    scores, errors = dict(enumerate(map(estimate, brier.T))), dict(enumerate(map(_error, gaps)))
    averaged = multi_label or classes == 2
    scores[OVERALL] = estimate(brier.mean(axis=1) if averaged else brier.sum(axis=1), (0.0, classes))
    errors[OVERALL] = _error(np.hstack(gaps) / classes if multi_label else top_gaps)
    return {"brier": scores, "calibration_error": errors}


def _error(gaps: Floats) -> Estimate:
    # Noise only ever adds to a sum of absolute gaps, so a percentile interval would never reach 0.
    value, noise = float(np.abs(gaps[0]).sum()), gaps[1:] - gaps[0]
    below = float(np.quantile(np.abs(noise).sum(axis=1), 1 - ALPHA / 2))
    above = float(np.quantile(noise @ np.sign(gaps[0]), 1 - ALPHA / 2))
    return Estimate(value, (max(value - below, 0.0), min(value + max(above, 0.0), 1.0)))
