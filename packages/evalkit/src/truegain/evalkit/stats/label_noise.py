"""Telling a wrong label from a model's miss, for each pair of classes.

Rank the rows of one label among those of a rival class, by how far the model favours the rival. Mislabelled
rows belong to the rival, so their ranks are uniform. The model's own misses thin out towards the top, as a
binormal ROC curve does (Dorfman and Alf 1969). The mixture of the two is fitted on a grid. Ranks are
changed neither by overconfidence nor by a prior that favours the large class.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri, softmax

from truegain.core.scores import Floats, Ints, Mask

# How much more probable than the human label another one must be to cast doubt on it.
_MARGIN = 0.5
# The chance of being mislabelled from which a row is listed.
_LIKELY = 0.75
# The ranks at which bins meet.
_RANKS = np.array([0, 0.03, 0.08, 0.16, 0.3, 0.5, 0.75, 1])
_NOISE_RATES = np.array([0, 0.002, 0.005, 0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.45])
# Most pairs of classes have few wrong labels, so it takes evidence to believe in many.
_LOG_PRIOR = -12 * _NOISE_RATES
_FEWEST_RIVALS = 8
# The least d′ between the two classes: a ROC AUC of 0.96. A weaker model's misses pass for wrong labels.
_LEAST_SEPARATION = 2.5


def suspect_labels(labels: Ints, probabilities: Floats, suggested: Mask) -> Iterator[tuple[int, int, float]]:
    """The rows that probably belong to a `suggested` class, each with that class and its margin."""
    margin = probabilities - np.take_along_axis(probabilities, labels[:, None], axis=1)
    doubted, logits = suggested & (margin >= _MARGIN), np.log(probabilities + 1e-30)
    for stated, k in sorted({(labels[i], k) for i, k in np.argwhere(doubted).tolist()}):
        own, log_odds = np.flatnonzero(labels == stated), logits[:, k] - logits[:, stated]
        likely = _mislabelled(log_odds[own], log_odds[labels == k]) >= _LIKELY
        yield from ((i, k, float(margin[i, k])) for i in own[likely & doubted[own, k]])


def _mislabelled(own: Floats, rival: Floats) -> Floats:
    """The chance that each of the `own` rows belongs to the rival class, from log odds for the rival."""
    if len(rival) < _FEWEST_RIVALS or not _separated(own, rival):
        return np.zeros(len(own))
    # The rival's rows have wrong labels too, so ranks count only those on its side of a cut.
    cut = (np.median(own) + np.median(rival)) / 2
    above = np.sort(rival[rival >= cut])
    if len(above) < _FEWEST_RIVALS:
        return np.zeros(len(own))
    ranks = (above.searchsorted(own, "left") + above.searchsorted(own, "right")) / 2 / len(above)
    bins = np.where(own < cut, 0, 1 + _RANKS[1:-1].searchsorted(ranks))
    wrong, whole, rival_below = _mixtures()
    of_rival = (len(rival) - len(above)) * np.log(rival_below) + len(above) * np.log1p(-rival_below)
    likelihood = np.log(whole) @ np.bincount(bins, minlength=len(_RANKS)) + logsumexp(
        of_rival + _LOG_PRIOR, axis=-1
    )
    chances: Floats = np.tensordot(softmax(likelihood + _LOG_PRIOR), wrong / whole, likelihood.ndim)
    return chances[bins]


def _separated(own: Floats, rival: Floats) -> bool:
    """Whether the model tells the classes apart, by medians, which wrong labels hardly move."""
    deviation = 1.4826 * np.mean([np.median(np.abs(side - np.median(side))) for side in (own, rival)])
    return bool(np.median(rival) - np.median(own) > _LEAST_SEPARATION * deviation)


@cache
def _mixtures() -> tuple[Floats, Floats, Floats]:
    """For each point of the grid, the share of the own rows that is in each bin and mislabelled, the share
    that is in each bin, and the share of the rival's rows below the cut at each of its rates of noise.

    The rival class is a standard normal, on whose scale lie the cut and the own class.
    """
    cuts, separations, spreads = np.arange(-4, 1, 0.2), np.arange(-0.5, 8, 0.2), np.array([1, 1.25, 1.5])
    cut, separation, spread, noise, _ = np.ix_(cuts, separations, spreads, _NOISE_RATES, np.zeros(1))
    edges = ndtri(1 - ndtr(-cut) * (1 - _RANKS))
    wrong = noise * np.diff(ndtr(edges), prepend=0)
    whole = wrong + (1 - noise) * np.diff(ndtr((edges + separation) / spread), prepend=0) + 1e-12
    return wrong, whole, (1 - _NOISE_RATES) * ndtr(cut) + _NOISE_RATES
