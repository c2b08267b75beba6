"""Choosing the rows that a model would gain most from: those of small classes, or those it doubts.

Both are one greedy search. A row has a gain for each class, and a class counts for less the more rows it has,
those picked so far included. Words that the picked rows hold already count for less too, which gives variety.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from truegain.core.picking.pool import Pool
from truegain.core.scores import Floats, Ints, Mask, numbered
from truegain.core.text.words import stems

RANDOM_SHARE = 0.1
"""Random rows show the model what it has missed altogether."""

# Only a shortlist, this many times as long as the result, is read and searched for copies.
_SHORTLIST = 5
_ROUNDS = 50
_BALANCE = 0.5
_VARIETY = 0.5


def small_classes(sizes: Floats) -> Mask:
    """The classes below both the mean and the third largest class. Of fewer than four, all below the mean."""
    target = np.sort(sizes)[-3] if len(sizes) > 3 else np.inf
    small = sizes < min(sizes.mean(), target)
    return small if small.any() else sizes == sizes.min()


def choose(
    pool: Pool, n: int, gains: Floats, sizes: Floats, generator: np.random.Generator
) -> tuple[Ints, Ints]:
    """The rows chosen for their gains, and those drawn at random. No two are copies, and none is coded.

    Args:
        pool: The rows to choose from.
        n: How many rows to give in all. There are fewer if the pool has no more.
        gains: Rows by classes: what coding the row would do for the class.
        sizes: How many coded rows each class has.
        generator: Draws the random rows, and breaks ties.
    """
    shuffled, chance = generator.permutation(len(gains)), round(RANDOM_SHARE * n)
    # Ties fall at random, and not to the top of the file.
    order = generator.permutation(len(gains))
    order = order[pool.frame["text"].gather(order).is_first_distinct().to_numpy()]
    length = _SHORTLIST * n
    while True:
        drawn = shuffled[: length * chance // n]
        listed = np.concatenate([drawn, _shortlist(gains, sizes, order, length)])
        family, is_coded = pool.compare(listed)
        listed, family, is_drawn = (
            listed[~is_coded],
            family[~is_coded],
            np.flatnonzero(~is_coded) < len(drawn),
        )
        firsts = _firsts(family[is_drawn])[:chance]
        enough = len(firsts) == chance and len(np.unique(family)) >= 2 * n
        if enough or length >= len(gains):
            break
        length *= 4
    open_ = ~is_drawn & ~np.isin(family, family[firsts])
    rows = listed[open_]
    words = _words(pool.frame["text"].gather(rows).to_list())
    chosen = _greedy(n - len(firsts), gains[rows], pool.probabilities[rows], sizes, words, family[open_])
    return rows[chosen], listed[firsts]


def _shortlist(gains: Floats, sizes: Floats, order: Ints, length: int) -> Ints:
    """Of the rows in `order`, the best over all classes, and some of the best for each class."""
    sought = np.flatnonzero(gains.any(axis=0))
    best = [_highest((gains @ _class_weights(sizes))[order], length)]
    best += [_highest(gains[order, column], length // (2 * len(sought))) for column in sought]
    return order[np.unique(np.concatenate(best))]


def _greedy(
    n: int, gains: Floats, probabilities: Floats, sizes: Floats, words: sparse.csr_array, family: Ints
) -> Ints:
    """Up to `n` rows, at most one of a family, a few in each round."""
    chosen, used = np.empty(0, np.intp), np.zeros(words.shape[1])
    step = -(-n // _ROUNDS)
    while len(chosen) < n and len(free := np.flatnonzero(~np.isin(family, family[chosen]))):
        novelty = words @ (1 + used) ** -0.5
        score = gains @ _class_weights(sizes) * novelty**_VARIETY
        ranked = free[np.argsort(-score[free], kind="stable")]
        best = ranked[_firsts(family[ranked])[: min(step, n - len(chosen))]]
        sizes = sizes + probabilities[best].sum(axis=0)
        used += np.bincount(words[best].indices, minlength=len(used))
        chosen = np.append(chosen, best)
    return chosen


def _class_weights(sizes: Floats) -> Floats:
    return (sizes + 1) ** -_BALANCE


def _words(texts: Sequence[str]) -> sparse.csr_array:
    """Texts by stems, weighted by inverse document frequency so that each row adds up to 1."""
    found = [stems(text) or [text] for text in texts]
    columns = numbered(stem for each in found for stem in each)
    rows = np.repeat(np.arange(len(texts)), list(map(len, found)))
    weights = np.log1p(len(texts) / np.bincount(columns))[columns]
    shape = len(texts), columns.max(initial=0) + 1
    return sparse.csr_array((weights / np.bincount(rows, weights)[rows], (rows, columns)), shape)


def _highest(values: Floats, count: int) -> Ints:
    return np.argpartition(-values, count)[:count] if count < len(values) else np.arange(len(values))


def _firsts(family: Ints) -> Ints:
    """The place of each family's first row, in order."""
    return np.sort(np.unique(family, return_index=True)[1])
