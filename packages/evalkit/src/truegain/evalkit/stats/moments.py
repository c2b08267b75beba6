"""Intervals and p-values from a mean, a variance and a third moment.

The count of a rare class is far from normal. A gamma distribution with the same three moments (Pearson's
type III) follows it closely, and becomes the normal distribution as the count grows.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from truegain.core.scores import Floats, Ints, ratio
from truegain.evalkit.stats.bootstrap import ALPHA

# The gamma functions have no shape for a skewness of 0, and beyond 3 their tails lie inside the normal's.
_SKEWNESS = 1e-3, 3.0


@dataclass(frozen=True)
class Moments:
    """Arrays of one shape, with a distribution in each cell."""

    mean: Floats
    variance: Floats
    third: Floats

    def interval(self, alpha: float = ALPHA) -> tuple[Floats, Floats]:
        """The ends that leave out `alpha`, half on each side."""
        shape = 4 / np.abs(self._skewness).clip(*_SKEWNESS) ** 2
        scale = np.copysign(np.sqrt(self.variance / shape), self.third)
        one, other = (
            self.mean + scale * (special.gammaincinv(shape, level) - shape)
            for level in (alpha / 2, 1 - alpha / 2)
        )
        return np.minimum(one, other), np.maximum(one, other)

    def p_value(self, observed: Floats) -> Floats:
        """Two-sided, for a sum over rows. The correction for continuity is half of a typical row's step."""
        gap = observed - self.mean
        gap = np.sign(gap) * np.maximum(np.abs(gap) - np.abs(ratio(self.third, self.variance)) / 2, 0)
        shape = 4 / np.maximum(np.abs(self._skewness), _SKEWNESS[0]) ** 2
        along = ratio(gap, np.copysign(np.sqrt(self.variance), self.third))
        long_tail = special.gammaincc(shape, shape + np.abs(along) * np.sqrt(shape))
        # The gamma's short tail ends abruptly, which a sum of unlike rows does not.
        tail = np.where(along > 0, long_tail, 0)
        p_value: Floats = np.minimum(2 * np.maximum(tail, special.ndtr(-np.abs(along))), 1)
        return p_value

    @property
    def _skewness(self) -> Floats:
        return ratio(self.third, self.variance**1.5)


def sum_by(index: Ints, values: Floats, size: int = 0) -> Floats:
    """The sum of the rows of `values` for each number in `index`, and for at least `size` numbers."""
    shape = max(size, index.max(initial=-1) + 1), len(index)
    sums: Floats = sparse.csc_array((np.ones(len(index)), index, np.arange(len(index) + 1)), shape) @ values
    return sums


def crossed(outer: Ints, inner: Ints) -> tuple[Ints, Ints]:
    """A number for each row's pair of values, and the `outer` value of each such number."""
    width = inner.max(initial=0) + 1
    pairs, numbers = np.unique(outer * width + inner, return_inverse=True)
    return numbers, pairs // width
