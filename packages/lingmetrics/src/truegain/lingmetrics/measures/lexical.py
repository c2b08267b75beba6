"""Measures of words and tags. Each takes terms as numbers, and gives NaN where it is not defined."""

import math

import numpy as np
from scipy.special import entr

from truegain.lingmetrics.parsing.terms import Integers, compiled

MATTR_WINDOW = 100
MTLD_THRESHOLD = 0.72


def ttr(tokens: Integers) -> float:
    """Type-token ratio: distinct terms over all terms, from 0 to 1. It falls as a text grows."""
    return int(np.count_nonzero(*_counts(tokens))) / len(tokens) if len(tokens) else math.nan


def jaccard(first: Integers, second: Integers) -> float:
    """Types in both texts over types in either, from 0 to 1 (Jaccard 1912)."""
    a, b = (counts > 0 for counts in _counts(first, second))
    return int(np.count_nonzero(a & b)) / either if (either := int(np.count_nonzero(a | b))) else math.nan


def jsd(first: Integers, second: Integers) -> float:
    """Jensen-Shannon divergence of two texts' terms in bits, from 0 to 1 (Lin 1991). Not its square root."""
    if not (len(first) and len(second)):
        return math.nan
    p, q = (counts / counts.sum() for counts in _counts(first, second))
    mixed, of_p, of_q = (float(entr(shares).sum()) / math.log(2) for shares in ((p + q) / 2, p, q))
    return max(0.0, mixed - (of_p + of_q) / 2)


def share_in(first: Integers, second: Integers) -> float:
    """The share of the second text's terms that stand in the first."""
    return float(np.isin(second, first, kind="table").mean())


def length_spread(lengths: Integers) -> float:
    """The mean absolute deviation from the mean."""
    return float(np.abs(lengths - lengths.mean()).mean())


def mattr(tokens: Integers, window: int = MATTR_WINDOW) -> float:
    """Mean TTR of all windows of `window` tokens, from 0 to 1 (Covington and McFall 2010)."""
    windows = len(tokens) - window + 1
    return float(_types_in_windows(tokens, window)) / (windows * window) if windows > 0 else math.nan


def mtld(tokens: Integers) -> float:
    """Mean length of the runs that keep their TTR above 0.72, both ways (McCarthy and Jarvis 2010).

    A text that repeats nothing counts as one run.
    """
    if not len(tokens):
        return math.nan
    return sum(len(tokens) / (float(_factors(run)) or 1) for run in (tokens, tokens[::-1].copy())) / 2


def _counts(*texts: Integers) -> list[Integers]:
    size = 1 + max(int(tokens.max(initial=0)) for tokens in texts)
    return [_bincount(tokens, size) for tokens in texts]


@compiled
def _bincount(tokens: Integers, size: int) -> Integers:
    """Three times as fast as numpy's, which first widens the tokens to 64 bits."""
    counts = np.zeros(size, np.int32)
    for token in tokens:
        counts[np.uint32(token)] += 1
    return counts


@compiled
def _types_in_windows(tokens: Integers, window: int) -> int:
    """Each token counts in the windows that hold it but not its previous occurrence."""
    previous = np.full(tokens.max() + 1, -1, np.int32)
    total = 0
    for position, token in enumerate(tokens):
        first = max(previous[token] + 1, position - window + 1)
        total += max(0, min(position, len(tokens) - window) - first + 1)
        previous[token] = position
    return total


@compiled
def _factors(tokens: Integers) -> float:
    last_seen_in = np.full(tokens.max() + 1, -1, np.int32)
    factors = types = length = 0
    for token in tokens:
        length += 1
        types += last_seen_in[token] != factors
        last_seen_in[token] = factors
        if types / length <= MTLD_THRESHOLD:
            factors, types, length = factors + 1, 0, 0
    return factors + ((1 - types / length) / (1 - MTLD_THRESHOLD) if length else 0.0)
