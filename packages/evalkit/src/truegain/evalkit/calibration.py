"""Whether probabilities can be taken at their word."""

from dataclasses import dataclass

import numpy as np

from truegain.core.scores import Floats, ratio
from truegain.evalkit.bootstrap import ALPHA, Bootstrap, estimate
from truegain.evalkit.gold import Gold
from truegain.evalkit.ranking import one_per_row
from truegain.evalkit.results import Estimate

_BINS = 10


@dataclass(frozen=True)
class Calibration:
    """Both are errors: 0 is best.

    `brier` is the mean squared difference between probability and outcome (Brier 1950). `error` is the
    expected calibration error: the mean gap between probability and frequency in ten bins of equal width.
    """

    brier: Estimate
    error: Estimate


def calibration(
    gold: Gold, probabilities: Floats, bootstrap: Bootstrap
) -> tuple[Calibration, list[Calibration]]:
    """The calibration of the whole, and of each class against the rest.

    With one label a row, the whole's Brier score is the sum over classes (0 to 2; halved for two classes,
    as is usual) and its error is that of the most probable class. With several, both are means over classes.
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
    brier, gaps = ratio(squares, total), [ratio(part, total) for part in sums]

    each = [Calibration(estimate(brier[:, k]), _error(gaps[k])) for k in range(classes)]
    if gold.kind == "multi":
        return Calibration(estimate(brier.mean(axis=1)), _error(np.hstack(gaps[:-1]) / classes)), each
    summed = brier.sum(axis=1) / (2 if classes == 2 else 1)
    return Calibration(estimate(summed, (0.0, classes)), _error(gaps[-1])), each


def _error(gaps: Floats) -> Estimate:
    # Noise only ever adds to a sum of absolute gaps, so a percentile interval would never reach 0.
    value, noise = float(np.abs(gaps[0]).sum()), gaps[1:] - gaps[0]
    below = float(np.quantile(np.abs(noise).sum(axis=1), 1 - ALPHA / 2))
    above = float(np.quantile(noise @ np.sign(gaps[0]), 1 - ALPHA / 2))
    return Estimate(value, (max(value - below, 0.0), min(value + max(above, 0.0), 1.0)))
