"""From what a classifier says about a set of rows to the true share of each class.

If each class gives the same mean output everywhere, a set's mean output is the mix of those that its
class shares make. Solving for the shares is adjusted classify and count (Forman 2008), which Hopkins and
King (2010) brought to political text, and Bella et al. (2010) extended to probabilities.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from truegain.core.scores import Floats, ratio
from truegain.evalkit.bootstrap import Bootstrap, estimate, unbiased_spread
from truegain.evalkit.counts import IMAGINED
from truegain.evalkit.results import Estimate

# Too small to move a share, but it gives a class that is never predicted the share 0 and not any share.
_RIDGE = 1e-4


@dataclass(frozen=True)
class Correction:
    """A classifier's errors on classes that exclude each other. Output `k` stands for class `k`."""

    rates: Floats
    """Classes by outputs: the mean output on each class's gold rows."""
    inverses: Floats
    """Resamples by outputs by classes."""
    typical: Floats
    """Classes by outputs: what the classifier puts out when it favours a class."""
    freedom: float

    @classmethod
    def measure(
        cls,
        positive: Floats,
        outputs: Floats,
        bootstrap: Bootstrap,
        *,
        scarce: NDArray[np.bool_],
        applied: Floats,
    ) -> "Correction":
        """From the gold rows' weight in each class, and the classifier's outputs on them.

        A `scarce` class has too few gold rows to correct by. The estimate takes the classifier at its word
        there, by its outputs on the `applied` rows too, and the resamples allow for any rate of error.
        """
        classes, width = positive.shape[1], outputs.shape[1]
        seen = np.vstack([outputs, applied]) if scarce.any() else outputs
        favoured = np.eye(width)[seen.argmax(axis=1)][:, :classes]
        typical = ratio(favoured.T @ seen, favoured.sum(axis=0)[:, None])
        typical += np.eye(classes, width) * ~favoured.any(axis=0)[:, None]
        sums = np.stack(bootstrap.sums(rows[:, None] * outputs for rows in positive.T), axis=1)
        # Half a hit and half a miss for each class, the miss spread over the other classes.
        unseen = np.where(np.eye(classes), IMAGINED, IMAGINED / max(classes - 1, 1))
        units = bootstrap.effective_units(positive)
        weights = bootstrap.random.standard_gamma(unseen, (bootstrap.resamples, classes, classes))
        sums[1:] += weights * np.where(units > 0, ratio(positive.sum(axis=0), units), 1)[:, None] @ typical
        rates = ratio(sums, sums.sum(axis=2, keepdims=True))
        # The least-squares inverse. The imagined rows make the classes' rates independent.
        gram = rates[1:] @ rates[1:].swapaxes(1, 2) + 1e-12 * np.eye(classes)
        inverses = np.linalg.solve(gram, rates[1:]).swapaxes(1, 2).astype(float, copy=False)
        observed = np.where(scarce[:, None], typical, rates[0])
        return cls(observed, inverses, typical, bootstrap.freedom(positive.sum(axis=1)))

    def shares(self, outputs: Floats, bootstrap: Bootstrap) -> list[Estimate]:
        """Each class's share of the rows that gave these outputs. Intervals count both samples' noise."""
        ones = np.ones((len(outputs), 1))
        sums, total = bootstrap.sums([outputs, ones])
        means = sums / total
        freedom = bootstrap.freedom(ones[:, 0])
        # Rows of a kind that a small set happens to lack. They widen the interval and do not move it.
        unseen = bootstrap.imagined(ones.repeat(len(self.typical), axis=1), IMAGINED)[1:]
        means[1:] += (unseen - unseen.mean(axis=0)) @ (self.typical - means[0]) / total[1:]
        means = bootstrap.student(unbiased_spread(means, freedom + 1), freedom)

        system = (self.rates + _RIDGE * np.eye(*self.rates.shape) * ~self.rates.any(axis=0)).T
        observed = nnls(system, means[0])[0]
        resampled = np.einsum("bo,boc->bc", means[1:], self.inverses)
        # Resamples that centre below 0 or above 1 move to that bound, or clipping would leave no interval.
        median = np.median(resampled, axis=0)
        draws = np.vstack([ratio(observed, observed.sum()), resampled + median.clip(0, 1) - median])
        return [estimate(column, informed=min(freedom, self.freedom) > 0) for column in draws.T]
