"""Threshold-free scores: how well a class's probability ranks its rows above the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from truegain.core.scores import Floats, ratio
from truegain.evalkit.bootstrap import Bootstrap, Ints, centred
from truegain.evalkit.counts import IMAGINED
from truegain.evalkit.gold import Gold

# Resamples see a class at no more than this many thresholds. Observed values use them all.
_THRESHOLDS = 24


@dataclass(frozen=True)
class Curve:
    """The weight of a class's rows and of the others at each level of probability, the highest first."""

    positive: Floats
    negative: Floats

    @classmethod
    def of(cls, positive: Floats, weight: Floats, probabilities: Floats) -> "Curve":
        scored = weight > 0
        _, level = np.unique(-probabilities[scored], return_inverse=True)
        return cls(
            *(np.bincount(level, rows[scored]).astype(float) for rows in (positive, weight - positive))
        )

    @property
    def recall(self) -> Floats:
        return ratio(self.positive.cumsum(axis=-1), self.positive.sum(axis=-1, keepdims=True))

    @property
    def false_positive_rate(self) -> Floats:
        return ratio(self.negative.cumsum(axis=-1), self.negative.sum(axis=-1, keepdims=True))

    @property
    def precision(self) -> Floats:
        return ratio(self.positive.cumsum(axis=-1), (self.positive + self.negative).cumsum(axis=-1))

    @property
    def roc_auc(self) -> Floats:
        """The chance that a row of the class outranks another row, ties counting half. 0.5 is guessing."""
        above = self.positive.cumsum(axis=-1) - self.positive / 2
        pairs = self.positive.sum(axis=-1) * self.negative.sum(axis=-1)
        return ratio((self.negative * above).sum(axis=-1), pairs)

    @property
    def average_precision(self) -> Floats:
        """The mean of the precision at each row of the class. The class's share of the rows is guessing."""
        return ratio((self.positive * self.precision).sum(axis=-1), self.positive.sum(axis=-1))


def rankable(gold: Gold) -> Ints:
    """The classes that have both rows and other rows. No ranking score is defined for the rest."""
    return np.flatnonzero(gold.positive.any(axis=0) & gold.negative.any(axis=0))


@dataclass(frozen=True)
class Ranking:
    """Draws by runs by `rankable` classes."""

    roc_auc: Floats
    average_precision: Floats
    optimism: Floats
    """Runs by classes: the bias of average precision, in which each row counts itself as a hit."""

    @classmethod
    def of(cls, gold: Gold, runs: Sequence[Floats], bootstrap: Bootstrap) -> "Ranking":
        """Score each run's probabilities under the same resamples."""
        own = gold.positive[:, rankable(gold)]
        cases = [(gold.positive[:, k], probabilities[:, k]) for probabilities in runs for k in rankable(gold)]
        sums = bootstrap.sums(_tally(positive, gold.weight, p) for positive, p in cases)
        draws, optimism = np.empty((2, 1 + bootstrap.resamples, len(cases))), np.empty(len(cases))
        for case, ((positive, p), levels) in enumerate(zip(cases, sums, strict=True)):
            coarse, exact = Curve(*np.split(levels, 2, axis=1)), Curve.of(positive, gold.weight, p)
            draws[:, :, case] = coarse.roc_auc, coarse.average_precision
            optimism[case] = draws[1, 1:, case].mean() - draws[1, 0, case]
            draws[:, 0, case] = exact.roc_auc, exact.average_precision
        both = draws.reshape(2, -1, len(runs), own.shape[1])
        # An imagined row of each class, which each run ranks by chance.
        unseen = bootstrap.imagined(own, IMAGINED)[:, None]
        share, chance = unseen / (unseen + own.sum(axis=0)), bootstrap.random.random(both.shape[1:])
        roc_auc, average_precision = (centred(each) + (chance - each[0]) * share for each in both)
        return cls(roc_auc, average_precision, optimism.reshape(len(runs), -1))


def _tally(positive: Floats, weight: Floats, probabilities: Floats) -> sparse.csr_array:
    """Rows by levels, for the class and then for the others. A level is at a threshold or between two."""
    own = np.unique(-probabilities[positive > 0])
    thresholds = own[np.linspace(0, len(own) - 1, min(len(own), _THRESHOLDS)).round().astype(int)]
    level = thresholds.searchsorted(-probabilities, "left") + thresholds.searchsorted(-probabilities, "right")
    width = 2 * len(thresholds) + 1
    return one_per_row(level + width * (positive == 0), weight, 2 * width)


def one_per_row(columns: Ints, values: Floats, width: int) -> sparse.csr_array:
    """A tally in which each row adds its value to one column."""
    return sparse.csr_array((values, columns, np.arange(len(values) + 1)), shape=(len(values), width))
