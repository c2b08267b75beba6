"""What a corpus repeats: whole sentences, near-duplicates, words, openings and POS templates."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc

from truegain.core.text.near_copies import CopyIndex
from truegain.lingmetrics.parsing.cache import remembered
from truegain.lingmetrics.parsing.corpora import ParsedCorpora
from truegain.lingmetrics.parsing.terms import Integers, Terms
from truegain.lingmetrics.reference.ranges import FALSE_ALARMS, MeanDifference
from truegain.lingmetrics.reference.sampling import Strata

LISTED = 10
PATTERN_NAMES = {"words": "words", "openings": "openings", "templates": "POS templates"}
_CLUSTER_EXAMPLES = 3
# In a large corpus even a slight excess is significant, so overuse also needs this ratio.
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


def duplicates(corpora: ParsedCorpora) -> Duplicates:
    """The repeats of the last corpus, and its largest clusters of copies and near copies."""
    side, size = corpora.sides[-1], len(corpora.sentence_of)
    pairs = corpora.once(_near_pairs)
    graph = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(size, size))
    cluster_of_row = connected_components(graph, directed=False)[1][side.sentence]
    clusters = []
    for cluster, rows in Counter(cluster_of_row.tolist()).most_common(LISTED):
        members = side.distinct_texts[cluster_of_row[side.distinct] == cluster][:_CLUSTER_EXAMPLES]
        if rows > 1:
            clusters.append(Cluster(rows, [corpora.written[text] for text in members]))
    return Duplicates(len(side.rows) - len(side.distinct), len(np.unique(pairs)), clusters)


def copies(corpora: ParsedCorpora) -> Copies:
    human, synthetic = corpora.sides
    copied = Counter(synthetic.text[np.isin(synthetic.sentence, human.sentence)].tolist())
    listed = [Cluster(rows, [corpora.written[text]]) for text, rows in copied.most_common(LISTED)]
    return Copies(copied.total(), listed)


def near_duplicate_shares(corpora: ParsedCorpora, draw: Integers) -> MeanDifference:
    """The share of sentences with a near copy in their own sample."""
    size, pairs = draw.shape[1], corpora.once(_near_pairs)
    inside = np.isin(pairs, corpora.sentence_of[draw[2]]).all(axis=1)
    human_pairs = _near_pairs(corpora, np.sort(draw[1]))
    synthetic, human = (len(np.unique(found)) / size for found in (pairs[inside], human_pairs))
    # Near-duplicates come in twos, which doubles both the variance and the step.
    return MeanDifference(synthetic, human, math.sqrt(4 * human * (1 - human) / size), size, 2 / size)


def _near_pairs(corpora: ParsedCorpora, texts: Integers | None = None) -> Integers:
    """Pairs of sentences that are near copies, among these texts or else those of the last corpus."""
    texts = corpora.sides[-1].distinct_texts if texts is None else texts
    written = [corpora.written[text] for text in texts]
    found = remembered(
        ["near pairs", written],
        lambda: CopyIndex(written).pairs().astype("<i4").tobytes(),
        enabled=corpora.cache,
    )
    return corpora.sentence_of[texts].take(np.frombuffer(found, dtype="<i4")).reshape(-1, 2)


def examples(corpora: ParsedCorpora, terms: Terms, term: int, texts: Integers) -> list[str]:
    """The first and the last of these texts that hold the term."""
    holders = texts[terms.offsets.searchsorted(np.flatnonzero(terms.values == term), side="right") - 1]
    return [corpora.written[text] for text in dict.fromkeys([*holders[:1], *holders[-1:]])]


def commonest(corpora: ParsedCorpora, kind: str) -> list[Pattern]:
    """The patterns that most sentences of one corpus hold. Of words, only content words count."""
    parses, texts = corpora.parses, corpora.sides[0].distinct_texts
    content_words = parses.is_word & parses.pos.among("NOUN", "PROPN", "VERB", "ADJ")
    own = (parses.lemma.where(content_words) if kind == "words" else corpora.terms[kind]).select(texts)
    counts = own.presence().sum(axis=0)
    return [
        Pattern(own.name(term), float(counts[term]) / len(texts), None, examples(corpora, own, term, texts))
        for term in np.argsort(-counts, kind="stable")[:LISTED]
        if counts[term] > 1
    ]


def overused(corpora: ParsedCorpora, kind: str, sentences: Strata) -> list[Pattern]:
    """Terms in more synthetic sentences than human ones of the same labels, smallest p-value first.

    If both were alike, a term's sentences would fall to the two sides at random within each label. A
    binomial tail bounds the chance of the excess, and it must be small enough for all terms at once.
    """
    terms = corpora.terms[kind]
    observed, total, expected, at_human_rates = np.zeros((4, terms.size))
    for human, synthetic in sentences.groups.values():
        in_human, in_synthetic = (terms.select(texts).presence().sum(axis=0) for texts in (human, synthetic))
        observed += in_synthetic
        total += in_human + in_synthetic
        expected += (in_human + in_synthetic) * (len(synthetic) / (len(human) + len(synthetic)))
        at_human_rates += in_human * (len(synthetic) / len(human))
    excess = np.flatnonzero(observed > np.maximum(MIN_EXCESS * at_human_rates, 1))
    chance = bdtrc(observed[excess] - 1, total[excess].astype(int), expected[excess] / total[excess])
    order = np.lexsort((-observed[excess], chance))
    tests = len(PATTERN_NAMES) * np.count_nonzero(total > 1)
    texts = np.concatenate([synthetic for _, synthetic in sentences.groups.values()])
    own, shares, human_shares = terms.select(texts), observed / len(texts), at_human_rates / len(texts)
    return [
        Pattern(terms.name(term), shares[term], human_shares[term], examples(corpora, own, term, texts))
        for term in excess[order[chance[order] * tests < FALSE_ALARMS]][:LISTED]
    ]
