"""From what a classifier says about a set of rows to the true share of each class.

If each class gives the same mean output everywhere, a set's mean output is the mix of those that its
class shares make. Solving for the shares is adjusted classify and count (Forman 2008), which Hopkins and
King (2010) brought to political text, and Bella et al. (2010) extended to probabilities.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from truegain.core.scores import Floats, Mask, ratio
from truegain.evalkit.stats.bootstrap import JEFFREYS, Bootstrap, unbiased_spread

# Too small to move a share, but it gives a class that is never predicted the share 0 and not any share.
_RIDGE = 1e-4
# From this many units on, a group's mean output is as good as normal.
_MANY_UNITS = 300
# A share that lies this far below 0 in all but this part of the resamples contradicts the correction.
_IMPOSSIBLE, _BY_CHANCE = 0.001, 0.001


@dataclass(frozen=True)
class Correction:
    """A classifier's errors on classes that exclude each other. Output `k` stands for class `k`."""

    rates: Floats
    """Classes by outputs: the mean output on each class's gold rows."""
    inverses: Floats
    """Resamples by outputs by classes."""
    typical: Floats
    """Classes by outputs: what the classifier puts out when it favours a class."""
    degrees_of_freedom: float

    @classmethod
    def measure(
        cls, positive: Floats, outputs: Floats, applied: Floats, scarce: Mask, bootstrap: Bootstrap
    ) -> "Correction":
        """From the gold rows' weight in each class, and the classifier's outputs on them.

        A `scarce` class has too few gold rows to correct by. Its estimate assumes no errors, with typical
        outputs taken from the `applied` rows too, and the resamples allow for any rate of error.
        """
        classes, width = positive.shape[1], outputs.shape[1]
        seen = np.vstack([outputs, applied]) if scarce.any() else outputs
        favoured = np.eye(width)[seen.argmax(axis=1)][:, :classes]
        typical = ratio(favoured.T @ seen, favoured.sum(axis=0)[:, None])
        typical += np.eye(classes, width) * ~favoured.any(axis=0)[:, None]
        sums = np.stack(bootstrap.sums(rows[:, None] * outputs for rows in positive.T), axis=1)
        # Half a hit and half a miss for each class, the miss spread over the other classes.
        pseudo_counts = np.where(np.eye(classes), JEFFREYS, JEFFREYS / max(classes - 1, 1))
        units = bootstrap.effective_units(positive)
        weights = bootstrap.random.standard_gamma(pseudo_counts, (bootstrap.resamples, classes, classes))
        sums[1:] += weights * np.where(units > 0, ratio(positive.sum(axis=0), units), 1)[:, None] @ typical
        rates = ratio(sums, sums.sum(axis=2, keepdims=True))
        # The least-squares inverse. The pseudo-counts make the classes' rates independent.
        gram = rates[1:] @ rates[1:].swapaxes(1, 2) + 1e-12 * np.eye(classes)
        inverses = np.linalg.solve(gram, rates[1:]).swapaxes(1, 2).astype(float, copy=False)
        observed = np.where(scarce[:, None], typical, rates[0])
        return cls(observed, inverses, typical, bootstrap.degrees_of_freedom(positive.sum(axis=1)))

    def shares(self, outputs: Floats, bootstrap: Bootstrap) -> tuple[Floats, bool]:
        """Draws of each class's share of the rows that gave these outputs, with both samples' noise.

        And whether any mix of the classes could give such outputs. If none can, the errors here are others.
        """
        ones = np.ones((len(outputs), 1))
        degrees_of_freedom = bootstrap.degrees_of_freedom(ones[:, 0])
        if degrees_of_freedom < _MANY_UNITS:
            sums, total = bootstrap.sums([outputs, ones])
            means = sums / total
        else:
            means = bootstrap.normal_means(outputs)
        # Pseudo-counts for the classes that a small set lacks. They widen the interval and do not move it.
        pseudo_counts = bootstrap.pseudo_count(ones.repeat(len(self.typical), axis=1))[1:]
        means[1:] += (pseudo_counts - pseudo_counts.mean(axis=0)) @ (self.typical - means[0]) / len(outputs)
        means = bootstrap.student(unbiased_spread(means, degrees_of_freedom + 1), degrees_of_freedom)

        system = (self.rates + _RIDGE * np.eye(*self.rates.shape) * ~self.rates.any(axis=0)).T
        observed = nnls(system, means[0])[0]
        resampled = np.einsum("bo,boc->bc", means[1:], self.inverses)
        if min(degrees_of_freedom, self.degrees_of_freedom) <= 0:
            # A single unit says nothing of the noise, so the draws reach beyond every possible share.
            resampled = bootstrap.random.uniform(-1, 2, resampled.shape)
        possible = bool((resampled > -_IMPOSSIBLE).mean(axis=0).min() >= _BY_CHANCE)
        # Resamples that centre below 0 or above 1 move to that bound, or clipping would leave no interval.
        median = np.median(resampled, axis=0)
        return np.vstack([ratio(observed, observed.sum()), resampled + median.clip(0, 1) - median]), possible
