"""Measures of vocabulary. Each takes terms as numbers, and gives NaN where it is not defined."""

import math

import numba
import numpy as np

from truegain.lingmetrics.terms import Integers, tally

MATTR_WINDOW = 100
MTLD_THRESHOLD = 0.72


def ttr(tokens: Integers) -> float:
    """Type-token ratio: distinct terms over all terms, from 0 to 1. It falls as a text grows."""
    return (
        int(np.count_nonzero(tally(tokens, int(tokens.max()) + 1))) / len(tokens) if len(tokens) else math.nan
    )


def jaccard(first: Integers, second: Integers) -> float:
    """Types in both texts over types in either, from 0 to 1 (Jaccard 1912)."""
    if not len(first) + len(second):
        return math.nan
    size = 1 + int(max(first.max(initial=0), second.max(initial=0)))
    seen = [tally(tokens, size) > 0 for tokens in (first, second)]
    return int(np.count_nonzero(seen[0] & seen[1])) / int(np.count_nonzero(seen[0] | seen[1]))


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


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _types_in_windows(tokens: Integers, window: int) -> int:
    """Each token counts in the windows that hold it but not its previous occurrence."""
    previous = np.full(tokens.max() + 1, -1, np.int32)
    total = 0
    for position, token in enumerate(tokens):
        first = max(previous[token] + 1, position - window + 1)
        total += max(0, min(position, len(tokens) - window) - first + 1)
        previous[token] = position
    return total


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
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
