"""The rows whose wording is most like a sentence's."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from truegain.core.contract import Row
from truegain.core.scores import Floats
from truegain.core.text import Spelling
from truegain.evalkit.bootstrap import Ints
from truegain.evalkit.results import Result

_NEIGHBOURS = 3
_BLOCK = 256
# Stretches in more rows than this pick no candidates, so that a search does not grow with the corpus.
_COMMON = 1_000
_CANDIDATES = 30


@dataclass(frozen=True)
class Neighbour(Result):
    id: str
    text: str
    label: str
    similarity: float
    """The cosine between TF-IDF vectors of four-letter stretches of words, from 0 to 1."""


def nearest(texts: Sequence[str], rows: Sequence[Row]) -> list[list[Neighbour]]:
    """For each text, up to three rows that share wording with it, the nearest first."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    plain = Spelling(lowercased=True, unpunctuated=True).apply
    if not texts or not any(plain(row.text) for row in rows):
        return [[] for _ in texts]
    vectorizer = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(4, 4), preprocessor=plain, sublinear_tf=True
    )
    vectors = vectorizer.fit_transform(row.text for row in rows)
    queries = vectorizer.transform(texts)
    index = vectors.T.tocsr()
    index.data[np.repeat(np.diff(index.indptr) > _COMMON, np.diff(index.indptr))] = 0
    index.eliminate_zeros()
    found = []
    for at in range(0, len(texts), _BLOCK):
        block = queries[at : at + _BLOCK]
        rough = block @ index
        candidates = [_largest(rough.indices[a:b], rough.data[a:b]) for a, b in pairwise(rough.indptr)]
        sizes = [len(each) for each in candidates]
        products = block[np.repeat(np.arange(len(sizes)), sizes)].multiply(
            vectors[np.concatenate(candidates)]
        )
        cosines = np.split(np.asarray(products.sum(axis=1)).ravel(), np.cumsum(sizes)[:-1])
        for numbers, own in zip(candidates, cosines, strict=True):
            best = np.lexsort((numbers, -own))[:_NEIGHBOURS]
            found.append([_neighbour(rows[numbers[i]], own[i]) for i in best])
    return found


def _largest(numbers: Ints, values: Floats) -> Ints:
    return (
        numbers
        if len(numbers) <= _CANDIDATES
        else numbers[np.argpartition(-values, _CANDIDATES)[:_CANDIDATES]]
    )


def _neighbour(row: Row, cosine: float) -> Neighbour:
    return Neighbour(row.id, row.text, ", ".join(row.counts), min(float(cosine), 1.0))
