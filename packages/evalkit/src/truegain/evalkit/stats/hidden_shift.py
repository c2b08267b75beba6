"""Allowing for gold rows that were chosen by class, where the model is too weak to prove it.

Suppose that a row's chance of being coded was exp(t · y), for its classes y. To first order, that moves the
gold rows' outputs by Cov(f, y)·t, and the prediction-powered estimate by Cov(e, e)·t, where e is what the
outputs leave unexplained. The first can be seen. The second shows as a gap between the estimate and the
model's own mean output, which a biased model leaves too. Normal priors on t and on the model's bias give the
probability that t is not 0, and the error that it would cause.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from truegain.core.scores import Floats, ratio
from truegain.evalkit.stats.bootstrap import ALPHA
from truegain.evalkit.stats.ppi import Direct
from truegain.evalkit.stats.samples import Outputs, Sample

# The spread of the model's bias in log odds, and its prior probability.
_BIASES = {0.03: 0.4, 0.15: 0.2, 0.5: 0.2, 1.5: 0.2}
# Ways to choose by class: how far towards classes of equal size, the spread of t about that, and whether the
# model learned from rows that were chosen alike, in which case it shares the estimate's error.
# Each has its prior odds against a random sample.
_SHIFTS = {
    (0.0, 0.2, False): 0.08,
    (0.0, 0.5, False): 0.08,
    (0.3, 0.3, False): 0.08,
    (0.8, 0.5, False): 0.02,
    (0.3, 0.3, True): 0.08,
}
_SMALLEST_SHARE = 0.005


@dataclass(frozen=True)
class HiddenShift:
    probability: float
    """That the gold rows were chosen by class, as far as the files and not the prior say so."""
    error: Floats
    """Groups by classes: by how much the estimates are then too high."""
    spread: Floats
    """The standard deviation of `error`."""

    @classmethod
    def weigh(cls, gold: Sample, corpus: Outputs, direct: Direct) -> "HiddenShift":
        weight = gold.scaled_weight(len(corpus.rows))
        size, rows = weight.sum(), direct.rows.sum(axis=0).mean()
        parts = np.bincount(gold.group, weight[:, 0], len(corpus.rows)) / size
        output, eye = parts @ corpus.each.mean, np.eye(gold.truth.shape[1])
        gap = parts @ direct.estimate - output
        unexplained = (weight * direct.residuals).T @ direct.residuals / size + eye / rows
        explained = direct.slope[gold.group] * (gold.outputs - corpus.each.mean[gold.group])
        varying = explained - np.average(explained, 0, weight[:, 0])
        # The corpus's own mean output is uncertain too.
        noise = (weight * varying).T @ varying * (1 + size * parts @ (parts / corpus.rows[:, 0]))
        # Each piece of evidence is the score and the information of its log likelihood in t.
        of_outputs = rows / size * weight[:, 0] @ explained, rows / size * noise
        rarity = -np.log(output + _SMALLEST_SHARE)
        rarity -= np.average(rarity, weights=output + _SMALLEST_SHARE)

        # Probabilities err class by class. A count of labels may also favour all the common classes.
        counted = np.isin(gold.outputs, (0, 1)).all()
        bias = unexplained @ (eye + counted * np.outer(rarity, rarity)) @ unexplained

        random, chosen, moments = [], [], []
        for spread, prior in _BIASES.items():
            variance = unexplained / rows + spread**2 * bias
            precision = np.linalg.inv(variance)
            random.append(np.log(prior) - (np.linalg.slogdet(variance)[1] + gap @ precision @ gap) / 2)
            of_both = (
                of_outputs[0] + unexplained @ precision @ gap,
                of_outputs[1] + unexplained @ precision @ unexplained,
            )
            for (towards, width, learned), odds in _SHIFTS.items():
                evidence, tilt, doubt = _posterior(
                    *(of_outputs if learned else of_both), towards * rarity, width
                )
                chosen.append(random[-1] + np.log(odds) + evidence)
                error = unexplained @ tilt
                moments.append([error, error**2 + (unexplained @ doubt * unexplained).sum(axis=1)])
        error, square = np.average(moments, 0, special.softmax(chosen))
        # The same change in log odds moves a share in proportion to p·(1 − p).
        binomial = direct.spread.mean * (1 - direct.spread.mean)
        scale = ratio(binomial, parts @ binomial)
        log_odds = special.logsumexp(chosen) - special.logsumexp(random)
        probability = 1 - special.expit(-log_odds) * (1 + sum(_SHIFTS.values()))
        return cls(max(float(probability), 0), scale * error, scale * np.sqrt(np.abs(square - error**2)))

    def widened(self, value: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """The ends, moved out until the shift too leaves no more than 2.5% beyond either."""
        if self.probability <= ALPHA:
            return low, high
        usual, reach = -special.ndtri([ALPHA / 2, ALPHA / 2 / self.probability])
        below, above = (reach * np.hypot((end - value) / usual, self.spread) for end in (low, high))
        centre = value - self.error
        return np.minimum(low, centre - below).clip(0, 1), np.maximum(high, centre + above).clip(0, 1)


def _posterior(
    score: Floats, information: Floats, mean: Floats, width: float
) -> tuple[float, Floats, Floats]:
    """The log Bayes factor of a normal prior on t against t = 0, and the posterior mean and variance of t."""
    rest, precision = score - information @ mean, np.eye(len(mean)) + width**2 * information
    variance = width**2 * np.linalg.inv(precision)
    evidence = (score + rest) @ mean + rest @ variance @ rest - np.linalg.slogdet(precision)[1]
    return float(evidence) / 2, mean + variance @ rest, variance
