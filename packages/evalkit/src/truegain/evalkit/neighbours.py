"""The rows whose wording is most like a sentence's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truegain.core.contract import Row
from truegain.core.text import Spelling
from truegain.evalkit.results import Result

_NEIGHBOURS = 3
_BLOCK = 2**22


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
    index = vectorizer.fit_transform(row.text for row in rows).T.tocsr()
    queries = vectorizer.transform(texts)
    found = []
    step, keep = max(1, _BLOCK // len(rows)), min(_NEIGHBOURS, len(rows))
    for at in range(0, len(texts), step):
        for cosines in (queries[at : at + step] @ index).toarray():
            best = sorted(np.argpartition(cosines, -keep)[-keep:], key=lambda i: (-cosines[i], i))
            found.append([_neighbour(rows[i], cosines[i]) for i in best if cosines[i] > 0])
    return found


def _neighbour(row: Row, cosine: float) -> Neighbour:
    return Neighbour(row.id, row.text, ", ".join(row.counts), min(float(cosine), 1.0))
