"""What a corpus repeats: whole sentences, near-duplicates, words, openings and POS templates."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc

from truegain.core.near_copies import CopyIndex
from truegain.lingmetrics.cache import remembered
from truegain.lingmetrics.material import Material, Side
from truegain.lingmetrics.reference import FALSE_ALARMS, Estimate
from truegain.lingmetrics.sampling import Draw, Strata
from truegain.lingmetrics.terms import Integers, Terms

LISTED = 10
EXAMPLES = 2
# In a large corpus, a slight excess is certain too, but it is no overuse.
MIN_EXCESS = 1.5


@dataclass(frozen=True)
class Cluster:
    """Rows that are copies or near copies of each other."""

    rows: int
    examples: list[str]


@dataclass(frozen=True)
class Duplicates:
    """How many rows repeat an earlier one, and how many distinct sentences have a near-duplicate."""

    repeated_rows: int
    near_duplicates: int
    clusters: list[Cluster]


@dataclass(frozen=True)
class Copies:
    """How many synthetic rows are a sentence of the human corpus, and the most frequent of them."""

    rows: int
    clusters: list[Cluster]


@dataclass(frozen=True)
class Pattern:
    """A word, opening or template, with the share of sentences that hold it."""

    pattern: str
    share: float
    human_share: float | None
    examples: list[str]


def near_pairs(material: Material, texts: Integers, *, cache: bool) -> Integers:
    """Pairs of these distinct sentences that are near copies of each other, as an array of two columns."""
    written = [material.written[text] for text in texts]

    def search() -> bytes:
        pairs = CopyIndex(written).pairs()
        return np.concatenate([pairs, pairs[:, ::-1]]).astype("<i4").tobytes()

    found = remembered(["near pairs", written], search, enabled=cache)
    return texts.take(np.frombuffer(found, dtype="<i4")).reshape(-1, 2)


def duplicates(material: Material, side: Side, pairs: Integers) -> Duplicates:
    """The largest clusters of a corpus, from the near pairs among its distinct sentences."""
    size, linked = len(material.sentence_of), material.sentence_of[pairs]
    graph = sparse.coo_array((np.ones(len(linked)), tuple(linked.T)), shape=(size, size))
    cluster_of_row = connected_components(graph, directed=False)[1][side.sentence]
    clusters = []
    for cluster, rows in Counter(cluster_of_row.tolist()).most_common(LISTED):
        members = side.distinct[cluster_of_row[side.distinct] == cluster][: EXAMPLES + 1]
        if rows > 1:
            clusters.append(Cluster(rows, [material.written[text] for text in side.text[members]]))
    return Duplicates(len(side.rows) - len(side.distinct), len(np.unique(linked)), clusters)


def copies(material: Material) -> Copies:
    human, synthetic = material.sides
    copied = Counter(synthetic.text[np.isin(synthetic.sentence, human.sentence)].tolist())
    listed = [Cluster(rows, [material.written[text]]) for text, rows in copied.most_common(LISTED)]
    return Copies(copied.total(), listed)


def near_duplicate_estimate(material: Material, pairs: Integers, draw: Draw, *, cache: bool) -> Estimate:
    """The share of sentences with a near copy in their own sample. `pairs` are the synthetic corpus's."""
    size, sentence_of = len(draw.human), material.sentence_of
    inside = np.isin(sentence_of[pairs], sentence_of[draw.synthetic]).all(axis=1)
    human_pairs = near_pairs(material, np.sort(draw.human), cache=cache)
    synthetic, human = (len(np.unique(found)) / size for found in (pairs[inside], human_pairs))
    # Near-duplicates come in twos, which doubles both the variance and the step.
    return Estimate(synthetic, human, math.sqrt(4 * human * (1 - human) / size), size, 2 / size)


def pattern_kinds(material: Material) -> dict[str, Terms]:
    parses = material.parses
    return {"words": parses.words, "openings": parses.openings, "templates": parses.templates}


def presence(terms: Terms) -> sparse.csr_array:
    """A row for each text, with a one for each term that it holds."""
    ones = np.ones(len(terms.values), dtype=np.float32)
    matrix = sparse.csr_array(
        (ones, terms.values.copy(), terms.offsets.copy()), (len(terms.lengths), terms.size)
    )
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def examples(material: Material, terms: Terms, term: int, texts: Integers) -> list[str]:
    """The first and the last of these texts that hold the term."""
    holders = texts[terms.offsets.searchsorted(np.flatnonzero(terms.values == term), side="right") - 1]
    return [material.written[text] for text in dict.fromkeys([*holders[:1], *holders[-1:]])]


def commonest(material: Material, terms: Terms, texts: Integers) -> list[Pattern]:
    """The terms that most of these texts hold."""
    own = terms.select(texts)
    counts = presence(own).sum(axis=0)
    return [
        Pattern(
            terms.name(term), float(counts[term]) / len(texts), None, examples(material, own, term, texts)
        )
        for term in np.argsort(-counts, kind="stable")[:LISTED]
        if counts[term] > 1
    ]


def overused(material: Material, terms: Terms, sentences: Strata) -> list[Pattern]:
    """The terms that more synthetic sentences hold than human ones of the same labels, surest first.

    If both were alike, a term's sentences would fall to the two sides at random within each label. A
    binomial tail bounds the chance of the excess, and it must be small enough for all terms at once.
    """
    observed, total, expected, at_human_rates = np.zeros((4, terms.size))
    for human, synthetic in sentences.groups.values():
        in_human, in_synthetic = (presence(terms.select(texts)).sum(axis=0) for texts in (human, synthetic))
        observed += in_synthetic
        total += in_human + in_synthetic
        expected += (in_human + in_synthetic) * (len(synthetic) / (len(human) + len(synthetic)))
        at_human_rates += in_human * (len(synthetic) / len(human))
    excess = np.flatnonzero(observed > np.maximum(MIN_EXCESS * at_human_rates, 1))
    chance = bdtrc(observed[excess] - 1, total[excess].astype(int), expected[excess] / total[excess])
    order = np.lexsort((-observed[excess], chance))
    tests = len(pattern_kinds(material)) * np.count_nonzero(total > 1)
    texts = np.concatenate([synthetic for _, synthetic in sentences.groups.values()])
    own, shares, human_shares = terms.select(texts), observed / len(texts), at_human_rates / len(texts)
    return [
        Pattern(terms.name(term), shares[term], human_shares[term], examples(material, own, term, texts))
        for term in excess[order[chance[order] * tests < FALSE_ALARMS]][:LISTED]
    ]
