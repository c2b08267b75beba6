"""Distances between dependency trees: random pairs, nearest neighbours, and rewrites from their sources."""

from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from truegain.lingmetrics.material import Material
from truegain.lingmetrics.reference import Estimate
from truegain.lingmetrics.sampling import Draw, Strata, row_strata
from truegain.lingmetrics.terms import Integers
from truegain.lingmetrics.tree_distance import Forest

MAX_NODES = 300
"""Larger trees are left out: the time for a pair grows faster than the product of their sizes."""
MAX_QUERY_NODES = 64
NEAREST_SAMPLE = 200

_CANDIDATES_AT_ONCE = 32


@dataclass(frozen=True)
class TreePair:
    """A synthetic text, a human text, and the edit distance of their trees."""

    synthetic: str
    human: str
    distance: int


def pair_distances(material: Material, pairs: int, random: np.random.Generator) -> dict[str, Integers]:
    """By label, the TED of random pairs: a synthetic row, and a human row with the same label."""
    human, synthetic = (side.text for side in material.sides)
    forest, rows = material.forest, row_strata(material)
    texts = Strata({label: (human[h], synthetic[s]) for label, (h, s) in rows.groups.items()})
    groups = _without_large(texts, forest).groups
    if not groups:
        return {}
    sizes = np.array([len(synthetic) for _, synthetic in groups.values()])
    counts = random.multinomial(pairs, sizes / sizes.sum())
    return {
        label: forest.distances_in_parallel(*(random.choice(members, count) for members in group))
        for (label, group), count in zip(groups.items(), counts, strict=True)
    }


def pair_estimates(
    forest: Forest, sentences: Strata, pairs: int, random: np.random.Generator
) -> tuple[Estimate, dict[str, Estimate]]:
    """The TED from a human tree to a synthetic and to another human one: overall, and by label."""
    strata = _without_large(sentences, forest)
    draws = -(-pairs // max(1, strata.size))
    # Few sentences soon give all the pairs that they have.
    drawn = np.hstack([strata.draw(random) for _ in range(min(draws, strata.size + 1))])
    kept = random.permutation(drawn.shape[1])[:pairs]
    anchor, *others = drawn[:, kept]
    human, synthetic = (forest.distances_in_parallel(anchor, other) for other in others)
    labels = strata.members[kept % max(1, strata.size)]
    by_label = {
        label: Estimate.of_scores(human[labels == number], synthetic[labels == number], size)
        for number, (label, size) in enumerate(strata.sizes.items())
    }
    return Estimate.of_scores(human, synthetic, strata.size), by_label


def _without_large(strata: Strata, forest: Forest) -> Strata:
    small = forest.sizes <= MAX_NODES
    groups = {label: (h[small[h]], s[small[s]]) for label, (h, s) in strata.groups.items()}
    return Strata({label: group for label, group in groups.items() if all(map(len, group))})


def nearest_human_trees(material: Material, draw: Draw) -> tuple[Estimate, list[TreePair]]:
    """The nearest human tree for the first members of a shuffled draw, other than a sentence's own."""
    side, forest = material.sides[0], material.forest
    pool = side.distinct_texts[forest.sizes[side.distinct_texts] <= MAX_NODES]
    human, synthetic = (
        texts[forest.sizes[texts] <= MAX_QUERY_NODES][: NEAREST_SAMPLE if len(pool) > 1 else 0]
        for texts in (draw.human, draw.synthetic)
    )
    queries = np.concatenate([human, synthetic])
    neighbours, distances = nearest(forest, queries, pool, material.sentence_of)
    found = zip(synthetic, neighbours[len(human) :], distances[len(human) :].tolist(), strict=True)
    pairs = [TreePair(material.written[text], material.written[other], d) for text, other, d in found]
    estimate = Estimate.of_scores(distances[: len(human)], distances[len(human) :], NEAREST_SAMPLE)
    return estimate, sorted(pairs, key=lambda pair: pair.distance)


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


def rewrites(material: Material) -> list[TreePair]:
    """Each rewritten row with its source, nearest first."""
    sources, forest = material.sources, material.forest
    texts, origins = material.sides[1].text[sources >= 0], sources[sources >= 0]
    small = np.maximum(forest.sizes[texts], forest.sizes[origins]) <= MAX_NODES
    texts, origins = texts[small], origins[small]
    found = zip(texts, origins, forest.distances_in_parallel(texts, origins).tolist(), strict=True)
    pairs = [TreePair(material.written[text], material.written[origin], d) for text, origin, d in found]
    return sorted(pairs, key=lambda pair: pair.distance)
