"""Threshold-free scores: how well a class's probability ranks its rows above the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from truegain.core.gold import GoldMatrix
from truegain.core.scores import Floats, Ints, ratio
from truegain.evalkit.results import OVERALL, ByClass
from truegain.evalkit.stats.bootstrap import Bootstrap, centred, estimate, macro, one_per_row, unbiased_spread
from truegain.evalkit.stats.contrast import Contrast, Folds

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

    def optimism(self, unit: float) -> float:
        """The bias of average precision, against a leave-one-out version in which no row is its own hit.

        `unit` is the weight that one sentence has in the class, with its repeats.
        """
        own = np.minimum(self.positive, unit)
        hits, others = self.positive.cumsum() - own, (self.positive + self.negative).cumsum() - own
        precision = np.where(others > 1e-9, ratio(hits, others), 1)
        return float(self.average_precision - np.average(precision, weights=self.positive))


def rankable(gold: GoldMatrix) -> Ints:
    """The classes that have both rows and other rows. No ranking score is defined for the rest."""
    return np.flatnonzero(gold.positive.any(axis=0) & gold.negative.any(axis=0))


def ranking_scores(gold: GoldMatrix, probabilities: Floats, bootstrap: Bootstrap) -> dict[str, ByClass]:
    """One run's ROC AUC and average precision, for each `rankable` class and as their mean."""
    if not len(ranked := rankable(gold)):
        return {}
    roc_auc, precision = (draws[:, 0] for draws in _draws(gold, [probabilities], bootstrap))
    units = bootstrap.effective_units(gold.positive)[ranked]
    curves = [Curve.of(gold.positive[:, k], gold.weight, probabilities[:, k]) for k in ranked]
    optimism = [each.optimism(each.positive.sum() / n) for each, n in zip(curves, units, strict=True)]
    by_class, mean = unbiased_spread(precision, units), macro(precision, units)
    by_class[1:] -= optimism
    mean[1:] -= np.mean(optimism)

    def estimates(by_class: Floats, mean: Floats) -> ByClass:
        each = dict(zip(ranked.tolist(), map(estimate, by_class.T), strict=True))
        return each | {OVERALL: bootstrap.estimate(mean, gold.weight)}

    areas = estimates(roc_auc, macro(roc_auc, units))
    return {"roc_auc": areas, "average_precision": estimates(by_class, mean)}


def ranking_effects(
    gold: GoldMatrix, runs: Sequence[Floats], baselines: int, bootstrap: Bootstrap, folds: Folds | None
) -> ByClass:
    """The change in ROC AUC and in average precision from the first `baselines` runs to the others."""
    if not len(ranked := rankable(gold)):
        return {}
    units = bootstrap.effective_units(gold.positive)[ranked]
    both = [np.dstack([x, macro(x, units)]) for x in _draws(gold, runs, bootstrap)]

    def differences(rows: GoldMatrix) -> Floats:
        curves = [[Curve.of(rows.positive[:, k], rows.weight, run[:, k]) for k in ranked] for run in runs]
        scores = np.array([[(each.roc_auc, each.average_precision) for each in run] for run in curves])
        by_class = scores[baselines:].mean(axis=0) - scores[:baselines].mean(axis=0)
        return np.vstack([by_class, by_class.mean(axis=0)])

    jackknives = np.moveaxis(folds.jackknife(gold, differences), -1, 0) if folds else (None, None)
    contrasts = [
        Contrast.of(x[:, :baselines], x[:, baselines:], bootstrap, gold.weight, jackknife)
        for x, jackknife in zip(both, jackknives, strict=True)
    ]
    return {k: [each.estimate(at) for each in contrasts] for at, k in enumerate([*ranked, OVERALL])}


def _draws(gold: GoldMatrix, runs: Sequence[Floats], bootstrap: Bootstrap) -> list[Floats]:
    """ROC AUC and average precision of each run, as draws by runs by `rankable` classes."""
    own = gold.positive[:, rankable(gold)]
    cases = [(gold.positive[:, k], probabilities[:, k]) for probabilities in runs for k in rankable(gold)]
    sums = bootstrap.sums(_tally(positive, gold.weight, p) for positive, p in cases)
    draws = np.empty((2, 1 + bootstrap.resamples, len(cases)))
    for case, ((positive, p), levels) in enumerate(zip(cases, sums, strict=True)):
        coarse, exact = Curve(*np.split(levels, 2, axis=1)), Curve.of(positive, gold.weight, p)
        draws[:, :, case] = coarse.roc_auc, coarse.average_precision
        draws[:, 0, case] = exact.roc_auc, exact.average_precision
    both = draws.reshape(2, -1, len(runs), own.shape[1])
    # The prior is a row of each class that each run ranks at random.
    prior = bootstrap.pseudo_count(own)[:, None]
    share, chance = prior / (prior + own.sum(axis=0)), bootstrap.random.random(both.shape[1:])
    return [centred(each) + (chance - each[0]) * share for each in both]


def _tally(positive: Floats, weight: Floats, probabilities: Floats) -> sparse.csr_array:
    """Rows by levels, for the class and then for the others. A level is at a threshold or between two."""
    own = np.unique(-probabilities[positive > 0])
    thresholds = own[np.linspace(0, len(own) - 1, min(len(own), _THRESHOLDS)).round().astype(int)]
    level = thresholds.searchsorted(-probabilities, "left") + thresholds.searchsorted(-probabilities, "right")
    width = 2 * len(thresholds) + 1
    return one_per_row(level + width * (positive == 0), weight, 2 * width)
