"""The figures of whole files, as the paper takes them: on every row in order, whatever the files' sizes."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from truegain.lingmetrics.measures.catalogue import MEASURES, rates
from truegain.lingmetrics.measures.lexical import jaccard, jsd, length_spread, mattr, mtld, ttr
from truegain.lingmetrics.measures.trees import Distances, random_pairs
from truegain.lingmetrics.parsing.corpora import ParsedCorpora
from truegain.lingmetrics.parsing.terms import Integers

POS_NGRAMS = ("bigram", "trigram")
_LISTED_NGRAMS = 15


@dataclass(frozen=True)
class Description:
    """Counts and measures of some rows. A measure is None where the rows or the model do not define it."""

    rows: int
    sentences: int
    tokens: int
    types: int
    ttr: float | None
    mattr: float | None
    mtld: float | None
    structure: dict[str, float | None]
    marks: dict[str, float | None]

    @classmethod
    def of(cls, corpora: ParsedCorpora, texts: Integers) -> Self:
        words = corpora.terms["words"].take(texts)
        groups: dict[str, dict[str, float | None]] = {"structure": {}, "marks": {}}
        for key, rate in rates(corpora).items():
            groups[MEASURES[key].group][key] = _defined(rate.over(texts)) if rate else None
        groups["structure"]["length_spread"] = length_spread(corpora.terms["lengths"].take(texts))
        return cls(
            rows=len(texts),
            sentences=len(set(corpora.sentence_of[texts].tolist())),
            tokens=len(words),
            types=int(np.count_nonzero(np.bincount(words))),
            ttr=_defined(ttr(words)),
            mattr=_defined(mattr(words)),
            mtld=_defined(mtld(words)),
            **groups,
        )


@dataclass(frozen=True)
class SideBySide:
    """Human and synthetic rows, and the distances between them: all rows, or those of one label."""

    original: Description
    synthetic: Description
    jaccard: float | None
    pos_jsd: dict[str, float | None]
    ted: Distances


def measure_whole_files(
    corpora: ParsedCorpora, pairs: int, random: np.random.Generator
) -> tuple[SideBySide, dict[str, SideBySide]]:
    """The figures of all rows, and those of each label that both corpora have."""

    def measure(texts: list[Integers], distances: list[int]) -> SideBySide:
        return SideBySide(
            Description.of(corpora, texts[0]),
            Description.of(corpora, texts[1]),
            _defined(jaccard(*map(corpora.terms["words"].take, texts))),
            {name: _defined(jsd(*map(corpora.terms[name].take, texts))) for name in POS_NGRAMS},
            Distances.of(distances),
        )

    ted = random_pairs(corpora, pairs, random)
    whole = measure([side.text for side in corpora.sides], [each for own in ted.values() for each in own])
    return whole, {
        label: measure([side.by_label[label] for side in corpora.sides], ted.get(label, []))
        for label in corpora.shared_labels
    }


def commonest_ngrams(corpora: ParsedCorpora, name: str) -> dict[str, list[float]]:
    """The POS bigrams or trigrams with the largest shares, and their share of each corpus."""
    ngrams = corpora.terms[name]
    counts = np.array([np.bincount(ngrams.take(side.text), minlength=ngrams.size) for side in corpora.sides])
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    commonest = np.argsort(-shares.sum(axis=0), kind="stable")[:_LISTED_NGRAMS]
    return {ngrams.name(term): shares[:, term].tolist() for term in commonest}


def _defined(value: float) -> float | None:
    """None in place of NaN, which JSON lacks."""
    return None if math.isnan(value) else value
