"""Distances between dependency trees: random pairs, nearest neighbours, and rewrites from their sources."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from truegain.lingmetrics.measures.tree_distance import Forest
from truegain.lingmetrics.parsing.corpora import ParsedCorpora
from truegain.lingmetrics.parsing.terms import Integers
from truegain.lingmetrics.reference.ranges import MeanDifference
from truegain.lingmetrics.reference.sampling import Strata, row_strata

MAX_NODES = 300
"""Larger trees are left out: the time for a pair grows faster than the product of their sizes."""
MAX_QUERY_NODES = 64
NEAREST_SAMPLE = 200

_CANDIDATES_AT_ONCE = 32
_LISTED_PAIRS = 3


@dataclass(frozen=True)
class TreePair:
    """A synthetic text, a human text, and the edit distance of their trees."""

    synthetic: str
    human: str
    distance: int


@dataclass(frozen=True)
class Distances:
    """Tree edit distances in summary. `histogram[d]` is the number of pairs at distance `d`."""

    pairs: int = 0
    mean: float | None = None
    std: float | None = None
    median: float | None = None
    q1: float | None = None
    q3: float | None = None
    histogram: tuple[int, ...] = ()

    @classmethod
    def of(cls, distances: list[int]) -> Self:
        if not distances:
            return cls()
        std = float(np.std(distances, ddof=1)) if len(distances) > 1 else None
        median, q1, q3 = np.percentile(distances, [50, 25, 75]).tolist()
        histogram = tuple(np.bincount(distances).tolist())
        return cls(len(distances), float(np.mean(distances)), std, median, q1, q3, histogram)


@dataclass(frozen=True)
class ListedDistances(Distances):
    """A summary with the nearest few and the farthest few of its pairs."""

    examples: tuple[TreePair, ...] = ()


def dependency_trees(corpora: ParsedCorpora) -> Forest:
    """The tree of each text, with each node labelled by its relation."""
    return Forest(corpora.parses.dep.values, corpora.parses.heads, corpora.parses.dep.offsets)


def random_pairs(corpora: ParsedCorpora, pairs: int, random: np.random.Generator) -> dict[str, list[int]]:
    """By label, the TED of random pairs: a synthetic row, and a human row with the same label."""
    forest = corpora.once(dependency_trees)
    groups = _without_large(row_strata(corpora), forest).groups
    sizes = np.array([len(synthetic) for _, synthetic in groups.values()])
    counts = random.multinomial(pairs, sizes / sizes.sum()) if groups else sizes
    return {
        label: forest.distances(*(random.choice(members, count) for members in group)).tolist()
        for (label, group), count in zip(groups.items(), counts, strict=True)
    }


def matched_pairs(
    corpora: ParsedCorpora, sentences: Strata, pairs: int, random: np.random.Generator
) -> tuple[MeanDifference, dict[str, MeanDifference]]:
    """The TED from a human tree to a synthetic and to another human one: overall, and by label."""
    forest = corpora.once(dependency_trees)
    strata = _without_large(sentences, forest)
    # More draws than sentences would only repeat pairs.
    draws = min(math.ceil(pairs / max(1, strata.size)), strata.size + 1)
    drawn = np.hstack([strata.draw(random) for _ in range(draws)])
    kept = random.permutation(drawn.shape[1])[:pairs]
    anchor, *others = drawn[:, kept]
    human, synthetic = (forest.distances(anchor, other) for other in others)
    labels = strata.members[kept % max(1, strata.size)]
    by_label = {
        label: MeanDifference.of_scores(human[labels == number], synthetic[labels == number], size)
        for number, (label, size) in enumerate(strata.sizes.items())
    }
    return MeanDifference.of_scores(human, synthetic, strata.size), by_label


def _without_large(strata: Strata, forest: Forest) -> Strata:
    small = forest.sizes <= MAX_NODES
    return Strata({label: (h[small[h]], s[small[s]]) for label, (h, s) in strata.groups.items()})


def nearest_human_trees(corpora: ParsedCorpora, draw: Integers) -> tuple[MeanDifference, ListedDistances]:
    """The nearest human tree for the first members of a shuffled draw, other than a sentence's own."""
    side, forest = corpora.sides[0], corpora.once(dependency_trees)
    pool = side.distinct_texts[forest.sizes[side.distinct_texts] <= MAX_NODES]
    human, synthetic = (
        texts[forest.sizes[texts] <= MAX_QUERY_NODES][: NEAREST_SAMPLE if len(pool) > 1 else 0]
        for texts in draw[1:]
    )
    neighbours, distances = nearest(forest, np.concatenate([human, synthetic]), pool, corpora.sentence_of)
    difference = MeanDifference.of_scores(distances[: len(human)], distances[len(human) :], NEAREST_SAMPLE)
    return difference, _listed(corpora, synthetic, neighbours[len(human) :])


def nearest(forest: Forest, queries: Integers, pool: Integers, kin: Integers) -> tuple[Integers, Integers]:
    """For each query, the tree of `pool` at the least edit distance that is not of its `kin`, and how far.

    The edit distance of two traversals never exceeds that of the trees, so few trees need the real one.
    """
    bounds = np.zeros((len(queries), len(pool)), dtype=np.int16)
    for side in range(2):
        strings = forest.traversals(np.concatenate([queries, pool]), side)
        asked, offered = strings[: len(queries)], strings[len(queries) :]
        apart = cdist(asked, offered, scorer=Levenshtein.distance, dtype=np.int16, workers=-1)
        np.maximum(bounds, apart, out=bounds)
    found = np.empty((2, len(queries)), dtype=np.int64)
    pool_kin, beyond = kin[pool], np.iinfo(np.int16).max
    for number, (query, bound) in enumerate(zip(queries, bounds, strict=True)):
        bound[pool_kin == kin[query]] = beyond
        order, best = bound.argsort(kind="stable"), beyond
        for start in range(0, len(pool), _CANDIDATES_AT_ONCE):
            some = order[start : start + _CANDIDATES_AT_ONCE]
            candidates = pool[some[bound[some] < best]]
            if not len(candidates):
                break
            distances = forest.distances(np.full(len(candidates), query), candidates)
            if distances.min() < best:
                best = int(distances.min())
                found[:, number] = candidates[distances.argmin()], best
    return found[0], found[1]


def rewrites(corpora: ParsedCorpora) -> ListedDistances:
    """The TED from each rewritten row to its source."""
    texts, sources, sizes = corpora.sides[1].text, corpora.sources, corpora.once(dependency_trees).sizes
    kept = (sources >= 0) & (np.maximum(sizes[texts], sizes[sources]) <= MAX_NODES)
    return _listed(corpora, texts[kept], sources[kept])


def _listed(corpora: ParsedCorpora, synthetic: Integers, human: Integers) -> ListedDistances:
    distances = corpora.once(dependency_trees).distances(synthetic, human).tolist()
    written = ([corpora.written[text] for text in texts] for texts in (synthetic, human))
    pairs = sorted(dict.fromkeys(map(TreePair, *written, distances)), key=lambda pair: pair.distance)
    extremes = pairs[:_LISTED_PAIRS] + pairs[_LISTED_PAIRS:][-_LISTED_PAIRS:]
    return replace(ListedDistances.of(sorted(distances)), examples=tuple(extremes))
