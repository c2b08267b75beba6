"""The Bayesian bootstrap (Rubin 1981) over whole sentences and groups.

Every score here is a function of sums over rows. A resample gives each unit an exponential weight, so it
is one matrix product, and a rare class never drops out of it.

An array of *draws* has the observed value at index 0 of its first axis, and the resamples after it.
"""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from truegain.core.errors import TruegainError
from truegain.core.scores import Floats, Ints, numbered, ratio
from truegain.evalkit.results import Estimate, Interval

ALPHA = 0.05
RESAMPLES = 10_000
# Jeffreys' prior: half a case of each outcome (for F1: Goutte and Gaussier 2005).
JEFFREYS = 0.5
# Scores from probabilities need a hundred times the sums, and only their interval is read off.
PROBABILITY_RESAMPLES = 1_000
# From this many units with equal tallies on, one gamma draw is cheaper than a weight for each.
_COMMON = 12
_POOL = 2**20
_BLOCK = 2**21
_DENSE = 1 / 40


class Bootstrap:
    """Resamples the units of one set of rows. `units` names each row's unit."""

    def __init__(self, units: Iterable[Hashable], resamples: int, seed: int | Sequence[int]) -> None:
        self.resamples = require_resamples(resamples)
        self.random = np.random.default_rng(seed)
        unit = numbered(units)
        self._members = sparse.csr_array((np.ones(len(unit)), (unit, np.arange(len(unit)))))

    def sums(self, tallies: Iterable[Floats | sparse.csr_array]) -> list[Floats]:
        """Draws of the column sums of each tally (rows by columns), all under the same weights."""
        parts = [self._members @ sparse.csr_array(tally) for tally in tallies]
        by_unit = sparse.hstack(parts, format="csr")
        by_unit.sort_indices()
        draws = np.empty((1 + self.resamples, by_unit.shape[1]))
        draws[0] = by_unit.sum(axis=0)
        self._resample(by_unit, draws[1:])
        return np.split(draws, np.cumsum([part.shape[1] for part in parts])[:-1], axis=1)

    def _resample(self, by_unit: sparse.csr_array, out: Floats) -> None:
        # Sorting by a random projection finds equal tallies, and makes the order of the rows irrelevant.
        projection = by_unit @ self.random.random(by_unit.shape[1])
        _, first, counts = np.unique(projection, return_index=True, return_counts=True)
        common = counts >= _COMMON
        singles = self.random.permutation(np.repeat(first[~common], counts[~common]))
        tallies = by_unit[np.concatenate([first[common], singles])].astype(np.float32)
        if tallies.nnz > _DENSE * np.prod(tallies.shape):
            tallies = tallies.toarray()
        # Drawing weights costs more than using them, so each resample takes its own window of one pool.
        size = min(_POOL, self.resamples * len(singles)) + self.resamples + len(singles)
        windows = sliding_window_view(self.random.standard_exponential(size, np.float32), len(singles))
        starts = self.random.choice(len(windows), self.resamples, replace=False)
        shapes = counts[common].astype(np.float32)
        step = max(64, _BLOCK // tallies.shape[0])
        for at in range(0, self.resamples, step):
            block = starts[at : at + step]
            shared = self.random.standard_gamma(shapes, (len(block), len(shapes)), np.float32)
            out[at : at + step] = np.hstack([shared, windows[block]]) @ tallies

    def normal_means(self, values: Floats) -> Floats:
        """Draws of the column means from their normal approximation, which is quicker for many units."""
        mean = values.mean(axis=0)
        by_unit = self._members @ (values - mean) / len(values)
        root = np.linalg.qr(by_unit, mode="r")
        return np.vstack([mean, mean + self.random.standard_normal((self.resamples, len(root))) @ root])

    def effective_units(self, mass: Floats) -> Floats:
        """For each column, how many equal units would hold as much evidence (Kish): (Σm)² / Σm²."""
        by_unit = self._members @ mass
        return ratio(by_unit.sum(axis=0) ** 2, (by_unit**2).sum(axis=0))

    def pseudo_count(self, mass: Floats, units: float = JEFFREYS) -> Floats:
        """Draws of the weight of a prior's `units` units, sized like those of each column of `mass`.

        Without a prior, five right answers out of five would have an interval of no width. The observed
        weight is 0, so that point scores stay as they are.
        """
        draws = self.random.standard_gamma(units, (1 + self.resamples, mass.shape[1]))
        draws[0] = 0
        return draws * ratio(mass.sum(axis=0), self.effective_units(mass))

    def degrees_of_freedom(self, weight: Floats) -> float:
        """Those of a score over rows of these weights: the effective units less one."""
        return round(float(self.effective_units(weight[:, None])[0]) - 1, 6)

    def estimate(self, draws: Floats, weight: Floats) -> Estimate:
        """A score from 0 to 1 over rows of these weights. With only one unit, its interval is 0 to 1."""
        degrees_of_freedom = self.degrees_of_freedom(weight)
        return estimate(self.student(draws, degrees_of_freedom), informed=degrees_of_freedom > 0)

    def student(self, draws: Floats, degrees_of_freedom: Floats | float) -> Floats:
        """The draws with the tails of Student's t, for a spread that is itself judged from few cases."""
        df = np.maximum(degrees_of_freedom, 1)
        return _widened(draws, np.sqrt(df / self.random.chisquare(df, draws[1:].shape)))


def require_resamples(resamples: int) -> int:
    if not 100 <= resamples <= 1_000_000:
        raise TruegainError(f"{resamples:,} resamples were asked for. Choose from 100 to 1,000,000.")
    return resamples


def one_per_row(columns: Ints, values: Floats, width: int) -> sparse.csr_array:
    """A tally in which each row adds its value to one column."""
    return sparse.csr_array((values, columns, np.arange(len(values) + 1)), shape=(len(values), width))


def macro(by_class: Floats, units: Floats) -> Floats:
    """Draws of the mean over classes, the last axis. `units` are each class's effective units."""
    mean: Floats = unbiased_spread(centred(by_class), units).mean(axis=-1)
    return mean


def centred(draws: Floats) -> Floats:
    """The resamples moved to centre on the observed value, so that biases do not add up in a mean."""
    return np.concatenate([draws[:1], draws[1:] - draws[1:].mean(axis=0) + draws[0]])


def unbiased_spread(draws: Floats, units: Floats | float) -> Floats:
    """The draws with their variance raised by (n + 1) / (n - 1), which the weights lose on n units."""
    return _widened(draws, np.sqrt((units + 1) / np.maximum(units - 1, 1)))


def _widened(draws: Floats, factor: Floats) -> Floats:
    centre = draws[1:].mean(axis=0)
    return np.concatenate([draws[:1], centre + (draws[1:] - centre) * factor])


def estimate(draws: Floats, bounds: Interval = (0.0, 1.0), *, informed: bool = True) -> Estimate:
    """The observed value with the percentile interval, or with all of `bounds` if the rows say nothing."""
    value = float(draws[0])
    low, high = np.clip(np.quantile(draws[1:], [ALPHA / 2, 1 - ALPHA / 2]), *bounds) if informed else bounds
    return Estimate(value, (min(float(low), value), max(float(high), value)))
