"""Shares of groups with few gold rows, with strength borrowed from the other groups.

A line through the other groups gives a group's share from the model's mean output there. The group's own
estimate and the line's are averaged, each by its precision (Fay and Herriot 1979). The line's precision
depends on how far groups stray from it, and is taken to be low until enough groups show otherwise.

Fay and Herriot's interval holds only on average over groups, and nearly always misses an unusual one. Pratt's
(1961) holds for each: it is the group's own 90% interval, stretched to take in the line. A true share that
lies above the line can be missed only by the upper end, and one below it only by the lower.
"""

import numpy as np
from scipy import special

from truegain.core.scores import Floats, ratio
from truegain.evalkit.stats.bootstrap import ALPHA
from truegain.evalkit.stats.ppi import Direct
from truegain.evalkit.stats.samples import Outputs

ENOUGH = 50
"""A group with this many gold rows rests on them alone, and borrowing fills a smaller one up to no more."""

# The variance of groups about the line, as a part of p·(1 − p). The prior is flat in its square root.
_ROOTS = np.geomspace(0.02, 1, 16)
# Some groups stray much further than a normal distribution allows. Student's t with 4 degrees of freedom
# has twice its variance.
_HEAVY_TAILS = 2


def borrow(direct: Direct, corpus: Outputs, gold_rows: Floats) -> tuple[Floats, Floats, Floats]:
    """Each group's shares and the ends of their intervals, given a column of its `gold_rows`."""
    low, high = direct.spread.interval()
    if len(corpus.rows) == 1 or gold_rows.min() >= ENOUGH:
        return direct.estimate, low, high
    expected, variance = _line(direct, corpus.each.mean)
    noise = expected * (1 - expected) * direct.unexplained
    # However alike the other groups are, this one may differ, and by chance too if it is small itself.
    variance = np.maximum(variance, noise / ENOUGH) + noise / corpus.rows
    lent = np.minimum(noise / variance, np.maximum(ENOUGH - gold_rows, 0))
    own, (lower, upper) = ratio(direct.rows, direct.rows + lent), direct.spread.interval(2 * ALPHA)
    return (
        own * direct.estimate + (1 - own) * expected,
        np.where(gold_rows < ENOUGH, np.minimum(lower, expected), low),
        np.where(gold_rows < ENOUGH, np.maximum(upper, expected), high),
    )


def _line(direct: Direct, output: Floats) -> tuple[Floats, Floats]:
    """The share that the other groups lead one to expect in each group, and the variance about it."""
    rows, total = direct.rows, direct.rows.sum(axis=0)
    least = 0.5 / (total + 1)
    share = ratio((rows * direct.estimate).sum(axis=0), total).clip(least, 1 - least)
    usual = ratio((rows * output).sum(axis=0), total)
    x, y = output - usual, direct.estimate - share
    # Before the groups are seen, the slope is 1, give or take 1.
    binomial = share * (1 - share)
    y = y - x
    fits, evidence = [], []
    for root in _ROOTS:
        precision = rows / (binomial * (direct.unexplained + rows * root**2))
        terms = precision * np.array([np.ones_like(x), x, x * x, y, x * y, y * y])
        sums = terms.sum(axis=1, keepdims=True)
        sums[[0, 2]] += 1
        level, slope, determinant = _solve(sums)
        misfit = sums[5] - level * sums[3] - slope * sums[4]
        scales = np.log(precision, out=np.zeros_like(x), where=rows > 0).sum(axis=0)
        evidence.append(np.log(root) + (scales - np.log(determinant) - misfit) / 2)
        others = sums - terms
        level, slope, determinant = _solve(others)
        unsure = (others[2] - 2 * x * others[1] + x * x * others[0]) / determinant
        fits.append([share + level + (1 + slope) * x, unsure])
    belief = special.softmax(evidence, axis=0)
    expected, unsure = (belief[:, None] * np.array(fits)).sum(axis=0)
    # A line can pass below 0, where a share would seem to be known for sure.
    expected = expected.clip(share / 4, 1 - (1 - share) / 4)
    straying = _HEAVY_TAILS * (belief * _ROOTS[:, None, None] ** 2).sum(axis=0)
    return expected, np.minimum(straying * np.maximum(binomial, expected * (1 - expected)) + unsure, 0.25)


def _solve(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """The level and slope of a weighted least-squares line, and the determinant of its normal equations."""
    n, x, xx, y, xy, _ = sums
    determinant = n * xx - x * x
    return (xx * y - x * xy) / determinant, (n * xy - x * y) / determinant, determinant
