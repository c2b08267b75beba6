"""The Bayesian bootstrap (Rubin 1981) over whole sentences and groups.

Every score here is a function of sums over rows. A resample gives each unit an exponential weight, so it
is one matrix product, and a rare class never drops out of it.

An array of *draws* has the observed value at index 0 of its first axis, and the resamples after it.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import sparse

from truegain.core.errors import TruegainError
from truegain.core.scores import Floats, ratio
from truegain.evalkit.results import Estimate, Interval

Ints = NDArray[np.intp]

ALPHA = 0.05
RESAMPLES = 10_000
# Scores from probabilities need a hundred times the sums, and only their interval is read off.
PROBABILITY_RESAMPLES = 1_000
_RESAMPLE_LIMITS = (100, 1_000_000)
# From this many units with equal tallies on, one gamma draw is cheaper than a weight for each.
_COMMON = 12
_POOL = 2**20
_BLOCK = 2**21
_DENSE = 1 / 40


class Bootstrap:
    """Resamples the units of one set of rows. `units` gives each row's unit as a number."""

    def __init__(self, units: Ints, resamples: int, seed: int | Sequence[int]) -> None:
        if not _RESAMPLE_LIMITS[0] <= resamples <= _RESAMPLE_LIMITS[1]:
            raise TruegainError(f"{resamples:,} resamples were asked for. Choose from 100 to 1,000,000.")
        self.resamples = resamples
        self.random = np.random.default_rng(seed)
        _, unit = np.unique(units, return_inverse=True)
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
        # Drawing weights costs more than using them, so each resample takes its own stretch of one pool.
        size = min(_POOL, self.resamples * len(singles)) + self.resamples + len(singles)
        stretches = sliding_window_view(self.random.standard_exponential(size, np.float32), len(singles))
        starts = self.random.choice(len(stretches), self.resamples, replace=False)
        shapes = counts[common].astype(np.float32)
        step = max(64, _BLOCK // tallies.shape[0])
        for at in range(0, self.resamples, step):
            block = starts[at : at + step]
            shared = self.random.standard_gamma(shapes, (len(block), len(shapes)), np.float32)
            out[at : at + step] = np.hstack([shared, stretches[block]]) @ tallies

    def effective_units(self, mass: Floats) -> Floats:
        """For each column, how many equal units would hold as much evidence (Kish): (Σm)² / Σm²."""
        by_unit = self._members @ mass
        return ratio(by_unit.sum(axis=0) ** 2, (by_unit**2).sum(axis=0))

    def imagined(self, mass: Floats, units: float) -> Floats:
        """Draws of the weight of `units` unseen units like those of each column. The observed weight is 0.

        No resample can show an outcome that the rows lack, though a dozen rows do not rule it out.
        """
        draws = self.random.standard_gamma(units, (1 + self.resamples, mass.shape[1]))
        draws[0] = 0
        return draws * ratio(mass.sum(axis=0), self.effective_units(mass))

    def freedom(self, weight: Floats) -> float:
        """The degrees of freedom of a score over rows of these weights: few, if the groups are few."""
        return round(float(self.effective_units(weight[:, None])[0]) - 1, 6)

    def estimate(self, draws: Floats, freedom: float) -> Estimate:
        """A score from 0 to 1 with its interval. One group alone gives no information on its spread."""
        return estimate(self.student(draws, freedom), informed=freedom > 0)

    def student(self, draws: Floats, freedom: Floats | float) -> Floats:
        """The draws with the tails of Student's t, for a spread that is itself judged from few cases."""
        freedom = np.maximum(freedom, 1)
        return _widened(draws, np.sqrt(freedom / self.random.chisquare(freedom, draws[1:].shape)))


def centred(draws: Floats) -> Floats:
    """The resamples moved to centre on the observed value, so that biases do not add up in a mean."""
    return np.concatenate([draws[:1], draws[1:] - draws[1:].mean(axis=0) + draws[0]])


def lowered(draws: Floats, bias: float) -> Floats:
    """The resamples moved down by the bias of the observed value, which stays as it is."""
    return np.concatenate([draws[:1], draws[1:] - bias])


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
