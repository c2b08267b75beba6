"""Whether synthetic texts without provenance were made from held-out sentences, judged by their wording.

A text *singles out* a human sentence when its TF-IDF cosine with that sentence exceeds that with the fourth
nearest by a margin. Sharing a topic or a class brings a text near to many sentences at once, and a rewrite to
one. How often the human sentences single out one another gives the rate that independent text has by chance.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from truegain.core.scores import Floats, Ints
from truegain.core.text.words import stems

MARGIN = 0.25
_NEAREST = 4
_FEWEST_SHARED_WORDS = 3
_REFERENCE_SIZE = 5_000
_POSTINGS = 1_500
_BLOCK = 2_000
_CLEAR, _SUGGESTIVE = 2.5, 1.0


@dataclass(frozen=True)
class Independence:
    """The held-out sentence that each text singles out, or -1, and whether the texts fail as a whole."""

    sources: Ints
    failed: bool


def judge(texts: Sequence[str], human: Sequence[str], held_out: NDArray[np.bool_]) -> Independence:
    """Test `texts` against distinct `human` sentences, of which `held_out` marks those in validation or test.

    They fail if they single out held-out sentences clearly more often than chance. A few held-out sentences
    cannot show that, so they also fail if they clearly rewrite the corpus and do not spare its held-out part.
    """
    vectors = _tf_idf(human, texts)
    corpus, reference = vectors[: len(human)], np.arange(0, len(human), len(human) // _REFERENCE_SIZE + 1)
    singled = _singled_out(vectors[len(human) :], corpus)
    by_chance = np.count_nonzero(_singled_out(corpus[reference], corpus, own=reference) >= 0) + 1
    hits = np.bincount(singled[singled >= 0], minlength=len(human))

    def excess(counts: Ints) -> float:
        """A z-score in which the texts that single out one sentence count as one cluster."""
        expected = len(texts) * by_chance / len(reference) * len(counts) / len(human)
        variance = (counts**2).sum() + expected + expected**2 / by_chance
        return float((counts.sum() - expected) / np.sqrt(variance))

    held = hits[held_out]
    unspared = excess(held) > _SUGGESTIVE and 3 * held.mean() > hits.mean()
    failed = excess(held) > _CLEAR or (excess(hits) > _CLEAR and unspared)
    return Independence(np.where(held_out[singled], singled, -1), bool(failed))


def nearest(texts: Sequence[str], among: Sequence[str]) -> list[list[tuple[int, float]]]:
    """For each text, up to four of `among` that share words with it: index and cosine, the nearest first."""
    vectors, found = _tf_idf(among, texts), []
    for rows, cosines, _ in _search(vectors[len(among) :], vectors[: len(among)]):
        for pairs in map(zip, rows.T.tolist(), cosines.clip(max=1).T.tolist()):
            found.append(sorted((pair for pair in pairs if pair[0] >= 0), key=lambda pair: -pair[1]))
    return found


def _tf_idf(human: Sequence[str], texts: Sequence[str]) -> csr_array:
    """Unit vectors of both. Only `human` gives the weights, so no text's result depends on another."""
    columns: dict[str, int] = {}
    rows = [[columns.setdefault(stem, len(columns)) for stem in stems(text)] for text in (*human, *texts)]
    ends = np.cumsum([0, *map(len, rows)])
    words = np.fromiter((word for row in rows for word in row), np.int32)
    frequencies = np.bincount(words[: ends[len(human)]], minlength=len(columns))
    weights = np.log((len(human) + 1) / np.maximum(frequencies, 1))[words]
    owners = np.repeat(np.arange(len(rows)), np.diff(ends))
    weights /= np.sqrt(np.bincount(owners, weights**2))[owners]
    return csr_array((weights.astype(np.float32), words, ends), shape=(len(rows), len(columns) + 1))


def _singled_out(queries: csr_array, corpus: csr_array, *, own: Ints | None = None) -> Ints:
    """The sentence that each query singles out, or -1. `own` gives each query's own place in the corpus."""
    found = []
    for rows, cosines, shared in _search(queries, corpus, own):
        best = cosines.argmax(axis=0), np.arange(rows.shape[1])
        singled = (shared[best] >= _FEWEST_SHARED_WORDS) & (np.ptp(cosines, axis=0) > MARGIN)
        found.append(np.where(singled, rows[best], -1))
    return np.concatenate(found)


def _search(
    queries: csr_array, corpus: csr_array, own: Ints | None = None
) -> Iterator[tuple[Ints, Floats, Ints]]:
    """For each block of queries, ranks by queries: the nearest sentences, their cosines and shared words."""
    postings = corpus.T.tocsr()
    for start in range(0, queries.shape[0], _BLOCK):
        block = queries[start : start + _BLOCK]
        rough = _rarest_words(block, np.diff(postings.indptr)) @ postings
        if own is not None:
            rough.data[rough.indices == np.repeat(own[start : start + _BLOCK], np.diff(rough.indptr))] = 0
        rows = _largest(rough)
        shared = [block.multiply(corpus[column]).tocsr() for column in rows]
        cosines = np.array([each.sum(axis=1) for each in shared]) * (rows >= 0)
        yield rows, cosines, np.array([np.diff(each.indptr) for each in shared])


def _rarest_words(queries: csr_array, frequencies: Ints) -> csr_array:
    """Each query cut to its rarest words, within a budget that gives a search a fixed cost."""
    owners = np.repeat(np.arange(queries.shape[0]), np.diff(queries.indptr))
    order = np.lexsort((frequencies[queries.indices], owners))
    spent = np.cumsum(np.append(0, frequencies[queries.indices[order]]))
    kept = order[spent[:-1] - spent[queries.indptr[owners]] < _POSTINGS]
    return csr_array((queries.data[kept], (owners[kept], queries.indices[kept])), shape=queries.shape)


def _largest(scores: csr_array) -> Ints:
    """The columns of each row's largest scores, a rank a row; -1 where it has too few. Consumes `scores`."""
    columns = np.full((_NEAREST, scores.shape[0]), -1)
    sizes = np.diff(scores.indptr)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    for rank in columns if scores.nnz else ():
        highest = np.maximum.reduceat(scores.data, scores.indptr[:-1][sizes > 0]).repeat(sizes[sizes > 0])
        at = np.flatnonzero((scores.data == highest) & (highest > 0))
        at = at[np.diff(owners[at], prepend=-1) > 0]
        rank[owners[at]], scores.data[at] = scores.indices[at], 0
    return columns
